import { findingTitle } from '../../analysis/findings.js';
import { indexOfLargest, shareOf, sum } from '../../analysis/numbers.js';
import type { CandidateReport, Finding, PlanLoadReport, PlanReport, Report } from '../../analysis/types.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import {
  assumptionRows,
  costSentence,
  needsCell,
  orderCell,
  RESIZE_WARNING,
  resizeSentence,
  SIZING_MODEL,
  verdictFirst,
  windowSentence,
} from '../sentences.js';
import { advice, bullet, heading, loadBars, paragraph, right } from './blocks.js';
import { formatCount, formatPercent, formatRate, plural } from './numbers.js';
import { style } from './style.js';
import { table } from './table.js';
import { truncate, wrap } from './text.js';

const SHOWN_HOT_KEYS = 5;
const TRUST_PAINT = { good: style.green, fair: style.yellow, poor: style.red };

function verdictLines({ verdict }: Report): string[] {
  const headline = wrap(escapeInvisible(`Verdict: ${verdict.headline}`)).map(style.bold);
  return [...headline, ...verdict.reasons.flatMap((reason) => bullet(reason))];
}

function sampleLines({ sample, input, observed }: Report): string[] {
  return [
    ...heading('Sample', TRUST_PAINT[sample.level](sample.level)),
    ...paragraph(`${input.name} (${input.format}): ${sample.summary}`),
    ...sample.cautions.flatMap((caution) => bullet(caution, style.yellow('!'))),
    ...sample.notes.flatMap((note) => bullet(note)),
    ...(observed ? [...heading('Written with'), ...paragraph(observed.summary)] : []),
  ];
}

function findingLines(finding: Finding): string[] {
  return advice(findingTitle(finding), finding.message, { Fix: finding.fix, 'Gives up': finding.givesUp });
}

function hotKeyLines({ hotKeys }: CandidateReport): string[] {
  const rows = hotKeys
    .slice(0, SHOWN_HOT_KEYS)
    .map(({ label, records, share, byteShare, partition }) => [
      truncate(label, 44),
      formatCount(records),
      formatPercent(share),
      formatPercent(byteShare),
      String(partition ?? 'any'),
    ]);
  return table(['hottest keys', right('records'), right('share'), right('of bytes'), right('partition')], rows);
}

function barLines({ partitions, hotKeys }: CandidateReport): string[] {
  const notable = hotKeys.filter(({ share }) => share >= 0.2 / partitions.count);
  const note = (partition: number): string =>
    notable
      .filter((key) => key.partition === partition)
      .map(({ label }) => label)
      .join(', ');
  return loadBars(partitions.records, { note });
}

function candidateLines(candidate: CandidateReport, report: Report, inFull: boolean): string[] {
  const { key, distinct, missing, sketched, windows, resize, findings } = candidate;
  const facts = `${sketched ? 'about ' : ''}${plural(distinct, 'key')}, ${plural(missing, 'record')} without one`;
  const blocks = [
    distinct > 0 && inFull ? hotKeyLines(candidate) : [],
    distinct > 0 && inFull ? barLines(candidate) : [],
    [
      ...(windows && inFull ? paragraph(windowSentence(windows)) : []),
      ...(resize ? paragraph(resizeSentence(candidate, resize, report.records)) : []),
    ],
    inFull ? findings.flatMap(findingLines) : findings.slice(0, 1).flatMap(({ message }) => paragraph(message)),
  ].filter((block) => block.length > 0);
  if (blocks.length === 0) return [];
  return [...heading(key, style.dim(facts)), ...blocks.flatMap((block, index) => (index > 0 ? ['', ...block] : block))];
}

function comparisonLines(report: Report): string[] {
  if (report.candidates.length < 2) return [];
  const { orderBy, verdict, records, assumptions } = report;
  const rows = verdictFirst(report).map((candidate) => {
    const name = truncate(escapeInvisible(candidate.key), 30);
    return [
      candidate.key === verdict.key ? style.green(`${name} *`) : name,
      formatCount(candidate.distinct),
      formatPercent(shareOf(candidate.missing, records)),
      formatPercent(candidate.hotKeys[0]?.share ?? 0),
      formatPercent(candidate.skew.busiestShare),
      ...(assumptions.rate?.origin === 'given' ? [needsCell(candidate)] : []),
      ...(orderBy === undefined ? [] : [orderCell(candidate, report)]),
      candidate.summary,
    ];
  });
  const columns = [
    ...['key', right('keys'), right('missing'), right('hottest'), right('busiest')],
    ...(assumptions.rate?.origin === 'given' ? [right('needs')] : []),
    ...(orderBy === undefined ? [] : ['in order']),
    '',
  ];
  const remark = `on ${plural(assumptions.partitions.value, 'partition')}${orderBy === undefined ? '; each keeps only its own records in order' : ''}`;
  return [...heading('Candidates', style.dim(remark)), ...table(columns, rows)];
}

function countLines(report: Report, chosen: CandidateReport): string[] {
  const { verdict, assumptions } = report;
  const rows = chosen.sweep.map(({ partitions, busiestShare, emptyPartitions, maxRate, keepsUp }) => [
    formatCount(partitions),
    formatPercent(busiestShare),
    formatCount(emptyPartitions),
    formatRate(maxRate),
    [
      keepsUp === false && style.yellow('falls behind'),
      partitions === assumptions.partitions.value && assumptions.partitions.origin !== 'assumed' && 'today',
      partitions === verdict.partitions && verdict.keepsUp !== false && style.green('recommended'),
    ]
      .filter(Boolean)
      .join(', '),
  ]);
  const resize = verdict.resize ?? chosen.resize;
  return [
    ...heading('Partition counts', style.dim(`for ${escapeInvisible(chosen.key)}`)),
    ...table([right('partitions'), right('busiest'), right('empty'), right('keeps up with'), ''], rows),
    ...paragraph(`${SIZING_MODEL} ${costSentence(report)}`),
    ...(resize
      ? [...heading('Resize'), ...paragraph(`${resizeSentence(chosen, resize, report.records)} ${RESIZE_WARNING}`)]
      : []),
  ];
}

function planLines({ source, summary, order, before, after }: PlanReport): string[] {
  const everyLoad = [before, after].flatMap(({ topics }) => topics.flatMap(({ records }) => records));
  const scale = everyLoad[indexOfLargest(everyLoad)];
  const side = (title: string, { key, topics }: PlanLoadReport): string[] =>
    topics.flatMap(({ topic, records }) => [
      '',
      escapeInvisible(`  ${title}: ${key}${topics.length > 1 ? `, in ${topic}` : ''}`),
      ...loadBars(records, { scale, total: sum(topics.map((each) => sum(each.records))) }),
    ]);
  return [
    ...heading(source === 'given' ? 'With the plan' : 'Recommended plan'),
    ...paragraph(`${summary} ${order}`),
    ...side('Before', before),
    ...side('After', after),
  ];
}

function closingLines({ assumptions, nextSteps }: Report): string[] {
  const rows = assumptionRows(assumptions).map(([what, value, ...rest]) => [what, value, ...rest.map(style.dim)]);
  const steps = nextSteps.flatMap(({ text, command }) => [
    ...bullet(text),
    ...(command ? [`      ${style.cyan(escapeInvisible(command))}`] : []),
  ]);
  return [
    ...heading('Based on'),
    ...table(['', '', '', ''], rows),
    ...(steps.length > 0 ? [...heading('Next'), ...steps] : []),
  ];
}

/** Keys that the user named are shown in full. Of those that keylane found, only the verdict's and a dump's own are. */
export function analysisLines(report: Report, { keysWereNamed }: { readonly keysWereNamed: boolean }): string[] {
  const ordered = verdictFirst(report);
  const chosen = ordered.find(({ key }) => key === report.verdict.key);
  const inFull = (candidate: CandidateReport): boolean =>
    keysWereNamed || candidate === chosen || candidate.key === '@key';
  const details = (candidate: CandidateReport): string[] => candidateLines(candidate, report, inFull(candidate));
  return [
    ...verdictLines(report),
    ...sampleLines(report),
    ...details(ordered[0]),
    ...comparisonLines(report),
    ...ordered.slice(1).flatMap(details),
    ...(chosen ? countLines(report, chosen) : []),
    ...(report.plan ? planLines(report.plan) : []),
    ...closingLines(report),
  ];
}
