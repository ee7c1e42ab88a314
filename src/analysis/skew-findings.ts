import type { CandidateFacts, Setting } from './candidate.js';
import type { KeySpread } from './key-spread.js';
import { largestShare } from './numbers.js';
import type { Finding, Measure, Skew, SkewCause } from './types.js';
import { formatPercent, keyNoun, listed, plural } from './wording.js';

export type Advice = Pick<Finding, 'fix' | 'givesUp'>;

export const RESIZE_GIVES_UP =
  'Keys that move lose their order across the resize, unless the topic is a stream changed with keylane apply.';

/** The way out when one value of a key carries too much: split it along the entity that needs order. */
export function finerKeyAdvice(key: string, { options }: Setting, cause?: SkewCause): Advice {
  const { orderBy, unordered } = options;
  if (unordered) return { fix: 'Salt the heavy keys; --plan writes that.', givesUp: 'All order of the salted keys.' };
  if (orderBy === undefined) {
    return {
      fix: `Add a finer field to the key. Name the one that needs order with --order-by, and keylane tries ${key}+FIELD.`,
      givesUp: `Order across one whole ${keyNoun(key)}. Order within the finer field stays.`,
    };
  }
  if (key.split('+').includes(orderBy)) {
    // A plan gives a topic only to a key that stands out.
    const remedy =
      cause === 'hot-key'
        ? 'Give the heavy ones their own topic (--plan writes that), and handle their records'
        : 'Handle the records of each';
    return {
      fix: `One ${orderBy} cannot be split and stay in order. ${remedy} in batches with eachKeyBatch.`,
      givesUp: 'Nothing.',
    };
  }
  return {
    fix: `Key by ${orderBy}, or by ${key}+${orderBy} to keep ${key} in the key.`,
    givesUp: `Order across one whole ${keyNoun(key)}. Each ${orderBy} stays in order.`,
  };
}

function collisionAdvice(facts: CandidateFacts, spread: KeySpread, measure: Measure, setting: Setting): Advice {
  const today = facts.partitions.count;
  const skewAt = (count: number): number => count * largestShare(spread.sweptRecords(count));
  const larger = Array.from({ length: Math.min(today, 16) }, (_, step) => today + step + 1);
  const best = larger.map((count) => ({ count, skew: skewAt(count) })).reduce((a, b) => (b.skew < a.skew ? b : a));
  if (measure === 'bytes' || best.skew > 0.8 * skewAt(today)) return finerKeyAdvice(facts.key, setting);
  return {
    fix: `Use ${best.count} partitions, which separates these keys: the busiest then has ${formatPercent(best.skew / best.count)}.`,
    givesUp: RESIZE_GIVES_UP,
  };
}

export function skewFinding(
  facts: CandidateFacts,
  spread: KeySpread,
  measure: Measure,
  setting: Setting,
): Finding | undefined {
  const skew: Skew = measure === 'records' ? facts.skew : facts.byteSkew;
  // Bytes usually follow records, and are worth a word only when they tell another story.
  const repeats = facts.skew.cause && skew.busiestShare < 1.25 * facts.skew.busiestShare;
  if (!skew.cause || (measure === 'bytes' && repeats)) return undefined;

  const { count } = facts.partitions;
  const named = (id: number): string =>
    `${setting.names.label(spread.key(id))} (${formatPercent(spread.share(id, measure))})`;
  const load =
    `partition ${skew.busiestPartition} carries ${formatPercent(skew.busiestShare)} of the keyed ${measure}, ` +
    `against a fair ${formatPercent(1 / count)}`;
  const about = { kind: skew.cause, candidate: facts.key, measure };
  if (skew.cause === 'hot-key') {
    const message = `One key is the cause: ${named(spread.heaviest(1, measure)[0])}. With it, ${load}.`;
    return { ...about, message, ...finerKeyAdvice(facts.key, setting, skew.cause) };
  }
  if (skew.cause === 'too-few-keys') {
    const empty = skew.emptyPartitions > 0 ? `, and no key lands on ${plural(skew.emptyPartitions, 'partition')}` : '';
    const message = `There ${facts.distinct === 1 ? 'is' : 'are'} only ${plural(facts.distinct, 'key')} for ${plural(count, 'partition')}: ${load}${empty}.`;
    return { ...about, message, ...finerKeyAdvice(facts.key, setting) };
  }
  const sharing = spread
    .heaviest(20 * count, measure)
    .filter((id) => spread.hashed.partitionOf(id, count) === skew.busiestPartition);
  const such = sharing.length > 0 ? `, such as ${listed(sharing.slice(0, 3).map(named))}` : '';
  const message = `Several busy keys share a partition${such}: ${load}.`;
  return { ...about, message, ...collisionAdvice(facts, spread, measure, setting) };
}
