import type { Setting, Study } from './candidate.js';
import type { Choice } from './choice.js';
import { sum } from './numbers.js';
import { costOf, partitionRate, TAKES_TURNS_SHARE } from './sizing.js';
import { SKEW_RATIO } from './skew.js';
import type { Assumptions, CandidateReport, Finding, FindingKind, SampleTrust, Verdict } from './types.js';
import {
  formatCount,
  formatDuration,
  formatHeadroom,
  formatPercent,
  formatRate,
  keyNoun,
  listed,
  plural,
} from './wording.js';

const CAVEATS: readonly FindingKind[] = ['moving-hotspot', 'missing-keys', 'split-keys', 'unique-keys'];

const lowerFirst = (sentence: string): string =>
  sentence.replace(/^(Keep|Key|On|No|The|There) /, (word) => word.toLowerCase());

/** A topic cannot shrink, so one that exists keeps its count if that will do. A new one gets the smallest that keeps up. */
function recommendedCount({ sizing }: CandidateReport, { partitions, rate }: Assumptions): number {
  const isNewTopic = partitions.origin === 'assumed' && rate?.origin === 'given';
  return (isNewTopic ? sizing.smallest : sizing.reachable) ?? partitions.value;
}

function keyPhrase(key: string): string {
  return key === '@key' ? 'the present key (@key)' : key;
}

function isUneven({ report, capacity }: Study, count: number): boolean {
  return report.skew.level === 'skewed' && capacity.at(count).busiestShare >= SKEW_RATIO / count;
}

/** A fault so plain that "key by this" would be bad advice, although nothing better was found. */
function graveFault(study: Study, count: number): string | undefined {
  const { skew, hotKeys, distinct, windows, missing, partitions } = study.report;
  if (missing > sum(partitions.records)) return 'is missing from most records';
  if (windows?.movingHotspot && windows.medianTopKeyShare >= TAKES_TURNS_SHARE) {
    return 'sends the traffic to one partition at a time';
  }
  if (!isUneven(study, count)) return undefined;
  const load = `puts ${formatPercent(study.capacity.at(count).busiestShare)} of the load on one of ${plural(count, 'partition')}`;
  if (skew.cause === 'hot-key') return `${load}, because of one hot key: ${hotKeys[0].label}`;
  return skew.cause === 'too-few-keys' ? `${load}, because it has only ${plural(distinct, 'value')}` : undefined;
}

/** What has already gone wrong in the topic matters more than any advice on keys. */
function presentFault(given: readonly Study[], { observed }: Setting): Finding | undefined {
  const findings = given.find(({ report }) => report.key === '@key')?.report.findings ?? [];
  const kinds = ['split-keys', 'uneven-placement', ...(observed?.keylessPile ? ['missing-keys'] : [])];
  return findings.find(({ kind }) => kinds.includes(kind));
}

function headline(study: Study, count: number, rivals: number, { assumptions, options }: Setting): string {
  const { key, sizing, skew } = study.report;
  const name = keyPhrase(key);
  if (skew.level === 'unknown') {
    return `There are too few records to judge ${rivals > 0 ? 'the keys. So far the best is ' : ''}${name}.`;
  }
  if (sizing.reachable === null && assumptions.rate) {
    const even = rivals > 0 ? 'even with the best key,' : 'with';
    return `No partition count keeps up with ${formatRate(assumptions.rate.value)} ${even} ${name}.`;
  }
  const { value: today, origin } = assumptions.partitions;
  const partitions = plural(count, 'partition');
  const fault = graveFault(study, count);
  if (fault) {
    const subject = rivals > 0 ? `The best key is ${name}, but it` : key === '@key' ? 'The present key (@key)' : key;
    return `${subject} ${fault}.`;
  }
  const advice = key === '@key' ? `Keep ${name}` : `Key by ${name}`;
  const size =
    origin === 'assumed'
      ? `on ${partitions}`
      : `and ${count === today ? `stay at ${partitions}` : `go from ${formatCount(today)} to ${partitions}`}`;
  const isOrderOpen = rivals > 0 && options.orderBy === undefined && !options.unordered;
  return isOrderOpen ? `On load alone: ${lowerFirst(advice)}, ${size}.` : `${advice}, ${size}.`;
}

function orderReason({ key }: CandidateReport, rivals: readonly Study[], { options, counts }: Setting): string {
  const { orderBy, unordered } = options;
  if (unordered) return 'No order is needed, so the keys are judged on load alone.';
  if (orderBy === undefined) {
    return `It keeps the records of each ${keyNoun(key)} in order, and no others. If another order matters, add --order-by.`;
  }
  const breaking = rivals.filter(({ report }) => report.keepsOrder === false).map(({ report }) => report.key);
  const others = breaking.length > 0 ? ` ${listed(breaking)} ${breaking.length > 1 ? 'do' : 'does'} not.` : '';
  const extent = counts.orderBy?.complete === false ? ', as far as that could be checked' : '';
  return `It keeps each ${orderBy} in order${extent}.${others}`;
}

function loadReason({ report, capacity }: Study, count: number, tense: string): string {
  if (count === 1) return 'One partition carries everything.';
  const share = `busiest of ${formatCount(count)} partitions gets ${formatPercent(capacity.at(count).busiestShare)} of the keyed records, against a fair ${formatPercent(1 / count)}`;
  if (report.skew.level === 'unknown') return `The ${share}, which may be chance.`;
  if (capacity.at(count).busiestShare < SKEW_RATIO / count) {
    return `The load ${tense} even${report.windows?.movingHotspot ? ' in total' : ''}: the ${share}.`;
  }
  return `The load ${tense} uneven: the ${share}. The hottest key has ${formatPercent(report.hotKeys[0].share)}.`;
}

function rateReason({ report, capacity }: Study, count: number, { assumptions }: Setting): string {
  const { rate, handlerMs, headroom } = assumptions;
  const { smallest, reachable, ceilingRate } = report.sizing;
  const terms = `At ${formatDuration(handlerMs.value)} a record${handlerMs.origin === 'assumed' ? ' (assumed)' : ''} and with ${formatHeadroom(headroom)} headroom`;
  if (reachable === null) {
    return `${terms}, a partition handles ${formatRate(partitionRate(assumptions))}. One key is never split, which holds the topic to ${formatRate(ceilingRate)} at any count.`;
  }
  const carries = `${terms}, it keeps up with ${formatRate(capacity.at(count).maxRate)}.`;
  if (!rate || !smallest) return `${carries} Give your peak with --rate to size the count.`;
  if (rate.origin === 'measured' && smallest < count)
    return `${carries} The sample peaks at ${formatRate(rate.value)}.`;
  const need = `${rate.origin === 'given' ? 'You need' : 'The sample peaks at'} ${formatRate(rate.value)}`;
  if (smallest === count) return `${carries} ${need}, and no smaller count keeps up.`;
  return `${carries} ${need}. ${plural(smallest, 'partition')} would do, but a topic cannot shrink.`;
}

function replacementReason({ report }: Study): string {
  const { key, skew, hotKeys } = report;
  const cause =
    skew.cause === 'hot-key' ? `because of ${hotKeys[0].label}` : `with its ${plural(report.distinct, 'key')}`;
  return `${key} alone keeps the order too, but puts ${formatPercent(skew.busiestShare)} on one partition, ${cause}.`;
}

export function verdictFor(
  { chosen, replaced }: Choice,
  given: readonly Study[],
  sample: SampleTrust,
  setting: Setting,
): Verdict {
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
  const present = presentFault(given, setting);
  const caveats = report.findings.filter((finding) => finding !== present && CAVEATS.includes(finding.kind));
  const isFaulty = graveFault(chosen, partitions) !== undefined || report.sizing.reachable === null;
  const remedy = isFaulty
    ? report.findings.find(({ kind }) => kind !== 'split-keys' && kind !== 'uneven-placement')
    : undefined;
  const rivals = given.filter((study) => study !== chosen);
  const advice = headline(chosen, partitions, rivals.length, setting);
  const resizes = partitions !== today && assumptions.partitions.origin !== 'assumed';
  return {
    key: report.key,
    partitions,
    keepsUp: chosen.capacity.at(partitions).keepsUp,
    headline: present?.message ?? advice,
    reasons: [
      ...(present ? [`Fix: ${present.fix}`, `After that: ${lowerFirst(advice)}`] : []),
      ...(sample.level === 'poor' && report.skew.level !== 'unknown'
        ? ['The sample is poor, so take this as a rough guide.']
        : []),
      orderReason(report, given, setting),
      ...(replaced ? [replacementReason(replaced)] : []),
      loadReason(chosen, partitions, present ? 'would then be' : 'is'),
      rateReason(chosen, partitions, setting),
      ...caveats.map(({ message }) => message.split(/(?<=\.) /)[0]),
      ...(remedy ? [`Fix: ${remedy.fix}`] : []),
    ],
    cost: costOf(partitions, assumptions),
    resize: resizes ? chosen.spread.resize(today, partitions) : undefined,
  };
}
