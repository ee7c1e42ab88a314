import { formatPartition } from '../../errors.js';
import type { LagReport, PartitionLag, Trend } from '../../operations/lag/types.js';
import { formatCount, formatDuration, formatPercent, plural, right, safeText, style, table, wrap } from './index.js';
import { lagFindings, scalingSentence } from './lag-findings.js';
import { keyText } from './operation-text.js';

const KEY_CHARACTERS = 24;
/** A smaller key says nothing about a backlog. */
const NOTABLE_SHARE = 0.05;

const TRENDS: Readonly<Record<Trend, string>> = {
  stuck: style.red('not moving'),
  'falling-behind': style.yellow('growing'),
  steady: 'steady',
  'catching-up': style.green('shrinking'),
  unknown: '',
};

const estimate = (count: number, exact: boolean): string => `${exact ? '' : '~'}${formatCount(count)}`;

function heading({ group, client, members, partitions, state, streams, toDo, lag, exact }: LagReport): string[] {
  const kind = { keylane: ', keylane', mixed: ', keylane and another client', other: '' }[client];
  const rebalancing = state.endsWith('Rebalance') ? ', rebalancing' : '';
  const stream = streams.map(({ stream, epoch }) => `, stream ${stream} in epoch ${epoch}`).join('');
  const counts = `${plural(members.length, 'member')}, ${plural(partitions.length, 'partition')}`;
  const gap = lag === toDo ? '' : ` The offset gap, which other tools call lag, is ${formatCount(lag)}.`;
  const work = toDo === 0 ? 'Nothing to do.' : `${exact ? '' : 'About '}${plural(toDo, 'record')} to do.`;
  return [
    ...wrap(`Group ${style.bold(safeText(group))}: ${counts}${kind}${stream}${rebalancing}.`),
    ...wrap(style.bold(work) + gap),
  ];
}

function largestKeys({ keys }: PartitionLag): string {
  const notable = keys.filter(({ share }) => share >= NOTABLE_SHARE).slice(0, 2);
  if (notable.length === 0) return keys.length > 0 ? style.dim('many small ones') : '';
  return notable.map(({ key, share }) => `${keyText(key, KEY_CHARACTERS)} ${formatPercent(share)}`).join(', ');
}

function partitionTable(report: LagReport, maxRows: number): string[] {
  const numbers = new Map(report.members.map(({ memberId }, index) => [memberId, String(index + 1)]));
  const worstFirst = report.partitions.toSorted((a, b) => b.toDo - a.toDo || b.lag - a.lag);
  const rows = worstFirst
    .slice(0, maxRows)
    .map((partition) => [
      formatPartition(partition),
      numbers.get(partition.memberId ?? '') ?? '-',
      formatCount(partition.lag),
      estimate(partition.toDo, partition.exact),
      partition.holder?.ageMs == null ? '' : formatDuration(partition.holder.ageMs),
      partition.toDo > 0 ? TRENDS[partition.trend] : '',
      largestKeys(partition),
    ]);
  const columns = [
    'Partition',
    right('Member'),
    right('Lag'),
    right('To do'),
    right('Oldest'),
    'Commit',
    'Largest keys',
  ];
  const rest = worstFirst.slice(maxRows);
  const restToDo = rest.reduce((sum, { toDo }) => sum + toDo, 0);
  const more = `  and ${plural(rest.length, 'more partition')} with ${formatCount(restToDo)} to do (--all lists them)`;
  return [...table(columns, rows), ...(rest.length > 0 ? [style.dim(more)] : [])];
}

function memberTable({ members, exact }: LagReport, maxRows: number): string[] {
  const rows = members
    .map((member, index) => ({ ...member, number: String(index + 1) }))
    .sort((a, b) => b.toDo - a.toDo)
    .slice(0, maxRows)
    .map(({ number, clientId, host, partitions, toDo, idle }) => [
      number,
      safeText(clientId),
      safeText(host.replace(/^\//, '')),
      idle ? style.yellow('idle') : formatCount(partitions),
      estimate(toDo, exact),
    ]);
  const more = members.length > maxRows ? [style.dim(`  and ${plural(members.length - maxRows, 'more member')}`)] : [];
  return [...table([right('Member'), 'Client', 'Host', right('Partitions'), right('To do')], rows), ...more];
}

/** What needs doing comes before the tables, so that a short terminal shows it. */
export function lagLines(report: LagReport, maxRows: number): string[] {
  const findings = lagFindings(report).flatMap(({ isUrgent, text, commands = [] }) => [
    ...wrap(text, { firstIndent: isUrgent ? style.red('! ') : '- ', indent: '  ' }),
    ...commands.map((command) => `    ${style.cyan(command)}`),
  ]);
  const sampled = `~ is estimated from ${plural(report.recordsRead, 'record')} read; --max-records reads more.`;
  const sections = [
    heading(report),
    findings,
    report.toDo > 0 ? wrap(scalingSentence(report)) : [],
    partitionTable(report, maxRows),
    report.members.length > 0 ? memberTable(report, maxRows) : [],
    report.exact ? [] : [style.dim(sampled)],
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}
