import type { Column, Digests } from './record-batch.js';

/**
 * A key's digest is four words. Up to this length they are the key itself, with its length plus one in the top byte.
 * For a longer key they are its hash, its length, a word for the table's use, and LONG_KEY. A null key's last word is 0.
 */
const MAX_SHORT_BYTES = 15;
export const LONG_KEY = -1;

/** For each length, the bytes of each word that belong to the key. */
const MASKS = Int32Array.from({ length: 4 * (MAX_SHORT_BYTES + 1) }, (_, index) => {
  const bytes = Math.max(0, Math.min(4, (index >> 2) - 4 * (index & 3)));
  return 2 ** (8 * bytes) - 1;
});

/** From the second and the last word of its digest. */
export const lengthOfKey = (second: number, last: number): number => (last === LONG_KEY ? second : (last >>> 24) - 1);

function mix(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

export function hashOfDigest(first: number, second: number, third: number, last: number): number {
  const hash = Math.imul(mix(mix(mix(mix(0, first), second), last === LONG_KEY ? 0 : third), last), 0x85ebca6b);
  return hash ^ (hash >>> 13);
}

function hashLongKey(view: DataView, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end - 4; at = (at + 4) | 0) hash = mix(hash, view.getInt32(at, true));
  return mix(hash, view.getInt32(end - 4, true));
}

export function isSameLongKey(a: DataView, aStart: number, b: DataView, bStart: number, length: number): boolean {
  let difference = a.getInt32(aStart + length - 4, true) ^ b.getInt32(bStart + length - 4, true);
  for (let at = 0; at < length - 4; at += 4)
    difference |= a.getInt32(aStart + at, true) ^ b.getInt32(bStart + at, true);
  return difference === 0;
}

/** It reads whole words, so 16 bytes from each key's start must exist. */
export function digestRows(
  view: DataView,
  { starts, ends }: Column,
  rows: number,
  { words: digests, hashes }: Digests,
): void {
  const masks = MASKS;
  for (let row = 0, at = 0; row < rows; row++, at += 4) {
    const start = starts[row];
    const length = ends[row] - start;
    let first = 0;
    let second = 0;
    let third = 0;
    let last = 0;
    if (start >= 0 && length <= MAX_SHORT_BYTES) {
      const mask = length << 2;
      first = view.getInt32(start, true) & masks[mask];
      second = view.getInt32(start + 4, true) & masks[mask + 1];
      third = view.getInt32(start + 8, true) & masks[mask + 2];
      last = (view.getInt32(start + 12, true) & masks[mask + 3]) | ((length + 1) << 24);
    } else if (start >= 0) {
      first = hashLongKey(view, start, start + length);
      second = length;
      last = LONG_KEY;
    }
    digests[at] = first;
    digests[at + 1] = second;
    digests[at + 2] = third;
    digests[at + 3] = last;
    hashes[row] = hashOfDigest(first, second, third, last);
  }
}
