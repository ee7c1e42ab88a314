import { IN_RUN, runHashes, runIds } from './run.js';
import { uncounted } from './uncounted.js';

const FIRST_BITS = 13;
/** Up to this size slots are cheap, so most are left empty and a key is nearly always in its first. */
const SPARSE_BITS = 19;
/** From this size on, memory counts for more than the time that growing takes. */
const LARGE_BITS = 21;

const roomIn = (bits: number): number => 1 << (bits - (bits <= SPARSE_BITS ? 2 : 1));

/**
 * Leads from a hash to the ids of the keys that may have it. The top bits of the hash choose a slot.
 * A slot is one word: the rest of the hash, and below it the id plus one. An empty slot is 0.
 */
export class KeyIndex {
  #bits = FIRST_BITS;
  #slots: Int32Array = new Int32Array(1 << FIRST_BITS);

  /** How many keys it can take. */
  get room(): number {
    return roomIn(this.#bits);
  }

  /** Empties it, and grows it if it cannot take so many keys. */
  clear(keys: number): void {
    while (this.room < keys) this.#bits += this.#bits < LARGE_BITS ? 2 : 1;
    if (this.#slots.length < 1 << this.#bits) this.#slots = uncounted(Int32Array, 1 << this.#bits);
    // Writing first also gives each new page in one fault. Reading first would take two.
    this.#slots.fill(0);
  }

  /** For another use, once the index has none. It has two slots, and so one double, for each key. */
  get memory(): Float64Array {
    return new Float64Array(this.#slots.buffer);
  }

  homeOf(hash: number): number {
    return hash >>> (32 - this.#bits);
  }

  /** The first slot from `start` on that is empty or agrees with the hash. */
  seek(hash: number, start: number): number {
    return seek(this.#slots, this.#bits, hash, start);
  }

  /** -1 for an empty slot. */
  idAt(slot: number): number {
    return (this.#slots[slot] & ((1 << this.#bits) - 1)) - 1;
  }

  set(slot: number, hash: number, id: number): void {
    this.#slots[slot] = (hash << this.#bits) | (id + 1);
  }

  /** For a key that is known to be new. */
  add(hash: number, id: number): void {
    let slot = this.seek(hash, this.homeOf(hash));
    while (this.#slots[slot] !== 0) slot = this.seek(hash, slot + 1);
    this.set(slot, hash, id);
  }

  /** Brings the run's slots into the cache. The result means nothing, but has to be used. */
  prefetch(rows: number): number {
    const slots = this.#slots;
    const shift = 32 - this.#bits;
    let sum = 0;
    // The fewer steps between two reads, the more of them wait for memory together.
    for (let next = 0; next < rows; next += 4) {
      const row = next & (IN_RUN - 3);
      const a = runHashes[row] >>> shift;
      const b = runHashes[row + 1] >>> shift;
      const c = runHashes[row + 2] >>> shift;
      const d = runHashes[row + 3] >>> shift;
      sum |= slots[a] | slots[b] | slots[c] | slots[d];
    }
    return sum >>> 24;
  }

  /** Gives each row of the run the first id that agrees with its hash, or -1. */
  guess(rows: number): void {
    const slots = this.#slots;
    const bits = this.#bits;
    const shift = 32 - bits;
    const idMask = (1 << bits) - 1;
    for (let row = 0; row < rows; row++) {
      const hash = runHashes[row & IN_RUN];
      let held = slots[hash >>> shift];
      if ((held & ~idMask) !== hash << bits) held = slots[seek(slots, bits, hash, hash >>> shift)];
      runIds[row & IN_RUN] = (held & idMask) - 1;
    }
  }
}

function seek(slots: Int32Array, bits: number, hash: number, start: number): number {
  const mask = (1 << bits) - 1;
  let slot = start & mask;
  while (slots[slot] !== 0 && (slots[slot] & ~mask) !== hash << bits) slot = (slot + 1) & mask;
  return slot;
}
