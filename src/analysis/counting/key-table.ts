import { digestRows, hashOfDigest, isSameLongKey, LONG_KEY, lengthOfKey } from '../../traffic/key-digest.js';
import { type Column, type Digests, NULL_CELL } from '../../traffic/record-batch.js';
import { PADDING, viewOf } from '../../traffic/table.js';
import { KeyIndex } from './key-index.js';
import type { KeyCounts } from './types.js';

// An entry is half a cache line: the key's digest, its records, a spare word, and its bytes as a double.
// Entries lie in order of first appearance, so hot keys share their cache lines.
// Key `id` has entry `id + 1`. Entry 0 has the digest of a null key, and takes those rows without a branch.
const ENTRY_WORDS = 8;
const LENGTH = 1;
/** Of a long key: where it starts in the arena. */
const START = 2;
const LAST = 3;
const RECORDS = 4;
const SPARE = 5;
/** In doubles. */
const BYTES = 3;

/** Up to so many keys a table stays in the cache: it needs no prefetching. */
const CACHED_KEYS = 2 ** 10;
/** So many rows' entries are fetched together, and are still at hand when their turn comes. */
const RUN_ROWS = 512;
const FIRST_ENTRIES = 2 ** 12;

/** Pages that are never touched cost no memory, so a large step is cheaper than many copies. */
const roomAbove = (length: number, longestStep: number): number => Math.min(32 * length, length + longestStep);

function digestsOf(view: DataView, column: Column, rows: number): Digests {
  const digests = { words: new Int32Array(4 * rows), hashes: new Int32Array(rows) };
  digestRows(view, column, rows, digests);
  return digests;
}

export function grown<T extends Uint8Array | Int32Array | Float64Array>(array: T, length: number): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array);
  return larger;
}

/** Large allocations start 16 bytes into a page. Leaving out 16 more keeps each entry within one cache line. */
const newEntries = (count: number): Int32Array => new Int32Array(4 + ENTRY_WORDS * count).subarray(4);
const asDoubles = (entries: Int32Array): Float64Array =>
  new Float64Array(entries.buffer, entries.byteOffset, entries.length / 2);

const hasDigest = (entries: Int32Array, at: number, words: Int32Array, from: number): boolean =>
  ((entries[at] ^ words[from]) |
    (entries[at | 1] ^ words[from | 1]) |
    (entries[at | 2] ^ words[from | 2]) |
    (entries[at | 3] ^ words[from | 3])) ===
  0;

/**
 * Numbers distinct keys by their exact bytes, and sums their records. Everything is in typed arrays.
 * Rows go through short loops a run at a time, because reads that do not depend on one another wait for memory together.
 */
export class KeyTable {
  count = 0;
  arena = new Uint8Array(2 ** 14);
  offsets = new Int32Array(FIRST_ENTRIES);
  /** While set, a new key gets -1 like a null one. */
  isClosed = false;
  turnedAway = 0;
  /** By row, for the batch last added. */
  ids = new Int32Array(0);
  hashes: Int32Array = new Int32Array(0);
  /** What was prefetched, which keeps the compiler from leaving those reads out. */
  prefetched = 0;
  #words: Int32Array = new Int32Array(0);
  #arenaView = viewOf(this.arena);
  #entries = newEntries(FIRST_ENTRIES);
  #doubles = asDoubles(this.#entries);
  #hasLongKeys = false;
  readonly #index = new KeyIndex();
  /** The rows of a run whose guess was wrong. */
  readonly #missed = new Int32Array(RUN_ROWS);

  get arenaBytes(): number {
    return this.offsets[this.count];
  }

  /** Counts a batch's keys, and gives each row's key id. */
  add(view: DataView, column: Column, sizes: Float64Array, rows: number): Int32Array {
    if (this.ids.length < rows) this.ids = new Int32Array(2 * rows);
    const { words, hashes } = column.digests ?? digestsOf(view, column, rows);
    this.#words = words;
    this.hashes = hashes;
    for (let from = 0; from < rows; from += RUN_ROWS) {
      const to = Math.min(rows, from + RUN_ROWS);
      this.#makeRoom(this.count + RUN_ROWS);
      const isCached = this.count <= CACHED_KEYS;
      if (!isCached) this.prefetched |= this.#index.prefetch(hashes, from, to);
      this.#index.guess(hashes, from, to, this.ids);
      if (!isCached) this.#prefetchEntries(from, to);
      if (!isCached && this.#hasLongKeys) this.#prefetchLongKeys(from, to);
      if (this.#hasLongKeys) this.#checkLongKeys(view, column.starts, from, to);
      const misses = this.#countGuessed(sizes, from, to);
      if (misses > 0) this.#countMissed(view, column, sizes, misses);
    }
    return this.ids;
  }

  /** The sums by id. The keys themselves are shared with the table, not copied. */
  counts(): KeyCounts {
    const { count, arena, offsets } = this;
    const entries = this.#entries;
    const doubles = this.#doubles;
    const records = new Float64Array(count);
    const bytes = new Float64Array(count);
    for (let id = 0, at = ENTRY_WORDS; id < count; id++, at += ENTRY_WORDS) {
      records[id] = entries[at + RECORDS] >>> 0;
      bytes[id] = doubles[(at >> 1) + BYTES];
    }
    return { count, arena, offsets, records, bytes };
  }

  forEachHash(visit: (hash: number, id: number) => void): void {
    for (let id = 0; id < this.count; id++) visit(this.#hashOf(id), id);
  }

  /** Keeps only the marked keys, and gives each old id's new one, or -1. */
  retain(isKept: Uint8Array): Int32Array {
    const { arena, offsets, count } = this;
    const entries = this.#entries;
    const newIds = new Int32Array(count).fill(NULL_CELL);
    let kept = 0;
    for (let id = 0, start = 0, free = 0; id < count; id++) {
      const end = offsets[id + 1];
      if (isKept[id]) {
        newIds[id] = kept++;
        for (let word = 0; word < ENTRY_WORDS; word++) {
          entries[ENTRY_WORDS * kept + word] = entries[ENTRY_WORDS * (id + 1) + word];
        }
        if (entries[ENTRY_WORDS * kept + LAST] === LONG_KEY) entries[ENTRY_WORDS * kept + START] = free;
        for (let at = start; at < end; at++) arena[free++] = arena[at];
        offsets[kept] = free;
      }
      start = end;
    }
    this.count = kept;
    this.#reindex(kept);
    return newIds;
  }

  /** The processor goes on past a write that waits for memory, so it has three times as many under way as reads. */
  #prefetchEntries(from: number, to: number): void {
    const { ids } = this;
    const entries = this.#entries;
    for (let row = from; row < to; row++) entries[((ids[row] + 1) << 3) | SPARE] = 0;
  }

  #prefetchLongKeys(from: number, to: number): void {
    const { ids, arena } = this;
    const entries = this.#entries;
    let sum = 0;
    for (let row = from; row < to; row++) {
      const at = (ids[row] + 1) << 3;
      sum |= arena[entries[at | START] & (entries[at | LAST] >> 31)];
    }
    this.prefetched |= sum;
  }

  /** A long key's digest is only a hash, so a guess stands only if the bytes agree too. */
  #checkLongKeys(view: DataView, starts: Int32Array, from: number, to: number): void {
    const { ids } = this;
    const words = this.#words;
    for (let row = from; row < to; row++) {
      if (words[(row << 2) | LAST] === LONG_KEY && !this.#isKeyOf(ids[row], row, view, starts[row])) {
        ids[row] = NULL_CELL;
      }
    }
  }

  /** Gives the number of rows that it left in `#missed`. */
  #countGuessed(sizes: Float64Array, from: number, to: number): number {
    const { ids } = this;
    const entries = this.#entries;
    const doubles = this.#doubles;
    const words = this.#words;
    const missed = this.#missed;
    let misses = 0;
    for (let row = from; row < to; row++) {
      const at = (ids[row] + 1) << 3;
      // Written for every row, so that the first miss after a long quiet finds the code compiled for it.
      missed[misses] = row;
      const next = (misses + 1) | 0;
      if (hasDigest(entries, at, words, row << 2)) {
        entries[at | RECORDS] = (entries[at | RECORDS] + 1) | 0;
        doubles[(at >> 1) | BYTES] += sizes[row];
      } else misses = next;
    }
    return misses;
  }

  #countMissed(view: DataView, { starts }: Column, sizes: Float64Array, misses: number): void {
    const { ids, hashes } = this;
    const index = this.#index;
    const entries = this.#entries;
    const doubles = this.#doubles;
    for (let miss = 0; miss < misses; miss++) {
      const row = this.#missed[miss];
      const start = starts[row];
      ids[row] = NULL_CELL;
      if (this.#words[(row << 2) | LAST] === 0) continue;
      const hash = hashes[row];
      let slot = index.seek(hash, index.homeOf(hash));
      let id = index.idAt(slot);
      while (id >= 0 && !this.#isKeyOf(id, row, view, start)) {
        slot = index.seek(hash, slot + 1);
        id = index.idAt(slot);
      }
      if (id < 0 && this.isClosed) {
        this.turnedAway++;
        continue;
      }
      if (id < 0) {
        id = this.#append(row, view, start);
        index.set(slot, hash, id);
      }
      ids[row] = id;
      const at = (id + 1) << 3;
      entries[at | RECORDS] = (entries[at | RECORDS] + 1) | 0;
      doubles[(at >> 1) | BYTES] += sizes[row];
    }
  }

  /** A long key's digest takes on the entry's start, so that the two can be compared whole. */
  #isKeyOf(id: number, row: number, view: DataView, start: number): boolean {
    const entries = this.#entries;
    const words = this.#words;
    const at = (id + 1) << 3;
    const from = row << 2;
    if (words[from | LAST] !== LONG_KEY) return hasDigest(entries, at, words, from);
    words[from | START] = entries[at | START];
    return (
      hasDigest(entries, at, words, from) &&
      isSameLongKey(this.#arenaView, entries[at | START], view, start, entries[at | LENGTH])
    );
  }

  #append(row: number, view: DataView, start: number): number {
    const entries = this.#entries;
    const words = this.#words;
    const length = lengthOfKey(words[(row << 2) | LENGTH], words[(row << 2) | LAST]);
    const id = this.count++;
    const free = this.offsets[id];
    if (free + length + PADDING > this.arena.length) this.#growArena(free + length + PADDING);
    const arena = this.#arenaView;
    const at = (id + 1) << 3;
    // A short key's digest starts with its bytes, which spares a read of text that another core has in its cache.
    for (let word = 0; word <= LAST; word++) {
      const value = words[(row << 2) | word];
      entries[at | word] = value;
      arena.setInt32(free + 4 * word, value, true);
    }
    if (entries[at | LAST] === LONG_KEY) {
      this.#hasLongKeys = true;
      entries[at | START] = free;
      for (let byte = 0; byte < length; byte += 4) arena.setInt32(free + byte, view.getInt32(start + byte, true), true);
    }
    entries[at | RECORDS] = 0;
    this.#doubles[(at >> 1) | BYTES] = 0;
    this.offsets[id + 1] = free + length;
    return id;
  }

  #growArena(bytes: number): void {
    this.arena = grown(this.arena, roomAbove(bytes, 2 ** 27));
    this.#arenaView = viewOf(this.arena);
  }

  #makeRoom(keys: number): void {
    if (keys > this.#index.room) this.#reindex(keys);
    if (keys < this.offsets.length) return;
    this.offsets = grown(this.offsets, roomAbove(this.offsets.length, 2 ** 22));
    const entries = newEntries(this.offsets.length);
    entries.set(this.#entries);
    this.#entries = entries;
    this.#doubles = asDoubles(entries);
  }

  #reindex(room: number): void {
    const index = this.#index;
    index.clear(room);
    for (let id = 0; id < this.count; id++) index.add(this.#hashOf(id), id);
  }

  #hashOf(id: number): number {
    const entries = this.#entries;
    const at = (id + 1) << 3;
    return hashOfDigest(entries[at], entries[at | 1], entries[at | 2], entries[at | 3]);
  }
}
