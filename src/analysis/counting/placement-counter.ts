import type { Column, RecordBatch } from '../../traffic/record-batch.js';
import { PADDING, viewOf } from '../../traffic/table.js';
import { KeyTable } from './key-table.js';
import { MAX_KEY_BYTES, MAX_KEYS } from './limits.js';
import { keyAt, type ObservedTopic } from './types.js';

/** A key is held behind its partition, which makes the pair one key. */
const PARTITION_BYTES = 4;

class TopicCounter {
  readonly #pairs = new KeyTable();
  readonly #records: number[] = [];
  readonly #bytes: number[] = [];
  total = 0;

  /** Counts the batch's `rows`. */
  add({ bytes, sizes, partitions }: RecordBatch, keys: Column | undefined, rows: readonly number[]): void {
    const keyed: number[] = [];
    let room = PADDING;
    for (const row of rows) {
      const partition = (partitions as Float64Array)[row];
      while (this.#records.length <= partition) {
        this.#records.push(0);
        this.#bytes.push(0);
      }
      this.#records[partition]++;
      this.#bytes[partition] += sizes[row];
      if (!keys || keys.starts[row] < 0) continue;
      keyed.push(row);
      room += PARTITION_BYTES + keys.ends[row] - keys.starts[row];
    }
    this.total += rows.length;
    if (!keys) return;

    const joined = new Uint8Array(room);
    const view = viewOf(joined);
    const bounds = new Int32Array(keyed.length + 1);
    const pairSizes = new Float64Array(keyed.length);
    for (let index = 0, free = 0; index < keyed.length; index++) {
      const row = keyed[index];
      view.setInt32(free, (partitions as Float64Array)[row], true);
      free += PARTITION_BYTES;
      for (let at = keys.starts[row]; at < keys.ends[row]; at++) joined[free++] = bytes[at];
      bounds[index + 1] = free;
      pairSizes[index] = sizes[row];
    }
    const pairs = this.#pairs;
    pairs.isClosed = pairs.count >= MAX_KEYS || pairs.arenaBytes >= MAX_KEY_BYTES;
    pairs.add(view, { starts: bounds, ends: bounds.subarray(1) }, pairSizes, keyed.length);
  }

  /** Takes the partitions out of the keys again, in place. */
  result(topic: string): ObservedTopic {
    const pairs = this.#pairs.finalCounts();
    const { count, arena, offsets } = pairs;
    const view = viewOf(arena);
    const partitions = new Int32Array(count);
    for (let id = 0, start = 0, free = 0; id < count; id++) {
      const end = offsets[id + 1];
      partitions[id] = view.getInt32(start, true);
      for (let at = start + PARTITION_BYTES; at < end; at++) arena[free++] = arena[at];
      offsets[id + 1] = free;
      start = end;
    }
    const complete = this.#pairs.turnedAway === 0;
    return { topic, records: this.#records, bytes: this.#bytes, placements: { ...pairs, partitions }, complete };
  }
}

/** Counts where a dump's records really lie. */
export class PlacementCounter {
  readonly #names = new KeyTable();
  /** By the id of the topic's name, and -1 for records that name none. */
  readonly #topics = new Map<number, TopicCounter>();

  add(batch: RecordBatch, view: DataView, keys: Column | undefined): void {
    const { count, partitions, topics } = batch;
    const ids = topics && this.#names.add(view, topics, batch.sizes, count);
    const rowsByTopic = new Map<number, number[]>();
    for (let row = 0; row < count && partitions; row++) {
      if (Number.isNaN(partitions[row])) continue;
      const id = ids ? ids[row] : -1;
      rowsByTopic.get(id)?.push(row) ?? rowsByTopic.set(id, [row]);
    }
    for (const [id, rows] of rowsByTopic) {
      if (!this.#topics.has(id)) this.#topics.set(id, new TopicCounter());
      this.#topics.get(id)?.add(batch, keys, rows);
    }
  }

  result(): ObservedTopic[] {
    return [...this.#topics]
      .sort(([, a], [, b]) => b.total - a.total)
      .map(([id, topic]) => topic.result(id < 0 ? '' : Buffer.from(keyAt(this.#names, id)).toString()));
  }
}
