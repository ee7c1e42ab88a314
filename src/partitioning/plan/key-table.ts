import { fnv1a } from '../hashes.js';

interface Entry<T> {
  readonly key: Uint8Array;
  readonly value: T;
  readonly next: Entry<T> | undefined;
}

/** Thirty bits, which every V8 build keeps as a small integer. */
const slotOf = (key: Uint8Array, end: number): number => fnv1a(key, 0, end) & 0x3fffffff;

/** A map by key bytes for the send path: a look-up allocates nothing, and most misses end at the key's length. */
export class KeyTable<T> {
  readonly #slots = new Map<number, Entry<T>>();
  /** Bit `length % 32` is set for each key. */
  #lengths = 0;

  get isEmpty(): boolean {
    return this.#lengths === 0;
  }

  /** The table keeps `key`, which must not change afterwards. */
  add(key: Uint8Array, value: T): void {
    const slot = slotOf(key, key.length);
    this.#slots.set(slot, { key, value, next: this.#slots.get(slot) });
    this.#lengths |= 1 << key.length;
  }

  /** Looks up the first `end` bytes of `key`. */
  get(key: Uint8Array, end = key.length): T | undefined {
    if ((this.#lengths & (1 << end)) === 0) return undefined;
    for (let entry = this.#slots.get(slotOf(key, end)); entry; entry = entry.next) {
      if (entry.key.length !== end) continue;
      let at = 0;
      while (at < end && entry.key[at] === key[at]) at++;
      if (at === end) return entry.value;
    }
    return undefined;
  }
}
