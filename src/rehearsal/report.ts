import {
  formatCount,
  formatDuration,
  formatNumber,
  formatPercent,
  formatRate,
  paragraph,
  plural,
  right,
  safeText,
  section,
  style,
  table,
  wrap,
} from '../report/terminal/index.js';
import { BASELINE_CUT_OFF_MS, groupSizeRuns, WORTHWHILE_GAIN } from './rehearse.js';
import { breaksPromise, principalOf } from './trials.js';
import type { Rehearsal, RehearsalSettings, Run, RunName } from './types.js';

/** Above this a real consumer's processor time counts, which virtual time leaves out. */
const CPU_BOUND_PER_SECOND = 50_000;

export function runTitle(name: RunName, { orderBy = '', maxBatch }: RehearsalSettings): string {
  const titles: Record<RunName, string> = {
    keylane: 'keylane',
    perPartition: 'one at a time per partition',
    unordered: 'unordered parallel handlers',
    orderBy: `keylane, orderBy ${safeText(orderBy)}`,
    batches: `keylane, batches of ${maxBatch}`,
    plan: 'keylane, with the plan',
    plainResize: 'plain resize',
    streamResize: 'keylane apply',
    moreConsumers: 'more consumers',
  };
  return titles[name];
}

const named = ({ runs }: Rehearsal, ...names: RunName[]): Run[] => runs.filter(({ name }) => names.includes(name));
const times = (run: Run, base: Run): string => `${formatNumber(run.recordsPerSecond / base.recordsPerSecond)}×`;
const faults = (count: number): string => (count > 0 ? style.red(formatCount(count)) : '0');

function breach({ runs, settings }: Rehearsal): string[] {
  const run = runs.find(breaksPromise) as Run;
  const counts = `${formatCount(run.lost)} lost, ${formatCount(run.outOfOrder)} out of order, ${formatCount(run.overlapping)} beside another of their lane`;
  const cause =
    run.name === 'plan' && settings.orderBy
      ? `The plan does not keep records of one ${safeText(settings.orderBy)} together. Change its key or its salt.`
      : 'If the cluster lost no data meanwhile, this is a fault in keylane; please report it.';
  return [
    style.red(style.bold('A guarantee was broken.')),
    ...wrap(`In the run "${runTitle(run.name, settings)}": ${counts}. ${cause}`),
    ...paragraph(run.violations[run.violations.length - 1]),
  ];
}

function verdict(rehearsal: Rehearsal): string[] {
  const { passed, runs, settings, handled } = rehearsal;
  if (!passed) return breach(rehearsal);
  const [, serial, unordered] = runs;
  const own = principalOf(runs);
  const pace =
    settings.rate === undefined
      ? `It ran at ${formatRate(own.recordsPerSecond)}, ${serial.complete ? '' : 'at least '}${times(own, serial)} the pace of one record at a time per partition.`
      : `99% waited at most ${formatDuration(own.waitMs.p99)}, against ${formatDuration(serial.waitMs.p99)} one record at a time per partition.`;
  const disorder =
    unordered.outOfOrder > 0
      ? `Unordered handlers put ${plural(unordered.outOfOrder, 'record')} out of order.`
      : 'Unordered handlers swapped nothing in this run, though nothing stops them.';
  const headline = `keylane handled ${plural(handled, 'record')}${settings.plan ? ' under the plan' : ''}: none lost, none out of order.`;
  return [...wrap(headline).map((line) => style.green(style.bold(line))), ...wrap(`${pace} ${disorder}`)];
}

function setUp({ input, settings, distinctKeys, keyless, simulated, notes }: Rehearsal): string[] {
  const { key, partitions, consumers, concurrency, handlerMs, rate } = settings;
  const unkeyed = keyless > 0 ? `; ${plural(keyless, 'record')} without one, which have no order` : '';
  const arrival = rate === undefined ? 'All records wait as a backlog' : `Records arrive at ${formatRate(rate)}`;
  return section(
    'Set-up',
    paragraph(`${input} by ${key} (${plural(distinctKeys, 'key')}${unkeyed}), on ${plural(partitions, 'partition')}.`),
    paragraph(
      `${arrival} for ${plural(consumers, 'consumer')} with ${plural(concurrency, 'slot')}${consumers > 1 ? ' each' : ''}. ` +
        `A handler takes ${formatDuration(handlerMs)} on average (--handler-ms).`,
    ),
    paragraph(
      simulated
        ? 'Times are simulated, on a cluster in memory. A file with --brokers is measured on a real one.'
        : 'Times are measured on your cluster. The scratch topics are removed.',
    ),
    ...notes.map((note) => paragraph(note)),
  );
}

function comparison(rehearsal: Rehearsal): string[] {
  const runs = named(rehearsal, 'keylane', 'perPartition', 'unordered', 'orderBy', 'batches', 'plan');
  const rows = runs.map((run) => [
    runTitle(run.name, rehearsal.settings) + (run.complete ? '' : ' *'),
    formatNumber(run.recordsPerSecond),
    formatDuration(run.waitMs.p50),
    formatDuration(run.waitMs.p99),
    faults(run.outOfOrder),
    run.complete ? faults(run.lost) : '-',
  ]);
  const remarks = [
    runs.some((run) => !run.complete) &&
      `* Stopped after ${formatDuration(BASELINE_CUT_OFF_MS)}. A backlog starts fast and ends on its slowest keys, so the whole run would be slower; --in-memory shows it.`,
    runs.some((run) => run.simulated && run.recordsPerSecond / run.consumers > CPU_BOUND_PER_SECOND) &&
      `Simulated times leave out processor time, which matters above ${formatRate(CPU_BOUND_PER_SECOND)} per consumer.`,
    named(rehearsal, 'orderBy').length > 0 &&
      `With orderBy, order holds only among records that share both the key and ${rehearsal.settings.orderBy}.`,
  ];
  return section(
    'Side by side',
    table(['', ...['records/s', 'median wait', 'p99 wait', 'out of order', 'lost'].map(right)], rows),
    ...remarks.filter((remark) => remark !== false).map((remark) => paragraph(remark)),
  );
}

function limit(rehearsal: Rehearsal, best: Run): string {
  const { topKey, sent, settings } = rehearsal;
  const keyLimit = topKey ? (sent * 1_000) / (topKey.records * settings.handlerMs) : Number.POSITIVE_INFINITY;
  if (settings.rate !== undefined && best.recordsPerSecond * WORTHWHILE_GAIN >= settings.rate) {
    return `${plural(best.consumers, 'consumer')} can keep up with ${formatRate(settings.rate)}.`;
  }
  if (topKey && Math.abs(best.recordsPerSecond / keyLimit - 1) <= WORTHWHILE_GAIN - 1) {
    return (
      `The key ${topKey.key} has ${formatPercent(topKey.records / sent)} of the records and runs one at a time, which caps any group ` +
      `near ${formatRate(keyLimit)}. Finer lanes (--order-by) or batches (--max-batch) pass that cap.`
    );
  }
  if (rehearsal.runs.some(({ consumers }) => consumers > best.consumers)) {
    return `Going beyond ${plural(best.consumers, 'consumer')} gains little: the busiest keys and partitions set the pace.`;
  }
  return `No more than ${plural(settings.partitions, 'consumer')} can have a partition; more slots (--concurrency) need none.`;
}

function scaling(rehearsal: Rehearsal): string[] {
  const runs = groupSizeRuns(rehearsal.runs);
  const rows = runs.map((run) => [
    formatCount(run.consumers),
    formatNumber(run.recordsPerSecond),
    times(run, runs[0]),
    formatDuration(run.waitMs.p99),
  ]);
  const best = runs.reduce(
    (a, b) => (b.recordsPerSecond >= a.recordsPerSecond * WORTHWHILE_GAIN ? b : a),
    runs[0] ?? principalOf(rehearsal.runs),
  );
  return section(
    rehearsal.simulated || runs.length === 0 ? 'More consumers' : 'More consumers (simulated)',
    runs.length > 1 ? table(['consumers', 'records/s', 'gain', 'p99 wait'].map(right), rows) : [],
    paragraph(limit(rehearsal, best)),
  );
}

function planEffect(rehearsal: Rehearsal): string[] {
  const [before, after] = named(rehearsal, 'keylane', 'plan');
  if (!after) return [];
  const row = (title: string, run: Run) => [title, formatCount(run.partitionsUsed), formatPercent(run.busiestShare)];
  const { plan, key, orderBy } = rehearsal.settings;
  const ordered = orderBy ? `${key}+${orderBy}` : (plan?.key?.join('+') ?? key);
  const salted = orderBy ? 0 : Object.keys(plan?.salt ?? {}).length;
  return section(
    'The plan',
    table(['', ...['partitions in use', 'busiest partition'].map(right)], [row('before', before), row('after', after)]),
    paragraph(`Order was checked per ${ordered}.`),
    salted > 0 ? paragraph(`The order of its ${plural(salted, 'salted key')} is given up, and was not checked.`) : [],
  );
}

function resize(rehearsal: Rehearsal): string[] {
  const { settings } = rehearsal;
  const runs = named(rehearsal, 'plainResize', 'streamResize');
  if (runs.length === 0) return [];
  const rows = runs.map((run) => [runTitle(run.name, settings), faults(run.outOfOrder), faults(run.lost)]);
  return section(
    `From ${settings.partitions} to ${plural(settings.resizeTo ?? 0, 'partition')}, halfway through the records`,
    table(['', ...['out of order', 'lost'].map(right)], rows),
    runs.length === 1 ? paragraph('Kafka cannot take partitions away from a plain topic.') : [],
  );
}

export function rehearsalLines(rehearsal: Rehearsal): string[] {
  return [verdict, setUp, comparison, scaling, planEffect, resize].flatMap((part) => part(rehearsal));
}
