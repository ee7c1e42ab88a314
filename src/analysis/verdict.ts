import type { Setting, Study } from './candidate.js';
import type { Choice } from './choice.js';
import { costOf, partitionRate } from './sizing.js';
import type { Assumptions, CandidateReport, Verdict } from './types.js';
import { formatCount, formatDuration, formatPercent, formatRate, listed, plural } from './wording.js';

/** A topic cannot shrink, so one that exists keeps its count if that will do. A new one gets the smallest that keeps up. */
function recommendedCount({ sizing }: CandidateReport, { partitions, rate }: Assumptions): number {
  const isNewTopic = partitions.origin === 'assumed' && rate?.origin === 'given';
  return (isNewTopic ? sizing.smallest : sizing.reachable) ?? partitions.value;
}

export function keyPhrase(key: string): string {
  return key === '@key' ? "the records' own key (@key)" : key;
}

function headline({ key, sizing }: CandidateReport, count: number, { assumptions }: Setting): string {
  if (sizing.reachable === null && assumptions.rate) {
    return `No partition count keeps up with ${formatRate(assumptions.rate.value)}. The best key is ${keyPhrase(key)}.`;
  }
  const { value: today, origin } = assumptions.partitions;
  const partitions = plural(count, 'partition');
  if (origin === 'assumed') return `Key by ${keyPhrase(key)}, on ${partitions}.`;
  return `Key by ${keyPhrase(key)}, and ${count === today ? `stay at ${partitions}` : `go from ${today} to ${partitions}`}.`;
}

function orderReason({ key }: CandidateReport, rivals: readonly Study[], { options }: Setting): string {
  const { orderBy, unordered } = options;
  if (unordered) return 'No order is needed, so the keys are judged on load alone.';
  if (orderBy === undefined) {
    const subject = key === '@key' ? 'key' : key;
    return `It keeps the records of each ${subject} in order, and no others. If another order matters, name it with --order-by.`;
  }
  const breaking = rivals.filter(({ report }) => report.keepsOrder === false).map(({ report }) => report.key);
  const others = breaking.length > 0 ? ` ${listed(breaking)} ${breaking.length > 1 ? 'do' : 'does'} not.` : '';
  return `It keeps each ${orderBy} in order.${others}`;
}

function loadReason({ report, capacity }: Study, count: number): string {
  if (count === 1) return 'One partition carries everything.';
  const share = `the busiest of ${formatCount(count)} partitions gets ${formatPercent(capacity.at(count).busiestShare)} of the keyed records, against a fair ${formatPercent(1 / count)}`;
  if (report.skew.level === 'unknown') return `There are too few records to judge the load: ${share}.`;
  const isEven = capacity.at(count).busiestShare < 1.5 / count;
  if (isEven) return `The load is even${report.windows?.movingHotspot ? ' in total' : ''}: ${share}.`;
  const [hottest] = report.hotKeys;
  return `The load is uneven: ${share}. The hottest key, ${hottest.label}, has ${formatPercent(hottest.share)}.`;
}

function rateReason({ report, capacity }: Study, count: number, { assumptions }: Setting): string {
  const { rate, handlerMs, headroom, partitions } = assumptions;
  const { smallest, reachable, ceilingRate } = report.sizing;
  const terms = `At ${formatDuration(handlerMs.value)} a record${handlerMs.origin === 'assumed' ? ' (assumed)' : ''} and with ${formatPercent(headroom).replace('.0', '')} headroom`;
  if (reachable === null) {
    return `${terms}, a partition handles ${formatRate(partitionRate(assumptions))}. One key is never split, which holds the topic to ${formatRate(ceilingRate)} at any count.`;
  }
  const carries = `${terms}, it keeps up with ${formatRate(capacity.at(count).maxRate)}.`;
  if (!rate || !smallest) return `${carries} The rate is not known, so the count is not sized: give it with --rate.`;
  const need = `${rate.origin === 'given' ? 'You need' : 'The sample peaks at'} ${formatRate(rate.value)}`;
  if (smallest === count) return `${carries} ${need}, and no smaller count keeps up.`;
  const shrink = partitions.origin === 'assumed' ? `${partitions.value} is only a default` : 'a topic cannot shrink';
  return `${carries} ${need}, for which ${plural(smallest, 'partition')} would do; ${shrink}.`;
}

function replacementReason({ report }: Study): string {
  const { key, skew, hotKeys } = report;
  const cause =
    skew.cause === 'hot-key' ? `because of ${hotKeys[0].label}` : `having ${plural(report.distinct, 'key')}`;
  return `${keyPhrase(key)} alone keeps the order too, but puts ${formatPercent(skew.busiestShare)} on one partition, ${cause}.`;
}

export function verdictFor({ chosen, replaced }: Choice, given: readonly Study[], setting: Setting): Verdict {
  const { assumptions } = setting;
  const today = assumptions.partitions.value;
  if (!chosen) {
    const names = listed(
      given.map(({ report }) => report.key),
      'or',
    );
    return {
      key: null,
      partitions: today,
      headline: 'There is no key to recommend.',
      reasons: [`No record has a value for ${names}. Name another field with --key.`],
      cost: costOf(today, assumptions),
    };
  }
  const { report } = chosen;
  const partitions = recommendedCount(report, assumptions);
  const caveats = report.findings.filter(({ kind }) =>
    ['moving-hotspot', 'missing-keys', 'split-keys', 'unique-keys'].includes(kind),
  );
  const resizes = partitions !== today && assumptions.partitions.origin !== 'assumed';
  return {
    key: report.key,
    partitions,
    keepsUp: chosen.capacity.at(partitions).keepsUp,
    headline: headline(report, partitions, setting),
    reasons: [
      orderReason(report, given, setting),
      ...(replaced ? [replacementReason(replaced)] : []),
      loadReason(chosen, partitions),
      rateReason(chosen, partitions, setting),
      ...caveats.map(({ message }) => message.split(/(?<=\.) /)[0]),
    ],
    cost: costOf(partitions, assumptions),
    resize: resizes ? chosen.spread.resize(today, partitions) : undefined,
  };
}
