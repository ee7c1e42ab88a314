import type { KeySpread } from './key-spread.js';
import { indexOfLargest, largestShare } from './numbers.js';
import type { Measure, Skew, SkewCause } from './types.js';

/** Load is skewed when the busiest partition has this many times its fair share. */
export const SKEW_RATIO = 1.5;
/** A hot key outweighs the average of the other keys at least this many times. */
const HOT_KEY_RATIO = 4;
/** Fewer records than this never prove that load is even. */
const MIN_RECORDS_TO_JUDGE = 30;

/** A share that the busiest partition rarely passes when `records` records fall on the partitions at random. */
function busiestShareByChance(records: number, partitions: number): number {
  const mean = records / partitions;
  const rarity = Math.log(partitions * 100);
  return (mean + Math.sqrt(2 * mean * rarity) + rarity / 3) / records;
}

export function levelOfSkew(busiestShare: number, records: number, partitions: number): Skew['level'] {
  if (busiestShare < SKEW_RATIO / partitions) return records < MIN_RECORDS_TO_JUDGE ? 'unknown' : 'even';
  return busiestShare > busiestShareByChance(records, partitions) ? 'skewed' : 'unknown';
}

function causeOf(spread: KeySpread, partitions: number, busiestShare: number, measure: Measure): SkewCause {
  const { distinct } = spread.counts;
  const topShare = spread.share(spread.heaviest(1, measure)[0], measure);
  const standsOut = distinct > 1 && topShare >= (HOT_KEY_RATIO * (1 - topShare)) / (distinct - 1);
  if (standsOut && topShare >= busiestShare / 2) return 'hot-key';
  return distinct < 2 * partitions ? 'too-few-keys' : 'collisions';
}

export function judgeSkew(spread: KeySpread, loads: Float64Array, measure: Measure): Skew {
  const partitions = loads.length;
  const busiestShare = largestShare(loads);
  const facts = {
    busiestPartition: indexOfLargest(loads),
    busiestShare,
    emptyPartitions: loads.filter((load) => load === 0).length,
  };
  const level = levelOfSkew(busiestShare, spread.total.records, partitions);
  return {
    level,
    cause: level === 'skewed' ? causeOf(spread, partitions, busiestShare, measure) : undefined,
    ...facts,
  };
}
