import type { Assumptions, CandidateReport, Origin, Report, Resize, WindowReport } from '../analysis/types.js';
import {
  formatCount,
  formatDuration,
  formatHeadroom,
  formatMoment,
  formatPercent,
  formatRate,
  keyNoun,
  plural,
  windowName,
} from '../analysis/wording.js';

// What the terminal and the page both say. None of it is escaped yet.

export function worstWindowSentence({ worst, windowMs }: WindowReport): string {
  return (
    `In the worst ${windowName(windowMs)}, from ${formatMoment(worst.start)}, partition ${worst.partition} took ` +
    `${plural(worst.records, 'record')} (${formatPercent(worst.share)}), led by ${worst.topKey}.`
  );
}

export function windowSentence(windows: WindowReport): string {
  return (
    `In the median ${windowName(windows.windowMs)} the busiest partition has ${formatPercent(windows.medianBusiestShare)}, ` +
    `and chance gives ${formatPercent(windows.chanceBusiestShare)}. ${worstWindowSentence(windows)}`
  );
}

export function resizeSentence(candidate: CandidateReport, resize: Resize, records: number): string {
  const { count } = candidate.partitions;
  const keyed = Math.max(1, records - candidate.missing);
  const shrinks = resize.to < count ? ' Kafka cannot remove partitions, so this takes a new topic.' : '';
  return (
    `Going from ${formatCount(count)} to ${plural(resize.to, 'partition')} moves ${formatCount(resize.keysMoved)} of ` +
    `${plural(candidate.distinct, 'key')}, with ${formatPercent(resize.recordsMoved / keyed)} of the keyed records.${shrinks}`
  );
}

export const RESIZE_WARNING =
  'After a plain resize, the old and new records of a key that moves are read at the same time. keylane resize and keylane apply keep them in order.';

export function costSentence({ verdict: { cost }, assumptions }: Report): string {
  return (
    `${plural(cost.partitions, 'partition')} at replication ${assumptions.replication.value} make ${plural(cost.replicas, 'replica')}. ` +
    `With ${plural(assumptions.brokers.value, 'broker')}, each holds ${formatCount(cost.replicasPerBroker)}, which takes at least ` +
    `${plural(cost.minFilesPerBroker, 'file')} and ${plural(cost.minMemoryMapsPerBroker, 'memory map')}.`
  );
}

const ORIGINS: Readonly<Record<Origin, string>> = { given: 'given', measured: 'from the input', assumed: 'assumed' };

/** What, its value, where it came from, and the flag that sets it. */
export function assumptionRows(assumptions: Assumptions): string[][] {
  const { partitions, partitioner, rate, handlerMs, headroom, replication, brokers } = assumptions;
  return [
    ['Partitions today', formatCount(partitions.value), ORIGINS[partitions.origin], '--partitions'],
    ['Partitioner', partitioner.value, ORIGINS[partitioner.origin], '--partitioner'],
    ['Peak rate', rate ? formatRate(rate.value) : 'unknown', rate ? ORIGINS[rate.origin] : '', '--rate'],
    ['Handler time', formatDuration(handlerMs.value), ORIGINS[handlerMs.origin], '--handler-ms'],
    ['Headroom', formatHeadroom(headroom), '', '--headroom'],
    ['Replication', String(replication.value), ORIGINS[replication.origin], '--replication'],
    ['Brokers', String(brokers.value), ORIGINS[brokers.origin], '--broker-count'],
  ];
}

export const SIZING_MODEL = 'Rates are for consumers that handle one record of a partition at a time.';

/** What the candidate keeps in order. */
export function orderCell(candidate: CandidateReport, { orderBy }: Report): string {
  if (orderBy !== undefined) return candidate.keepsOrder ? 'yes' : 'no';
  return `each ${keyNoun(candidate.key)}`;
}

export function needsCell({ sizing: { smallest } }: CandidateReport): string {
  return smallest === undefined ? '' : smallest === null ? 'none will do' : formatCount(smallest);
}

/** The verdict's candidate first, then the others as they were given. */
export function verdictFirst({ candidates, verdict }: Report): CandidateReport[] {
  return [...candidates].sort((a, b) => Number(b.key === verdict.key) - Number(a.key === verdict.key));
}
