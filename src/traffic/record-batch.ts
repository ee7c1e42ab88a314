/** The start of a cell that holds a null. */
export const NULL_CELL = -1;

/** For each row, the four words of its key's digest and a hash of them. */
export interface Digests {
  readonly words: Int32Array;
  readonly hashes: Int32Array;
}

/** Row `i` holds the batch's bytes from `starts[i]` to `ends[i]`. */
export interface Column {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** Present if they were asked for. */
  readonly digests?: Digests;
}

/** Some thousands of records, by column. Arrays may be longer than `count`; NaN stands for an unknown number. */
export interface RecordBatch {
  readonly count: number;
  readonly bytes: Buffer;
  /** One per requested field. */
  readonly columns: readonly Column[];
  readonly sizes: Float64Array;
  readonly timesMs: Float64Array | undefined;
  readonly partitions: Float64Array | undefined;
  readonly offsets: Float64Array | undefined;
  readonly topics: Column | undefined;
}

/** A view of the batch's memory, not a copy. */
export function cellOf(bytes: Buffer, column: Column, row: number): Buffer | null {
  const start = column.starts[row];
  return start < 0 ? null : bytes.subarray(start, column.ends[row]);
}
