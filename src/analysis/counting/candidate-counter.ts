import type { Column, RecordBatch } from '../../traffic/record-batch.js';
import { DistinctEstimate } from './distinct-estimate.js';
import { KeyTable } from './key-table.js';
import { MAX_KEY_BYTES } from './limits.js';
import { OrderCheck } from './order-check.js';
import { type CandidateCounts, heavyAbove, type KeyCounts, totalsOf } from './types.js';

/** Counts one candidate's keys: exactly up to `maxKeys`, and past that by letting go of the lightest. */
export class CandidateCounter {
  readonly table = new KeyTable();
  readonly #order = new OrderCheck();
  /** Present once keys have been let go. */
  #estimate: DistinctEstimate | undefined;
  readonly #sketch = { maxUndercount: 0, evictedRecords: 0, evictedBytes: 0 };
  #fullAt: { keys: number; bytes: number };

  constructor(
    readonly name: string,
    readonly maxKeys: number,
  ) {
    this.#fullAt = { keys: maxKeys, bytes: MAX_KEY_BYTES };
  }

  get isFull(): boolean {
    return this.table.count > this.#fullAt.keys || this.table.arenaBytes > this.#fullAt.bytes;
  }

  /** Gives each row's key id. */
  add({ count, sizes }: RecordBatch, view: DataView, column: Column, entities: KeyTable | undefined): Int32Array {
    const { table } = this;
    const ids = table.add(view, column, sizes, count);
    if (entities) this.#order.add(entities, ids, this.#estimate ? table.hashes : ids, count);
    return ids;
  }

  /** Keeps the heaviest keys and those of the sampled rows, whose ids it brings up to date. */
  evict(sampledIds: Int32Array, onEvicted: (evicted: KeyCounts) => void): void {
    const { table } = this;
    if (!this.#estimate) this.#order.switchToHashes(table);
    this.#estimateHeld();
    const keys = table.counts();
    const threshold = heavyAbove(keys, Math.min(this.maxKeys, table.count) / 4);
    const isKept = new Uint8Array(table.count);
    for (let id = 0; id < table.count; id++) if (keys.records[id] > threshold) isKept[id] = 1;
    for (const id of sampledIds) if (id >= 0) isKept[id] = 1;
    this.#report(keys, isKept, onEvicted);
    const newIds = table.retain(isKept);
    for (let row = 0; row < sampledIds.length; row++)
      if (sampledIds[row] >= 0) sampledIds[row] = newIds[sampledIds[row]];
    this.#fullAt = {
      keys: Math.max(this.maxKeys, table.count + this.maxKeys / 2),
      bytes: Math.max(MAX_KEY_BYTES, table.arenaBytes + MAX_KEY_BYTES / 2),
    };
  }

  /** Ends the counting. */
  result(totals: { records: number; bytes: number }, sampledKeyIds: Int32Array, entities?: KeyCounts): CandidateCounts {
    const sketch = this.#sketch.evictedRecords > 0 ? this.#sketch : undefined;
    const estimate = sketch ? this.#estimateHeld().value : 0;
    const keys = this.table.finalCounts();
    const held = totalsOf(keys);
    const missing = totals.records - this.#sketch.evictedRecords - held.records;
    const missingBytes = totals.bytes - this.#sketch.evictedBytes - held.bytes;
    const distinct = Math.min(totals.records - missing, Math.max(keys.count, estimate));
    const order = entities && this.#order.result(entities);
    return { name: this.name, distinct, missing, missingBytes, keys, sketch, order, sampledKeyIds };
  }

  #estimateHeld(): DistinctEstimate {
    const estimate = this.#estimate ?? new DistinctEstimate();
    this.table.forEachHash((hash) => estimate.add(hash));
    this.#estimate = estimate;
    return estimate;
  }

  /** Hands over the keys that go, some thousands at a time, so that no second table is ever held. */
  #report(keys: KeyCounts, isKept: Uint8Array, onEvicted: (evicted: KeyCounts) => void): void {
    const { arena, offsets, records, bytes, count } = keys;
    const sketch = this.#sketch;
    const slice = 2 ** 14;
    let heaviest = 0;
    for (let first = 0; first < count; first += slice) {
      const last = Math.min(count, first + slice);
      const lost = {
        count: 0,
        arena: new Uint8Array(offsets[last] - offsets[first]),
        offsets: new Int32Array(last - first + 1),
        records: new Float64Array(last - first),
        bytes: new Float64Array(last - first),
      };
      for (let id = first, free = 0; id < last; id++) {
        if (isKept[id]) continue;
        for (let at = offsets[id]; at < offsets[id + 1]; at++) lost.arena[free++] = arena[at];
        lost.records[lost.count] = records[id];
        lost.bytes[lost.count] = bytes[id];
        lost.offsets[++lost.count] = free;
        sketch.evictedRecords += records[id];
        sketch.evictedBytes += bytes[id];
        heaviest = Math.max(heaviest, records[id]);
      }
      if (lost.count > 0) onEvicted(lost);
    }
    sketch.maxUndercount += heaviest;
  }
}
