import { type Column, NULL_CELL } from '../../traffic/record-batch.js';
import { PADDING, viewOf } from '../../traffic/table.js';
import type { KeyCounts } from './types.js';

const FIRST_KEYS = 1024;
/** Pages that are never touched cost no memory, so a large step is cheaper than many copies. */
const GROWTH = 4;
/** By how many bytes of a word belong to the key. */
const TAIL_MASKS = Int32Array.of(0, 0xff, 0xffff, 0xffffff, -1);

function mix(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

/** It reads whole words, so up to four bytes after the key must exist. */
export function hashKey(view: DataView, start: number, end: number): number {
  let hash = Math.imul(end - start, 0x27d4eb2f);
  let at = start;
  for (; at + 4 < end; at = (at + 4) | 0) hash = mix(hash, view.getInt32(at, true));
  hash = Math.imul(mix(hash, view.getInt32(at, true) & TAIL_MASKS[end - at]), 0x85ebca6b);
  return hash ^ (hash >>> 13);
}

function isSame(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  let at = 0;
  for (; at + 4 < length; at = (at + 4) | 0) {
    if (a.getInt32((aStart + at) | 0, true) !== b.getInt32((bStart + at) | 0, true)) return false;
  }
  return ((a.getInt32((aStart + at) | 0, true) ^ b.getInt32((bStart + at) | 0, true)) & TAIL_MASKS[length - at]) === 0;
}

export function grown<T extends Uint8Array | Int32Array | Float64Array>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array);
  return larger;
}

/** Numbers distinct keys by their exact bytes, and sums their records. Everything is in typed arrays. */
export class KeyTable implements KeyCounts {
  count = 0;
  arena = new Uint8Array(16 * FIRST_KEYS);
  offsets = new Int32Array(FIRST_KEYS + 1);
  records = new Float64Array(FIRST_KEYS);
  bytes = new Float64Array(FIRST_KEYS);
  /** While set, a new key gets -1 like a null one. */
  isClosed = false;
  turnedAway = 0;
  /** By row, for the batch last identified. */
  ids = new Int32Array(0);
  hashes = new Int32Array(0);
  #arenaView = viewOf(this.arena);
  /** Open addressing: pairs of a hash and its key's id plus one. */
  #slots = new Int32Array(4 * FIRST_KEYS);

  get arenaBytes(): number {
    return this.offsets[this.count];
  }

  hashOf(id: number): number {
    return hashKey(this.#arenaView, this.offsets[id], this.offsets[id + 1]);
  }

  /** Sets `ids`, adding the keys that are new. Each step is a loop of its own, so that its cache misses overlap. */
  identify(view: DataView, column: Column, rows: number): Int32Array {
    if (this.ids.length < rows) [this.ids, this.hashes] = [new Int32Array(2 * rows), new Int32Array(2 * rows)];
    while (2 * this.count + rows > this.#slots.length / 2) this.#growSlots();
    this.#hashRows(view, column, rows);
    this.#guessRows(rows);
    this.#confirmRows(view, column, rows);
    return this.ids;
  }

  /** Adds the batch last identified to its keys' sums. */
  addRows(sizes: Float64Array, rows: number): void {
    const { ids, records, bytes } = this;
    for (let row = 0; row < rows; row++) {
      const id = ids[row];
      if (id < 0) continue;
      records[id]++;
      bytes[id] += sizes[row];
    }
  }

  /** Keeps only the marked keys, and gives each old id's new one, or -1. */
  retain(isKept: Uint8Array): Int32Array {
    const { arena, offsets, records, bytes, count } = this;
    const newIds = new Int32Array(count).fill(NULL_CELL);
    let kept = 0;
    let free = 0;
    this.#slots.fill(0);
    for (let id = 0, start = 0; id < count; id++) {
      const end = offsets[id + 1];
      if (isKept[id]) {
        for (let at = start; at < end; at++) arena[free++] = arena[at];
        offsets[kept + 1] = free;
        records[kept] = records[id];
        bytes[kept] = bytes[id];
        place(this.#slots, this.hashOf(kept), kept + 1);
        newIds[id] = kept++;
      }
      start = end;
    }
    records.fill(0, kept, count);
    bytes.fill(0, kept, count);
    this.count = kept;
    return newIds;
  }

  /** The keys without the index, whose memory can then be freed. */
  counts(): KeyCounts {
    const { count, arena, offsets, records, bytes } = this;
    return { count, arena, offsets, records, bytes };
  }

  #hashRows(view: DataView, { starts, ends }: Column, rows: number): void {
    const { hashes } = this;
    for (let row = 0; row < rows; row++) hashes[row] = starts[row] < 0 ? 0 : hashKey(view, starts[row], ends[row]);
  }

  /** Takes the id in each row's first slot, without a branch: -1 unless the hashes agree. */
  #guessRows(rows: number): void {
    const { ids, hashes } = this;
    const slots = this.#slots;
    const mask = slots.length - 2;
    for (let row = 0; row < rows; row++) {
      const slot = (hashes[row] << 1) & mask;
      const difference = slots[slot] ^ hashes[row];
      ids[row] = (slots[slot + 1] - 1) | ((difference | -difference) >> 31);
    }
  }

  #confirmRows(view: DataView, { starts, ends }: Column, rows: number): void {
    const { ids, hashes } = this;
    for (let row = 0; row < rows; row++) {
      const start = starts[row];
      if (start < 0) ids[row] = NULL_CELL;
      else if (ids[row] < 0 || !this.#isKey(ids[row], view, start, ends[row] - start)) {
        ids[row] = this.#findOrAdd(view, start, ends[row] - start, hashes[row]);
      }
    }
  }

  #isKey(id: number, view: DataView, start: number, length: number): boolean {
    const from = this.offsets[id];
    return this.offsets[id + 1] - from === length && isSame(this.#arenaView, from, view, start, length);
  }

  #findOrAdd(view: DataView, start: number, length: number, hash: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] === hash && this.#isKey(slots[slot + 1] - 1, view, start, length)) return slots[slot + 1] - 1;
    }
    if (this.isClosed) {
      this.turnedAway++;
      return NULL_CELL;
    }
    const id = this.count;
    const free = this.offsets[id];
    if (id === this.records.length || free + length + PADDING > this.arena.length) this.#growKeys(length);
    const arena = this.#arenaView;
    for (let at = 0; at < length; at += 4) arena.setInt32(free + at, view.getInt32(start + at, true), true);
    this.offsets[id + 1] = free + length;
    slots[slot] = hash;
    slots[slot + 1] = ++this.count;
    return id;
  }

  #growKeys(length: number): void {
    if (this.count === this.records.length) {
      this.offsets = grown(this.offsets, GROWTH * this.count + 1);
      this.records = grown(this.records, GROWTH * this.count);
      this.bytes = grown(this.bytes, GROWTH * this.count);
    }
    const needed = this.arenaBytes + length + PADDING;
    if (needed <= this.arena.length) return;
    this.arena = grown(this.arena, Math.min(GROWTH * needed, needed + 2 ** 28));
    this.#arenaView = viewOf(this.arena);
  }

  #growSlots(): void {
    const old = this.#slots;
    const slots = new Int32Array(2 * old.length);
    for (let slot = 0; slot < old.length; slot += 2) if (old[slot + 1] !== 0) place(slots, old[slot], old[slot + 1]);
    this.#slots = slots;
  }
}

function place(slots: Int32Array, hash: number, entry: number): void {
  const mask = slots.length - 2;
  let slot = (hash << 1) & mask;
  while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
  slots[slot] = hash;
  slots[slot + 1] = entry;
}
