import type { CandidateFacts, Setting } from './candidate.js';
import type { KeySpread } from './key-spread.js';
import { indexOfLargest, largestShare, shareOf, sum } from './numbers.js';
import { levelOfSkew } from './skew.js';
import { finerKeyAdvice, RESIZE_GIVES_UP, skewFinding } from './skew-findings.js';
import type { Finding, FindingKind } from './types.js';
import { formatCount, formatPercent, formatRate, keyNoun, listed, plural, windowName } from './wording.js';

/** Fewer records without a key than this share are counted, but are not a finding. */
const NOTABLE_MISSING_SHARE = 0.01;
/** A larger count is worse when its busiest partition has this many times today's load. */
const WORSE_RATIO = 1.1;

type Check = (facts: CandidateFacts, spread: KeySpread, setting: Setting) => Omit<Finding, 'candidate'> | undefined;

const splitsOrder: Check = (facts, { counts: { order } }, { counts: { orderBy }, names }) => {
  if (!order || !orderBy || facts.keepsOrder) return undefined;
  const causes = [
    { count: order.splitEntities, text: `with more than one ${keyNoun(facts.key)}` },
    { count: order.scatteredEntities, text: `with records that have no ${keyNoun(facts.key)}` },
  ].filter(({ count }) => count > 0);
  const why = listed(causes.map(({ count, text }) => `${causes.length > 1 ? formatCount(count) : 'those'} ${text}`));
  const example = order.example ? ` One is ${names.label(order.example)}.` : '';
  return {
    kind: 'splits-order',
    message: `It breaks the order of ${formatCount(order.brokenEntities)} of ${plural(orderBy.entities, `${orderBy.name} value`)}: ${why}.${example}`,
    fix: `Key by ${orderBy.name}, or by a field that is always set and never changes within one ${orderBy.name}.`,
    givesUp: `Order per ${keyNoun(facts.key)}.`,
  };
};

const missingKeys: Check = (facts, spread, { counts, assumptions, observed }) => {
  const keyless = facts.missing + spread.hashed.unplacedRecords;
  const share = shareOf(keyless, counts.records);
  const byteShare = shareOf(spread.counts.missingBytes, counts.bytes);
  if (Math.max(share, byteShare) < NOTABLE_MISSING_SHARE && keyless === facts.missing) return undefined;
  const pile = facts.key === '@key' ? observed?.keylessPile : undefined;
  const unplaced = keyless > facts.missing ? `, or one that ${assumptions.partitioner.value} does not hash` : '';
  return {
    kind: 'missing-keys',
    message:
      `There is no key${unplaced} in ${plural(keyless, 'record')} (${formatPercent(share)}, and ${formatPercent(byteShare)} of bytes). ` +
      (pile
        ? `They skew the topic: ${formatCount(pile.records)} of them are in partition ${pile.partition}.`
        : 'They keep no order. Most clients spread them, and some put them all on one partition.'),
    fix: pile
      ? 'Give them another id as their key, or a random one if they need no order.'
      : 'If they need order, fall back on another id for them. A constant such as "unknown" would make a hot key.',
    givesUp: 'Nothing.',
  };
};

const movingHotspot: Check = ({ key, windows }) => {
  if (!windows?.movingHotspot) return undefined;
  const message =
    `The load comes in turns: in the median ${windowName(windows.windowMs)} one partition takes ` +
    `${formatPercent(windows.medianBusiestShare)} of the records, where chance gives ${formatPercent(windows.chanceBusiestShare)}. ` +
    'Totals hide this.';
  const advice = /\b(second|minute|hour|day)\(/.test(key)
    ? {
        fix: 'Take the time out of the key, and key by who or what the record is about.',
        givesUp: 'Order within a period of time.',
      }
    : {
        fix: `The records of one ${keyNoun(key)} arrive together. Leave room for such bursts, or handle each in one call with eachKeyBatch.`,
        givesUp: 'Nothing.',
      };
  return { kind: 'moving-hotspot', message, ...advice };
};

const cannotKeepUp: Check = ({ key, sizing, hotKeys, skew: { cause } }, _, setting) => {
  const { rate } = setting.assumptions;
  const { today, reachable, ceilingRate } = sizing;
  if (!rate || today.keepsUp || hotKeys.length === 0) return undefined;
  const shortfall = `With ${plural(today.partitions, 'partition')} it keeps up with ${formatRate(today.maxRate)}, short of ${formatRate(rate.value)}.`;
  if (reachable) {
    if (setting.assumptions.partitions.origin === 'assumed') return undefined;
    return {
      kind: 'cannot-keep-up',
      message: shortfall,
      fix: `Use ${plural(reachable, 'partition')}.`,
      givesUp: RESIZE_GIVES_UP,
    };
  }
  const limit =
    ceilingRate < rate.value
      ? `No count can help: one key is handled a record at a time, which holds the topic to ${formatRate(ceilingRate)}.`
      : 'No practical count can help.';
  return { kind: 'cannot-keep-up', message: `${shortfall} ${limit}`, ...finerKeyAdvice(key, setting, cause) };
};

const worseWithMore: Check = ({ sweep, sizing: { today }, skew }, _, { options }) => {
  const larger = sweep.filter((count) => count.partitions > today.partitions);
  const worse = larger.filter((count) => count.busiestShare > WORSE_RATIO * today.busiestShare);
  const shown = worse.find((count) => count.partitions === options.resizeTo) ?? worse[0];
  if (!shown || skew.level === 'unknown') return undefined;
  const better = larger.find((count) => count.busiestShare < today.busiestShare / WORSE_RATIO);
  return {
    kind: 'worse-with-more',
    message:
      `It is worse on ${shown.partitions} partitions than on ${today.partitions}: ` +
      `the busiest goes from ${formatPercent(today.busiestShare)} to ${formatPercent(shown.busiestShare)}.`,
    fix: better
      ? `If you resize, go to ${better.partitions}, where the busiest has ${formatPercent(better.busiestShare)}.`
      : `Stay at ${today.partitions}, and change the key instead.`,
    givesUp: better ? RESIZE_GIVES_UP : 'Nothing.',
  };
};

const idleConsumers: Check = ({ idleConsumers: idle, partitions, skew }, _, { assumptions: { consumers } }) => {
  if (!idle || !consumers) return undefined;
  const busy = consumers - idle;
  const why =
    busy < partitions.count
      ? `only ${busy} of the ${partitions.count} partitions get records`
      : `a partition has one consumer, and the topic has ${partitions.count}`;
  const caveat = skew.level === 'unknown' && busy < partitions.count ? ' in this small sample' : '';
  return {
    kind: 'idle-consumers',
    message: `At least ${formatCount(idle)} of ${plural(consumers, 'consumer')} would be idle: ${why}${caveat}.`,
    fix: `Run ${plural(busy, 'consumer')}, and raise the concurrency of keylane's consumer, which handles a partition's keys side by side.`,
    givesUp: 'Order between different keys of a partition.',
  };
};

const splitKeys: Check = ({ key }, _, { observed }) => {
  if (key !== '@key' || !observed?.keysInSeveralPartitions) return undefined;
  const schemes = [...new Set(observed.writers.map((writer) => writer.partitioner))];
  const resized = observed.writers.length > 1 ? ' The topic seems to have been resized.' : '';
  const cause = schemes.length > 1 ? ` Two partitioners disagree: ${listed(schemes)}.` : resized;
  return {
    kind: 'split-keys',
    message: `Order is broken for ${plural(observed.keysInSeveralPartitions, 'key')}, found in more than one partition.${cause}`,
    fix: 'Run keylane audit on the same input, which names the keys and the cause.',
    givesUp: 'Nothing.',
  };
};

/** The other checks place keys by a known scheme. This one looks at where the records really are. */
const unevenPlacement: Check = ({ key, skew }, _, { observed, assumptions }) => {
  if (key !== '@key' || !observed || observed.keylessPile) return undefined;
  const { records, partitions } = observed;
  const share = largestShare(records);
  const isExplained = observed.partitioner !== null && observed.writers.length === 1 && observed.matchRate > 0.99;
  const isSkewed = levelOfSkew(share, sum(records), partitions) === 'skewed';
  if (isExplained || !isSkewed || share < WORSE_RATIO * skew.busiestShare || skew.level === 'unknown') return undefined;
  const scheme = assumptions.partitioner.value;
  const isResized = observed.writers.length > 1 && observed.matchRate > 0.99;
  return {
    kind: 'uneven-placement',
    message:
      `Partition ${indexOfLargest(records)} holds ${formatPercent(share)} of the records, and the cause is how they were placed. ` +
      `With the ${scheme} partitioner on ${plural(assumptions.partitions.value, 'partition')}, the busiest would have ${formatPercent(skew.busiestShare)}.`,
    fix: isResized
      ? 'The older records come from before a resize. Sample only the newer ones.'
      : `Have every producer use the ${scheme} partitioner and set no partition itself.`,
    givesUp: isResized
      ? 'Nothing.'
      : 'Order between keys that a custom partitioner keeps together, and across the switch.',
  };
};

const uniqueKeys: Check = (facts, spread, { options }) => {
  const isUnique = spread.total.records >= 100 && facts.distinct >= 0.98 * spread.total.records;
  if (!isUnique || options.orderBy !== undefined || options.unordered) return undefined;
  return {
    kind: 'unique-keys',
    message: 'Nearly every record has a key of its own, so the load is even but nothing is kept in order.',
    fix: 'If any records must be handled in order, key by what they have in common.',
    givesUp: 'Nothing.',
  };
};

const CHECKS: readonly Check[] = [
  splitsOrder,
  splitKeys,
  unevenPlacement,
  (facts, spread, setting) => skewFinding(facts, spread, 'records', setting),
  (facts, spread, setting) => skewFinding(facts, spread, 'bytes', setting),
  movingHotspot,
  missingKeys,
  uniqueKeys,
  cannotKeepUp,
  worseWithMore,
  idleConsumers,
];

/** The gravest first. */
export function findingsFor(facts: CandidateFacts, spread: KeySpread, setting: Setting): Finding[] {
  return CHECKS.flatMap((check) => {
    const finding = check(facts, spread, setting);
    return finding ? [{ ...finding, candidate: facts.key }] : [];
  });
}

const TITLES: Readonly<Record<FindingKind, string>> = {
  'splits-order': 'breaks order',
  'hot-key': 'hot key',
  'too-few-keys': 'too few keys',
  collisions: 'collisions',
  'missing-keys': 'missing keys',
  'moving-hotspot': 'moving hotspot',
  'cannot-keep-up': 'falls behind',
  'worse-with-more': 'more is worse',
  'idle-consumers': 'idle consumers',
  'split-keys': 'split keys',
  'uneven-placement': 'uneven placement',
  'unique-keys': 'keeps no order',
};

export function findingTitle({ kind, measure }: Finding): string {
  return measure === 'bytes' ? `${TITLES[kind]} by bytes` : TITLES[kind];
}

/** These come from the count or the group, and say little of the key itself. */
const ABOUT_THE_COUNT: readonly FindingKind[] = ['cannot-keep-up', 'worse-with-more', 'idle-consumers'];

export function summarize({ skew, distinct }: CandidateFacts, findings: readonly Finding[]): string {
  if (distinct === 0) return 'never set';
  const flaws = findings.filter(({ kind }) => !ABOUT_THE_COUNT.includes(kind));
  const isEven =
    skew.level === 'even' &&
    !flaws.some(({ kind, measure }) => measure || kind === 'moving-hotspot' || kind === 'uneven-placement');
  const titles = flaws.map(findingTitle);
  const words = isEven && flaws[0]?.kind !== 'splits-order' ? ['even', ...titles] : titles;
  return words.length > 0 ? words.join(', ') : 'too few records to judge';
}
