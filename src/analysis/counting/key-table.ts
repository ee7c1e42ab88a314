import { digestRows, hashOfDigest, isSameLongKey, LONG_KEY } from '../../traffic/key-digest.js';
import { type Column, type Digests, NULL_CELL } from '../../traffic/record-batch.js';
import { PADDING, viewOf } from '../../traffic/table.js';
import type { KeyCounts } from './types.js';

// A slot is half a cache line: the key's digest, its id, its records, and its bytes as a double.
// Finding and counting a short key therefore waits for memory once. That wait is most of what counting costs.
const SLOT_WORDS = 8;
/** Of a long key: where it starts in the arena. */
const START = 2;
/** The digest's last word, which is 0 in an empty slot. */
const LAST = 3;
const ID = 4;
const RECORDS = 5;

const FIRST_SLOT_BITS = 11;
/** From this size on, memory counts for more than speed. */
const LARGE_SLOT_BITS = 20;
/** Up to this size a table stays in the cache: it needs no prefetching. */
const CACHED_SLOT_BITS = 14;
/** So many rows' slots are fetched together, and are still at hand when their turn comes. */
const RUN_ROWS = 256;
/** Pages that are never touched cost no memory, so a large step is cheaper than many copies. */
const GROWTH = 8;

const maxLoad = (bits: number): number => (bits <= CACHED_SLOT_BITS ? 0.25 : bits < LARGE_SLOT_BITS ? 0.5 : 0.75);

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

/** Large allocations start 16 bytes into a page. Leaving out 16 more keeps each slot within one cache line. */
const newSlots = (bits: number): Int32Array => new Int32Array(4 + (SLOT_WORDS << bits)).subarray(4);
const asDoubles = (slots: Int32Array): Float64Array =>
  new Float64Array(slots.buffer, slots.byteOffset, slots.length / 2);
const hashAt = (slots: Int32Array, slot: number): number =>
  hashOfDigest(slots[slot], slots[slot + 1], slots[slot + 2], slots[slot + LAST]);

/** Numbers distinct keys by their exact bytes, and sums their records. Everything is in typed arrays. */
export class KeyTable {
  count = 0;
  arena = new Uint8Array(2 ** 14);
  offsets = new Int32Array(2 ** 10);
  /** While set, a new key gets -1 like a null one. */
  isClosed = false;
  turnedAway = 0;
  /** By row, for the batch last added. */
  ids = new Int32Array(0);
  hashes: Int32Array = new Int32Array(0);
  /** The sum of what was prefetched, which keeps the compiler from leaving those reads out. */
  prefetched = 0;
  #words: Int32Array = new Int32Array(0);
  #rowsAdded = 0;
  #arenaView = viewOf(this.arena);
  /** A key's first slot is given by the top bits of its hash, so growing moves keys in order. */
  #bits = FIRST_SLOT_BITS;
  #slots = newSlots(FIRST_SLOT_BITS);
  #doubles = asDoubles(this.#slots);

  get arenaBytes(): number {
    return this.offsets[this.count];
  }

  /** Counts a batch's keys, and gives each row's key id. */
  add(view: DataView, column: Column, sizes: Float64Array, rows: number): Int32Array {
    if (this.ids.length < rows) this.ids = new Int32Array(2 * rows);
    const { words, hashes } = column.digests ?? digestsOf(view, column, rows);
    this.#words = words;
    this.hashes = hashes;
    this.#rowsAdded += rows;
    for (let from = 0; from < rows; from += RUN_ROWS) {
      const to = Math.min(rows, from + RUN_ROWS);
      if (this.count + RUN_ROWS > maxLoad(this.#bits) * (1 << this.#bits)) this.#grow();
      if (this.#bits > CACHED_SLOT_BITS) this.#prefetch(from, to);
      this.#countRows(view, column, sizes, from, to);
    }
    return this.ids;
  }

  /** The sums by id. The keys themselves are shared with the table, not copied. */
  counts(): KeyCounts {
    const { count, arena, offsets } = this;
    const [slots, doubles] = [this.#slots, this.#doubles];
    const [records, bytes] = [new Float64Array(count + 1), new Float64Array(count + 1)];
    for (let slot = 0; slot < slots.length; slot += SLOT_WORDS) {
      // An empty slot writes to the spare place at the end. A branch here would be mispredicted half the time.
      const id = slots[slot + ID] + count * (Math.clz32(slots[slot + LAST]) >> 5);
      records[id] = slots[slot + RECORDS] >>> 0;
      bytes[id] = doubles[(slot >> 1) + 3];
    }
    return { count, arena, offsets, records: records.subarray(0, count), bytes: bytes.subarray(0, count) };
  }

  forEachHash(visit: (hash: number, id: number) => void): void {
    const slots = this.#slots;
    for (let slot = 0; slot < slots.length; slot += SLOT_WORDS) {
      if (slots[slot + LAST] !== 0) visit(hashAt(slots, slot), slots[slot + ID]);
    }
  }

  /** Keeps only the marked keys, and gives each old id's new one, or -1. */
  retain(isKept: Uint8Array): Int32Array {
    const newIds = this.#compactArena(isKept);
    const slots = this.#slots;
    const lifted = new Int32Array(SLOT_WORDS);
    // From an empty slot on, every key that is lifted finds its place at or before where it was.
    let empty = 0;
    while (slots[empty + LAST] !== 0) empty += SLOT_WORDS;
    for (let step = 0; step < slots.length; step += SLOT_WORDS) {
      const slot = (empty + step) & (slots.length - 1);
      const stays = slots[slot + LAST] !== 0 && isKept[slots[slot + ID]] === 1;
      for (let word = 0; word < SLOT_WORDS; word++) {
        lifted[word] = slots[slot + word];
        slots[slot + word] = 0;
      }
      if (!stays) continue;
      lifted[ID] = newIds[lifted[ID]];
      if (lifted[LAST] === LONG_KEY) lifted[START] = this.offsets[lifted[ID]];
      this.#place(lifted, 0);
    }
    return newIds;
  }

  /** Reads that do not depend on one another wait for memory together. */
  #prefetch(from: number, to: number): void {
    const { hashes, arena } = this;
    const slots = this.#slots;
    const shift = 32 - this.#bits;
    let sum = 0;
    for (let row = from; row < to; row++) sum |= slots[((hashes[row] >>> shift) << 3) + LAST];
    for (let row = from; row < to && sum === LONG_KEY; row++) {
      const slot = (hashes[row] >>> shift) << 3;
      this.prefetched |= arena[slots[slot + START] & (slots[slot + LAST] >> 31)];
    }
    this.prefetched |= sum >>> 24;
  }

  #countRows(view: DataView, { starts, ends }: Column, sizes: Float64Array, from: number, to: number): void {
    const { ids, hashes } = this;
    const slots = this.#slots;
    const doubles = this.#doubles;
    const shift = 32 - this.#bits;
    const wrap = slots.length - 1;
    const words = this.#words;
    for (let row = from, at = 4 * from; row < to; row++, at += 4) {
      const last = words[at + LAST];
      ids[row] = NULL_CELL;
      if (last === 0) continue;
      let slot = (hashes[row] >>> shift) << 3;
      for (; ; slot = (slot + SLOT_WORDS) & wrap) {
        const found = slots[slot + LAST];
        if (((found ^ last) | (slots[slot] ^ words[at]) | (slots[slot + 1] ^ words[at + 1])) === 0) {
          const third = slots[slot + START];
          if (
            last === LONG_KEY
              ? isSameLongKey(this.#arenaView, third, view, starts[row], words[at + 1])
              : third === words[at + 2]
          )
            break;
        } else if (found === 0) {
          if (this.isClosed) slot = -1;
          else this.#insert(slot, at, view, starts[row], ends[row] - starts[row]);
          break;
        }
      }
      if (slot < 0) this.turnedAway++;
      else {
        ids[row] = slots[slot + ID];
        slots[slot + RECORDS] = (slots[slot + RECORDS] + 1) | 0;
        doubles[(slot >> 1) + 3] += sizes[row];
      }
    }
  }

  #insert(slot: number, at: number, view: DataView, start: number, length: number): void {
    const slots = this.#slots;
    const digests = this.#words;
    const id = this.count++;
    const free = this.offsets[id];
    if (id + 1 === this.offsets.length || free + length + PADDING > this.arena.length)
      this.#growKeys(free + length + PADDING);
    const arena = this.#arenaView;
    for (let byte = 0; byte < length; byte += 4) arena.setInt32(free + byte, view.getInt32(start + byte, true), true);
    this.offsets[id + 1] = free + length;
    slots[slot] = digests[at];
    slots[slot + 1] = digests[at + 1];
    slots[slot + START] = digests[at + LAST] === LONG_KEY ? free : digests[at + 2];
    slots[slot + LAST] = digests[at + LAST];
    slots[slot + ID] = id;
  }

  #growKeys(arenaBytes: number): void {
    if (this.count === this.offsets.length) this.offsets = grown(this.offsets, GROWTH * this.count);
    if (arenaBytes <= this.arena.length) return;
    this.arena = grown(this.arena, Math.min(GROWTH * arenaBytes, arenaBytes + 2 ** 27));
    this.#arenaView = viewOf(this.arena);
  }

  #grow(): void {
    const old = this.#slots;
    const isMostlyNewKeys = this.count > this.#rowsAdded / 2;
    this.#bits += this.#bits <= CACHED_SLOT_BITS || (isMostlyNewKeys && this.#bits < LARGE_SLOT_BITS) ? 2 : 1;
    this.#slots = newSlots(this.#bits);
    this.#doubles = asDoubles(this.#slots);
    // Writing first gives each page in one fault. Reading first would take two.
    this.#slots.fill(0);
    for (let slot = 0; slot < old.length; slot += SLOT_WORDS) if (old[slot + LAST] !== 0) this.#place(old, slot);
  }

  #place(source: Int32Array, from: number): void {
    const slots = this.#slots;
    let slot = (hashAt(source, from) >>> (32 - this.#bits)) << 3;
    while (slots[slot + LAST] !== 0) slot = (slot + SLOT_WORDS) & (slots.length - 1);
    for (let word = 0; word < SLOT_WORDS; word++) slots[slot + word] = source[from + word];
  }

  #compactArena(isKept: Uint8Array): Int32Array {
    const { arena, offsets, count } = this;
    const newIds = new Int32Array(count).fill(NULL_CELL);
    let kept = 0;
    for (let id = 0, start = 0, free = 0; id < count; id++) {
      const end = offsets[id + 1];
      if (isKept[id]) {
        for (let at = start; at < end; at++) arena[free++] = arena[at];
        offsets[kept + 1] = free;
        newIds[id] = kept++;
      }
      start = end;
    }
    this.count = kept;
    return newIds;
  }
}
