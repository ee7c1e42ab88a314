import { seededRandom } from '../src/random.js';

/** About 1.5 MB of words that compress about as JSON does. */
export function jsonLikeText(): Buffer {
  const random = seededRandom(1);
  const word = (): string => `"field${Math.floor(random() * 20)}":${Math.floor(random() * 1e5)}`;
  return Buffer.from(Array.from({ length: 100_000 }, word).join());
}
