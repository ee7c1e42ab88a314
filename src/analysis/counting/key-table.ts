import { digestRows, hashOfDigest, isSameLongKey, LONG_KEY, lengthOfKey } from '../../traffic/key-digest.js';
import { type Column, type Digests, NULL_CELL } from '../../traffic/record-batch.js';
import { PADDING, viewOf } from '../../traffic/table.js';
import { KeyIndex } from './key-index.js';
import { IN_RUN, loadRun, RUN_ROWS, runHashes, runIds, runMisses, runSizes, runWords } from './run.js';
import type { KeyCounts } from './types.js';
import { uncounted } from './uncounted.js';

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
const newEntries = (count: number): Int32Array => uncounted(Int32Array, 4 + ENTRY_WORDS * count).subarray(4);
const asDoubles = (entries: Int32Array): Float64Array =>
  new Float64Array(entries.buffer, entries.byteOffset, entries.length / 2);

/** The mask spares the compiler a check for overflow at each word. No table has so many keys. */
const entryOf = (id: number): number => ((id + 1) & 0x7ffffff) << 3;

const hasDigest = (entries: Int32Array, at: number, from: number): boolean =>
  entries[at] === runWords[from] &&
  entries[at + 1] === runWords[from + 1] &&
  entries[at + 2] === runWords[from + 2] &&
  entries[at + 3] === runWords[from + 3];

function tally(entries: Int32Array, doubles: Float64Array, at: number, row: number): void {
  entries[at + RECORDS] = (entries[at + RECORDS] + 1) | 0;
  doubles[(at >> 1) + BYTES] += runSizes[row];
}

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
  #arenaView = viewOf(this.arena);
  #entries = newEntries(FIRST_ENTRIES);
  #doubles = asDoubles(this.#entries);
  #hasLongKeys = false;
  readonly #index = new KeyIndex();

  get arenaBytes(): number {
    return this.offsets[this.count];
  }

  /** Counts a batch's keys, and gives each row's key id. */
  add(view: DataView, column: Column, sizes: Float64Array, rows: number): Int32Array {
    if (this.ids.length < rows + RUN_ROWS) this.ids = new Int32Array(2 * rows + RUN_ROWS);
    const digests = column.digests ?? digestsOf(view, column, rows);
    this.hashes = digests.hashes;
    for (let from = 0; from < rows; from += RUN_ROWS) {
      const length = Math.min(RUN_ROWS, rows - from);
      loadRun(digests, sizes, from, from + length);
      this.#makeRoom(this.count + RUN_ROWS);
      const isCached = this.count <= CACHED_KEYS;
      if (!isCached) this.prefetched |= this.#index.prefetch(length);
      this.#index.guess(length);
      if (!isCached) this.#prefetchEntries(length);
      if (!isCached && this.#hasLongKeys) this.#prefetchLongKeys(length);
      if (this.#hasLongKeys) this.#checkLongKeys(view, column.starts, from, length);
      const misses = this.#countGuessed(length);
      if (misses > 0) this.#countMissed(view, column.starts, from, misses);
      this.ids.set(runIds, from);
    }
    return this.ids;
  }

  /** The sums by id. The keys themselves are shared with the table, not copied. */
  counts(
    records: Float64Array = new Float64Array(this.count),
    bytes: Float64Array = new Float64Array(this.count),
  ): KeyCounts {
    const { count, arena, offsets } = this;
    const entries = this.#entries;
    const doubles = this.#doubles;
    for (let id = 0, at = ENTRY_WORDS; id < count; id++, at += ENTRY_WORDS) {
      records[id] = entries[at + RECORDS] >>> 0;
      bytes[id] = doubles[(at >> 1) + BYTES];
    }
    return { count, arena, offsets, records, bytes };
  }

  /** As `counts`, but written over the table, which is of no use afterwards. Each sum lands on an entry already read. */
  finalCounts(): KeyCounts {
    return this.counts(this.#doubles.subarray(0, this.count), this.#index.memory.subarray(0, this.count));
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
  #prefetchEntries(rows: number): void {
    const entries = this.#entries;
    for (let row = 0; row < rows; row++) entries[entryOf(runIds[row & IN_RUN]) + SPARE] = 0;
  }

  #prefetchLongKeys(rows: number): void {
    const { arena } = this;
    const entries = this.#entries;
    let sum = 0;
    for (let row = 0; row < rows; row++) {
      const at = entryOf(runIds[row & IN_RUN]);
      sum |= arena[entries[at + START] & (entries[at + LAST] >> 31)];
    }
    this.prefetched |= sum;
  }

  /** A long key's digest is only a hash, so a guess stands only if the bytes agree too. */
  #checkLongKeys(view: DataView, starts: Int32Array, first: number, rows: number): void {
    for (let row = 0; row < rows; row++) {
      if (runWords[4 * row + LAST] === LONG_KEY && !this.#isKeyOf(runIds[row], row, view, starts[first + row])) {
        runIds[row] = NULL_CELL;
      }
    }
  }

  /** Gives the number of rows that it left in `runMisses`. */
  #countGuessed(rows: number): number {
    const entries = this.#entries;
    const doubles = this.#doubles;
    let misses = 0;
    for (let next = 0; next < rows; next++) {
      const row = next & IN_RUN;
      const at = entryOf(runIds[row]);
      // Written for every row, so that the first miss after a long quiet finds the code compiled for it.
      runMisses[misses & IN_RUN] = row;
      const more = (misses + 1) | 0;
      if (hasDigest(entries, at, row << 2)) tally(entries, doubles, at, row);
      else misses = more;
    }
    return misses;
  }

  #countMissed(view: DataView, starts: Int32Array, first: number, misses: number): void {
    const index = this.#index;
    const entries = this.#entries;
    const doubles = this.#doubles;
    for (let miss = 0; miss < misses; miss++) {
      const row = runMisses[miss] & IN_RUN;
      runIds[row] = NULL_CELL;
      if (runWords[(row << 2) + LAST] === 0) continue;
      const start = starts[first + row];
      const hash = runHashes[row];
      let slot = index.homeOf(hash) - 1;
      let id: number;
      do {
        slot = index.seek(hash, slot + 1);
        id = index.idAt(slot);
      } while (id >= 0 && !this.#isKeyOf(id, row, view, start));
      if (id < 0 && this.isClosed) {
        this.turnedAway++;
        continue;
      }
      if (id < 0) {
        id = this.#append(row, view, start);
        index.set(slot, hash, id);
      }
      runIds[row] = id;
      tally(entries, doubles, entryOf(id), row);
    }
  }

  /** A long key's digest takes on the entry's start, so that the two can be compared whole. */
  #isKeyOf(id: number, row: number, view: DataView, start: number): boolean {
    const entries = this.#entries;
    const at = entryOf(id);
    const from = row << 2;
    if (runWords[from + LAST] !== LONG_KEY) return hasDigest(entries, at, from);
    runWords[from + START] = entries[at + START];
    return (
      hasDigest(entries, at, from) &&
      isSameLongKey(this.#arenaView, entries[at + START], view, start, entries[at + LENGTH])
    );
  }

  #append(row: number, view: DataView, start: number): number {
    const entries = this.#entries;
    const from = row << 2;
    const length = lengthOfKey(runWords[from + LENGTH], runWords[from + LAST]);
    const id = this.count++;
    const free = this.offsets[id];
    if (free + length + PADDING > this.arena.length) this.#growArena(free + length + PADDING);
    const arena = this.#arenaView;
    const at = entryOf(id);
    // A short key's digest starts with its bytes, which spares a read of text that another core has in its cache.
    for (let word = 0; word <= LAST; word++) {
      const value = runWords[from + word];
      entries[at + word] = value;
      arena.setInt32(free + 4 * word, value, true);
    }
    if (runWords[from + LAST] === LONG_KEY) {
      this.#hasLongKeys = true;
      entries[at + START] = free;
      for (let byte = 0; byte < length; byte += 4) arena.setInt32(free + byte, view.getInt32(start + byte, true), true);
    }
    entries[at + RECORDS] = 0;
    this.#doubles[(at >> 1) + BYTES] = 0;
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
    const at = entryOf(id);
    return hashOfDigest(entries[at], entries[at + 1], entries[at + 2], entries[at + 3]);
  }
}
