import type { Digests } from '../../traffic/record-batch.js';

// The rows that a table is at work on, copied into arrays that never change. The compiler then knows their places and
// lengths, which halves the steps of a loop over them. A table is done with a run before another takes its turn.

/** So many rows' entries are fetched together, and are still at hand when their turn comes. */
export const RUN_ROWS = 512;
/** Changes no row's number, but shows the compiler that it is within bounds. */
export const IN_RUN = RUN_ROWS - 1;

export const runWords = new Int32Array(4 * RUN_ROWS);
export const runHashes = new Int32Array(RUN_ROWS);
export const runSizes = new Float64Array(RUN_ROWS);
/** Each row's key id: first a guess, and in the end the truth. */
export const runIds = new Int32Array(RUN_ROWS);
/** The rows whose guess was wrong. */
export const runMisses = new Int32Array(RUN_ROWS);

export function loadRun({ words, hashes }: Digests, sizes: Float64Array, from: number, to: number): void {
  runWords.set(words.subarray(4 * from, 4 * to));
  runHashes.set(hashes.subarray(from, to));
  runSizes.set(sizes.subarray(from, to));
}
