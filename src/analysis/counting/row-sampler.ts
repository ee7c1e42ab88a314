import { seededRandom } from '../../random.js';
import type { RecordBatch } from '../../traffic/record-batch.js';
import { MAX_SAMPLED_ROWS } from './limits.js';
import type { RowSample } from './types.js';
import { uncounted } from './uncounted.js';

/** Takes every row until it is full. Then it drops half at random and goes on at half the rate, as often as needed. */
export class RowSampler {
  count = 0;
  /** For each candidate, the key id of each sampled row. */
  readonly keyIds: readonly Int32Array[];
  readonly #timesMs: Float64Array;
  readonly #partitions: Int32Array | undefined;
  readonly #random = seededRandom(1);
  #rate = 1;
  #drawn = new Int32Array(0);

  constructor(
    candidates: number,
    hasPartitions: boolean,
    readonly maxRows = MAX_SAMPLED_ROWS,
  ) {
    this.keyIds = Array.from({ length: candidates }, () => uncounted(Int32Array, maxRows));
    this.#timesMs = uncounted(Float64Array, maxRows);
    this.#partitions = hasPartitions ? uncounted(Int32Array, maxRows) : undefined;
  }

  add({ count, timesMs, partitions }: RecordBatch, ids: readonly Int32Array[]): void {
    let rows = this.#draw(count, this.#rate);
    while (this.count + rows.length > this.maxRows) {
      this.#halve();
      rows = this.#draw(count, this.#rate);
    }
    const first = this.count;
    for (let candidate = 0; candidate < ids.length; candidate++) {
      gatherIntegers(ids[candidate], rows, this.keyIds[candidate], first);
    }
    if (timesMs) gatherDoubles(timesMs, rows, this.#timesMs, first);
    else this.#timesMs.fill(Number.NaN, first, first + rows.length);
    for (let at = 0; this.#partitions && at < rows.length; at++) {
      this.#partitions[first + at] = partitions && partitions[rows[at]] >= 0 ? partitions[rows[at]] : -1;
    }
    this.count += rows.length;
  }

  idsOf(candidate: number): Int32Array {
    return this.keyIds[candidate].subarray(0, this.count);
  }

  result(): RowSample {
    const { count } = this;
    return { count, timesMs: this.#timesMs.subarray(0, count), partitions: this.#partitions?.subarray(0, count) };
  }

  /** The result lasts until the next draw. */
  #draw(rows: number, rate: number): Int32Array {
    if (this.#drawn.length < rows) this.#drawn = new Int32Array(2 * rows);
    return this.#drawn.subarray(0, draw(this.#drawn, rows, rate, (this.#random() * 2 ** 32) | 0));
  }

  #halve(): void {
    const kept = this.#draw(this.count, 0.5);
    for (const values of [this.#partitions, ...this.keyIds]) if (values) gatherIntegers(values, kept, values, 0);
    gatherDoubles(this.#timesMs, kept, this.#timesMs, 0);
    this.count = kept.length;
    this.#rate /= 2;
  }
}

/** Takes each row by chance, and gives how many it took. It runs for every row, so it has no call and no branch. */
function draw(drawn: Int32Array, rows: number, rate: number, seed: number): number {
  const bound = (rate * 2 ** 30) | 0;
  let count = 0;
  for (let row = 0, state = seed | 0; row < rows; row++) {
    state = (Math.imul(state, 0x2c9277b5) + 0x3c6ef35f) | 0;
    drawn[count] = row;
    count = (count + (((state >>> 2) - bound) >>> 31)) | 0;
  }
  return count;
}

// One function for both kinds of array would have to ask which it has at every element.
function gatherIntegers(values: Int32Array, rows: Int32Array, target: Int32Array, first: number): void {
  for (let at = 0; at < rows.length; at++) target[first + at] = values[rows[at]];
}

function gatherDoubles(values: Float64Array, rows: Int32Array, target: Float64Array, first: number): void {
  for (let at = 0; at < rows.length; at++) target[first + at] = values[rows[at]];
}
