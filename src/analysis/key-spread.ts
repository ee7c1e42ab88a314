import { shareOfKeysMoved } from '../partitioning/partition-for.js';
import type { Scheme } from '../partitioning/schemes.js';
import { type CandidateCounts, heavyAbove, keyAt, totalsOf } from './counting/types.js';
import { type EvictedLoads, HashedKeys, Loads } from './hashed-keys.js';
import { indexesFrom, largestIndexes, pick, shareOf, sum, sumOfSquares } from './numbers.js';
import type { Measure, Resize } from './types.js';

/** A sweep places this many of the heaviest keys one by one. The rest are so many and so light that they lie nearly flat. */
const MAX_SWEPT_KEYS = 2 ** 16;

/** How one candidate's keys spread over any number of partitions. */
export class KeySpread {
  readonly hashed: HashedKeys;
  /** Totals over keyed records. */
  readonly total: Readonly<Record<Measure, number>>;
  readonly #swept: Int32Array;
  readonly #sweptRecords: Float64Array;
  /** The swept keys that have a fixed partition, side by side so that a count is tried without a cache miss. */
  readonly #placed: { readonly hashes: Int32Array; readonly records: Float64Array };
  readonly #flatRecords: number;
  readonly #flatSquares: number;
  readonly #evicted: EvictedLoads | undefined;

  constructor(
    readonly counts: CandidateCounts,
    scheme: Scheme,
    evicted?: EvictedLoads,
  ) {
    const { keys, sketch } = counts;
    this.hashed = new HashedKeys(keys, scheme);
    const held = totalsOf(keys);
    this.total = {
      records: held.records + (sketch?.evictedRecords ?? 0),
      bytes: held.bytes + (sketch?.evictedBytes ?? 0),
    };
    const lightest = keys.count > MAX_SWEPT_KEYS ? heavyAbove(keys, MAX_SWEPT_KEYS - 1) : 0;
    this.#swept = indexesFrom(keys.records, keys.count, MAX_SWEPT_KEYS, lightest);
    this.#sweptRecords = pick(keys.records, this.#swept);
    this.#placed = this.hashed.placedAmong(this.#swept);
    this.#flatRecords = this.total.records - sum(this.#sweptRecords);
    this.#flatSquares = held.squares - sumOfSquares(this.#sweptRecords);
    this.#evicted = evicted?.scheme === scheme ? evicted : undefined;
  }

  key(id: number): Uint8Array {
    return keyAt(this.counts.keys, id);
  }

  share(id: number, measure: Measure = 'records'): number {
    return shareOf(this.counts.keys[measure][id], this.total[measure]);
  }

  /** Key ids, the heaviest first. */
  heaviest(limit: number, measure: Measure = 'records'): number[] {
    const weights = this.counts.keys[measure];
    const ids =
      measure === 'records' && limit <= MAX_SWEPT_KEYS
        ? this.#heaviestSwept(limit)
        : largestIndexes(weights, this.counts.keys.count, limit);
    return [...ids].sort((a, b) => weights[b] - weights[a] || a - b);
  }

  #heaviestSwept(limit: number): Int32Array {
    return largestIndexes(this.#sweptRecords, this.#swept.length, limit).map((i) => this.#swept[i]);
  }

  /** Whether `loads` places every record, or lays the keys that a sketch let go of flat. */
  isExactAt(partitions: number): boolean {
    return !this.counts.sketch || this.#evicted?.loads.count === partitions;
  }

  loads(partitions: number): Loads {
    const loads = this.hashed.addTo(new Loads(partitions));
    const { sketch } = this.counts;
    if (!sketch) return loads;
    const placed = this.isExactAt(partitions) ? this.#evicted?.loads : undefined;
    for (let partition = 0; partition < partitions; partition++) {
      loads.records[partition] += placed ? placed.records[partition] : sketch.evictedRecords / partitions;
      loads.bytes[partition] += placed ? placed.bytes[partition] : sketch.evictedBytes / partitions;
    }
    return loads;
  }

  /** Records by partition, in time that does not grow with the number of keys. Exact up to MAX_SWEPT_KEYS keys. */
  sweptRecords(partitions: number): Float64Array {
    const loads = new Float64Array(partitions).fill(this.#flatRecords / partitions);
    const { hashes, records } = this.#placed;
    const { reduce } = this.hashed.scheme;
    for (let i = 0; i < hashes.length; i++) loads[reduce(hashes[i], partitions)] += records[i];
    return loads;
  }

  /** About how far above the mean chance takes the busiest partition, with the keys that `sweptRecords` lays flat. */
  flatSwing(partitions: number): number {
    return Math.sqrt((1.5 * Math.log(partitions) * Math.max(0, this.#flatSquares)) / partitions);
  }

  resize(from: number, to: number): Resize {
    const held = this.hashed.moves(from, to);
    const { sketch, distinct } = this.counts;
    if (!sketch) return held;
    const moving = shareOfKeysMoved(from, to);
    const placed = this.#evicted?.resizeTo === to && this.isExactAt(from) ? this.#evicted.recordsMoved : undefined;
    return {
      to,
      keysMoved: Math.round(distinct * moving),
      recordsMoved: held.recordsMoved + (placed ?? Math.round(sketch.evictedRecords * moving)),
    };
  }
}
