import type { Scheme } from '../partitioning/schemes.js';
import type { KeyCounts } from './counting/types.js';
import type { Resize } from './types.js';

/** Load by partition. Keys without a fixed partition are not in it. */
export class Loads {
  readonly bytes: Float64Array;

  constructor(
    readonly count: number,
    readonly records: Float64Array = new Float64Array(count),
  ) {
    this.bytes = new Float64Array(count);
  }
}

/** Keys hashed once, so that they can be placed at any partition count. */
export class HashedKeys {
  readonly hashes: Int32Array;
  /** 1 for a key that the scheme's clients place at random or refuse. */
  readonly #unplaced: Uint8Array;
  /** The records of those keys. */
  readonly unplacedRecords: number = 0;

  constructor(
    readonly keys: KeyCounts,
    readonly scheme: Scheme,
  ) {
    const { count, arena, offsets, records } = keys;
    this.hashes = new Int32Array(count);
    this.#unplaced = new Uint8Array(count);
    for (let id = 0; id < count; id++) {
      this.hashes[id] = scheme.hash(arena, offsets[id], offsets[id + 1]);
      if (scheme.places(arena, offsets[id], offsets[id + 1])) continue;
      this.#unplaced[id] = 1;
      this.unplacedRecords += records[id];
    }
  }

  /** Negative when the key has no fixed partition. */
  partitionOf(id: number, partitions: number): number {
    return this.unplacedRecords > 0 && this.#unplaced[id] ? -1 : this.scheme.reduce(this.hashes[id], partitions);
  }

  /** Those of the keys that have a fixed partition. */
  placedAmong(ids: Int32Array): { hashes: Int32Array; records: Float64Array } {
    const hashes = new Int32Array(ids.length);
    const records = new Float64Array(ids.length);
    let count = 0;
    for (let at = 0; at < ids.length; at++) {
      hashes[count] = this.hashes[ids[at]];
      records[count] = this.keys.records[ids[at]];
      if (this.partitionOf(ids[at], 1) === 0) count++;
    }
    return { hashes: hashes.subarray(0, count), records: records.subarray(0, count) };
  }

  addTo(loads: Loads): Loads {
    const { count, records, bytes } = this.keys;
    for (let id = 0; id < count; id++) {
      const partition = this.partitionOf(id, loads.count);
      if (partition < 0) continue;
      loads.records[partition] += records[id];
      loads.bytes[partition] += bytes[id];
    }
    return loads;
  }

  moves(from: number, to: number): Resize {
    let [keysMoved, recordsMoved] = [0, 0];
    for (let id = 0; id < this.keys.count; id++) {
      if (this.partitionOf(id, from) === this.partitionOf(id, to)) continue;
      keysMoved++;
      recordsMoved += this.keys.records[id];
    }
    return { to, keysMoved, recordsMoved };
  }
}

/** Places the keys that a sketch lets go of while the input is still being read, so that loads stay exact. */
export class EvictedLoads {
  readonly loads: Loads;
  recordsMoved = 0;

  constructor(
    readonly scheme: Scheme,
    partitions: number,
    readonly resizeTo: number | undefined,
  ) {
    this.loads = new Loads(partitions);
  }

  add(keys: KeyCounts): void {
    const hashed = new HashedKeys(keys, this.scheme);
    hashed.addTo(this.loads);
    if (this.resizeTo) this.recordsMoved += hashed.moves(this.loads.count, this.resizeTo).recordsMoved;
  }
}
