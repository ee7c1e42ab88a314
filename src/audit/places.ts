import { grown, KeyTable } from '../analysis/counting/key-table.js';
import { MAX_KEY_BYTES, MAX_KEYS } from '../analysis/counting/limits.js';
import { keyAt } from '../analysis/counting/types.js';
import type { Placements } from '../analysis/writers.js';
import { type Column, NULL_CELL, type RecordBatch } from '../traffic/record-batch.js';
import { viewOf } from '../traffic/table.js';
import { type Sighting, sighting } from './types.js';

/** A place is identified by three words: its key's id, its topic's id and its partition. */
const WORDS = 3;
const PLACE_BYTES = 4 * WORDS;

/** A place's span: the offset and time of its first record, then of its last, and how many it has. */
const [FIRST_OFFSET, FIRST_MS, LAST_OFFSET, LAST_MS, RECORDS, SPAN] = [0, 1, 2, 3, 4, 5];

/** A place is one key in one partition of one topic. This numbers them, and keeps each one's first and last record. */
export class Places {
  readonly #keys = new KeyTable();
  readonly #places = new KeyTable();
  #words = new Int32Array(0);
  #spans = new Float64Array(0);

  /** Records that came after the tables were full, with a key or a place that was new. */
  get turnedAway(): number {
    return this.#keys.turnedAway + this.#places.turnedAway;
  }

  /** Gives each row's place, or -1 for a row without a key or a partition. Valid until the next call. */
  add(batch: RecordBatch, column: Column, topicIds: Int32Array | undefined): Int32Array {
    const { count, partitions, offsets, timesMs } = batch;
    const isFull = this.#places.count >= MAX_KEYS || this.#keys.arenaBytes >= MAX_KEY_BYTES;
    this.#keys.isClosed = this.#places.isClosed = isFull;
    const keyIds = this.#keys.add(viewOf(batch.bytes), column, batch.sizes, count);
    const words = new Int32Array(WORDS * (count + 1));
    const cells = { starts: new Int32Array(count), ends: new Int32Array(count) };
    for (let row = 0; row < count; row++) {
      const partition = partitions ? partitions[row] : Number.NaN;
      cells.starts[row] = keyIds[row] >= 0 && partition >= 0 ? row * PLACE_BYTES : NULL_CELL;
      cells.ends[row] = (row + 1) * PLACE_BYTES;
      words[WORDS * row] = keyIds[row];
      words[WORDS * row + 1] = topicIds ? topicIds[row] : NULL_CELL;
      words[WORDS * row + 2] = partition;
    }
    const ids = this.#places.add(new DataView(words.buffer), cells, batch.sizes, count);
    if (this.#words.buffer !== this.#places.arena.buffer) {
      this.#words = new Int32Array(this.#places.arena.buffer, 0, this.#places.arena.length >> 2);
    }
    if (this.#spans.length < SPAN * this.#places.count)
      this.#spans = grown(this.#spans, SPAN * this.#places.offsets.length);
    for (let row = 0; row < count; row++) {
      if (ids[row] >= 0) this.#note(ids[row], offsets ? offsets[row] : Number.NaN, timesMs ? timesMs[row] : Number.NaN);
    }
    return ids;
  }

  keyOf(place: number): Uint8Array {
    return keyAt(this.#keys, this.keyIdOf(place));
  }

  keyIdOf(place: number): number {
    return this.#words[WORDS * place];
  }

  partitionOf(place: number): number {
    return this.#words[WORDS * place + 2];
  }

  firstMs(place: number): number {
    return this.#spans[SPAN * place + FIRST_MS];
  }

  lastMs(place: number): number {
    return this.#spans[SPAN * place + LAST_MS];
  }

  /** A record of the place that was in use first, its last if it was then left, and the first record of the other. */
  handover(a: number, b: number, detail?: (place: number) => string): [Sighting, Sighting] {
    const [earlier, later] = this.firstMs(b) < this.firstMs(a) ? [b, a] : [a, b];
    const at = (place: number, offset: number, time: number): Sighting =>
      sighting(
        this.partitionOf(place),
        this.#spans[SPAN * place + offset],
        this.#spans[SPAN * place + time],
        detail?.(place),
      );
    const isOverlap = this.lastMs(earlier) > this.firstMs(later);
    const before = isOverlap ? at(earlier, FIRST_OFFSET, FIRST_MS) : at(earlier, LAST_OFFSET, LAST_MS);
    return [before, at(later, FIRST_OFFSET, FIRST_MS)];
  }

  /** Each topic's places, with those of one key next to each other. */
  byTopic(): Map<number, number[]> {
    const topics = new Map<number, number[]>();
    for (const place of groupBy(this.#places.count, this.#keys.count, (place) => this.keyIdOf(place)).members) {
      const topic = this.#words[WORDS * place + 1];
      topics.get(topic)?.push(place) ?? topics.set(topic, [place]);
    }
    return topics;
  }

  /** These places in the form in which partitioners are fitted to them. */
  placements(places: readonly number[]): Placements {
    const count = places.length;
    const offsets = new Int32Array(count + 1);
    const from = this.#keys.offsets;
    for (let index = 0; index < count; index++) {
      const key = this.keyIdOf(places[index]);
      offsets[index + 1] = offsets[index] + from[key + 1] - from[key];
    }
    const arena = new Uint8Array(offsets[count]);
    const partitions = new Int32Array(count);
    const records = new Float64Array(count);
    places.forEach((place, index) => {
      arena.set(this.keyOf(place), offsets[index]);
      partitions[index] = this.partitionOf(place);
      records[index] = this.#spans[SPAN * place + RECORDS];
    });
    return { count, arena, offsets, partitions, records, bytes: new Float64Array(0) };
  }

  /** Dumps come in any order, so offsets decide. Without them, the order of the input does. */
  #note(place: number, offset: number, timeMs: number): void {
    const spans = this.#spans;
    const at = SPAN * place;
    const isNew = spans[at + RECORDS]++ === 0;
    if (isNew || offset < spans[at + FIRST_OFFSET]) {
      spans[at + FIRST_OFFSET] = offset;
      spans[at + FIRST_MS] = timeMs;
    }
    if (isNew || !(offset < spans[at + LAST_OFFSET])) {
      spans[at + LAST_OFFSET] = offset;
      spans[at + LAST_MS] = timeMs;
    }
  }
}

/** Sorts 0 to `count - 1` by group, keeping their order. Group `g` is `members` from `starts[g]` to `starts[g + 1]`. */
export function groupBy(
  count: number,
  groups: number,
  groupOf: (member: number) => number,
): { members: Int32Array; starts: Int32Array } {
  const starts = new Int32Array(groups + 2);
  for (let member = 0; member < count; member++) starts[groupOf(member) + 2]++;
  for (let group = 2; group < starts.length; group++) starts[group] += starts[group - 1];
  const members = new Int32Array(count);
  for (let member = 0; member < count; member++) members[starts[groupOf(member) + 1]++] = member;
  return { members, starts };
}

/** The runs of one key in a topic's places, as the index of the first and the index after the last. */
export function* keyRuns(tracked: Places, places: readonly number[]): Generator<[start: number, end: number]> {
  for (let start = 0, end = 1; end <= places.length; end++) {
    if (end < places.length && tracked.keyIdOf(places[end]) === tracked.keyIdOf(places[start])) continue;
    yield [start, end];
    start = end;
  }
}
