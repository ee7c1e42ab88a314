import type { Progress, TrafficInfo } from '../../traffic/types.js';
import type { Arrivals } from '../arrivals.js';

export interface CountOptions {
  /** Field expressions. Without them, `discoverCandidates` chooses. */
  readonly candidates?: readonly string[];
  readonly orderBy?: string;
  /** Defaults to the input's own `timeField`. */
  readonly time?: string;
  readonly limit?: number;
  readonly onProgress?: (progress: Progress) => void;
  /** Distinct keys held per candidate before it is sketched. */
  readonly maxKeys?: number;
  /** Defaults to MAX_SAMPLED_ROWS. */
  readonly maxSampledRows?: number;
  /** Sees each key that a sketched candidate lets go of, so that its load can still be placed exactly. */
  readonly onEvicted?: EvictionListener;
}

/** Over all calls, plus the keys that remain, each keyed record is reported once. A key may be reported many times. */
export type EvictionListener = (candidate: number, evicted: KeyCounts) => void;

/** Distinct keys, numbered from 0 in order of first appearance. Arrays may be longer than `count`. */
export interface KeyCounts {
  readonly count: number;
  /** Key `id` is `arena` from `offsets[id]` to `offsets[id + 1]`. */
  readonly arena: Uint8Array;
  readonly offsets: Int32Array;
  readonly records: Float64Array;
  /** The summed size of the key's records. */
  readonly bytes: Float64Array;
}

export function keyAt(keys: Pick<KeyCounts, 'arena' | 'offsets'>, id: number): Uint8Array {
  return keys.arena.subarray(keys.offsets[id], keys.offsets[id + 1]);
}

/** `squares` sums the square of each key's records. */
export function totalsOf(keys: KeyCounts): { records: number; bytes: number; squares: number } {
  let records = 0;
  let bytes = 0;
  let squares = 0;
  for (let id = 0; id < keys.count; id++) {
    records += keys.records[id];
    bytes += keys.bytes[id];
    squares += keys.records[id] * keys.records[id];
  }
  return { records, bytes, squares };
}

/** Keys with more records than this all count as equally heavy. */
const MAX_RANKED_RECORDS = 2 ** 16;

/** The count that a key must exceed to be among the heaviest, of which there are at most `room`. */
export function heavyAbove({ count, records }: KeyCounts, room: number): number {
  const keysWithCount = new Int32Array(MAX_RANKED_RECORDS + 1);
  for (let id = 0; id < count; id++) keysWithCount[Math.min(MAX_RANKED_RECORDS, records[id])]++;
  let threshold = 0;
  for (let heavier = count; heavier > room && threshold < MAX_RANKED_RECORDS - 1; )
    heavier -= keysWithCount[++threshold];
  return threshold;
}

/** Present once a candidate had too many keys to hold. `keys` then has the heavy keys, the sampled and the latest. */
export interface Sketch {
  /** No key lost more than this many records from its count in `keys`. */
  readonly maxUndercount: number;
  readonly evictedRecords: number;
  readonly evictedBytes: number;
}

export interface OrderCounts {
  /** Entities with two or more values of the candidate. */
  readonly splitEntities: number;
  /** Entities with several records and a null key among them. */
  readonly scatteredEntities: number;
  /** Entities that are split, scattered or both. The candidate keeps order when there are none. */
  readonly brokenEntities: number;
  /** The first of them. */
  readonly example?: Uint8Array;
}

export interface CandidateCounts {
  readonly name: string;
  /** Exact without a sketch, and within about 1% with one. */
  readonly distinct: number;
  readonly missing: number;
  readonly missingBytes: number;
  readonly keys: KeyCounts;
  readonly sketch?: Sketch;
  readonly order?: OrderCounts;
  /** For each sampled row, its key's id in `keys`, or -1 for a null key. */
  readonly sampledKeyIds: Int32Array;
}

/** A seeded, uniform sample in the input's order: every row, up to MAX_SAMPLED_ROWS. */
export interface RowSample {
  readonly count: number;
  /** NaN for a row without a time. */
  readonly timesMs: Float64Array;
  /** Where the input names partitions. -1 for a row without one. */
  readonly partitions?: Int32Array;
}

export interface ObservedTopic {
  /** Empty when the input names no topic. */
  readonly topic: string;
  /** Indexed by partition, with keyless records included. */
  readonly records: readonly number[];
  readonly bytes: readonly number[];
  /** Each distinct pair of own key and partition, so a key appears once for each partition that it was seen in. */
  readonly placements: KeyCounts & { readonly partitions: Int32Array };
  /** False when there were too many pairs, and only the earlier ones were followed. */
  readonly complete: boolean;
}

export interface EntityCounts {
  readonly name: string;
  /** Entities that were checked. */
  readonly entities: number;
  /** Records without an entity, which need no order. */
  readonly missing: number;
  /** False when there were too many entities, and only the earlier ones were followed. */
  readonly complete: boolean;
}

export interface TrafficCounts {
  readonly input: TrafficInfo;
  readonly records: number;
  readonly bytes: number;
  /** Absent when no record had a time. */
  readonly time?: {
    readonly field: string;
    readonly firstMs: number;
    readonly lastMs: number;
    readonly records: number;
  };
  readonly candidates: readonly CandidateCounts[];
  readonly orderBy?: EntityCounts;
  readonly arrivals: Arrivals;
  readonly sample: RowSample;
  /** Where the input names partitions: one per topic, the busiest first. */
  readonly observed?: readonly ObservedTopic[];
}
