import { seededRandom } from '../../random.js';
import type { RecordBatch } from '../../traffic/record-batch.js';
import { MAX_SAMPLED_ROWS } from './limits.js';
import type { RowSample } from './types.js';

/** Takes every row until it is full. Then it drops half at random and goes on at half the rate, as often as needed. */
export class RowSampler {
  count = 0;
  /** For each candidate, the key id of each sampled row. */
  readonly keyIds: readonly Int32Array[];
  readonly #timesMs: Float64Array;
  readonly #partitions: Int32Array | undefined;
  readonly #random = seededRandom(1);
  #rate = 1;
  /** Rows to pass before the next is taken. */
  #gap = 0;

  constructor(
    candidates: number,
    hasPartitions: boolean,
    readonly maxRows = MAX_SAMPLED_ROWS,
  ) {
    this.keyIds = Array.from({ length: candidates }, () => new Int32Array(maxRows));
    this.#timesMs = new Float64Array(maxRows);
    this.#partitions = hasPartitions ? new Int32Array(maxRows) : undefined;
  }

  add({ count: rows, timesMs, partitions }: RecordBatch, ids: readonly Int32Array[]): void {
    const { keyIds } = this;
    let row = this.#gap;
    for (; row < rows; row += 1 + this.#nextGap()) {
      if (this.count === this.maxRows) {
        this.#halve();
        if (this.#random() < 0.5 || this.count === this.maxRows) continue;
      }
      const at = this.count++;
      for (let candidate = 0; candidate < ids.length; candidate++) keyIds[candidate][at] = ids[candidate][row];
      this.#timesMs[at] = timesMs ? timesMs[row] : Number.NaN;
      if (this.#partitions) this.#partitions[at] = partitions && partitions[row] >= 0 ? partitions[row] : -1;
    }
    this.#gap = row - rows;
  }

  idsOf(candidate: number): Int32Array {
    return this.keyIds[candidate].subarray(0, this.count);
  }

  result(): RowSample {
    const { count } = this;
    return { count, timesMs: this.#timesMs.subarray(0, count), partitions: this.#partitions?.subarray(0, count) };
  }

  #nextGap(): number {
    return this.#rate === 1 ? 0 : (Math.log(1 - this.#random()) / Math.log(1 - this.#rate)) | 0;
  }

  #halve(): void {
    const kept = new Int32Array(this.count);
    let count = 0;
    for (let row = 0; row < kept.length; row++) {
      kept[count] = row;
      count += (2 * this.#random()) | 0;
    }
    for (const values of [this.#timesMs, this.#partitions, ...this.keyIds]) if (values) gather(values, kept, count);
    this.count = count;
    this.#rate /= 2;
  }
}

function gather(values: Int32Array | Float64Array, rows: Int32Array, count: number): void {
  for (let at = 0; at < count; at++) values[at] = values[rows[at]];
}
