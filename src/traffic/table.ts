import { type Column, type Digests, NULL_CELL } from './record-batch.js';

/** Scanners read whole words, so this many bytes after any cell must exist. */
export const PADDING = 32;
export const DIGEST_COLUMNS = 3;
/** Not a power of two, or the columns would compete for the same cache lines. */
const FIRST_CAPACITY = 1040;
/** Up to here a loop is quicker than a call into the runtime. */
const SHORT_COPY_BYTES = 64;

const NUMBERS = ['sizes', 'timesMs', 'partitions', 'offsets'] as const;
type NumberColumn = (typeof NUMBERS)[number];

/** All of a table. Its memory is shared, so posting it to a thread copies nothing. */
export type TableState = Pick<Table, 'width' | 'capacity' | 'count' | 'free' | 'cells' | 'numbers'> & {
  readonly memory: ArrayBufferLike;
};

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** Unlike `copy`, `fill` stays a plain memcpy when the target is shared memory. */
export function copyInto(target: Buffer, at: number, source: Uint8Array, length: number): number {
  const copied = Math.min(length, source.length);
  if (copied > 0) target.fill(source, at, at + copied);
  return copied;
}

/** Rows being read. A cell is a range of `bytes`: first comes a block of input, then the cells made from it. */
export class Table {
  count = 0;
  bytes: Buffer = Buffer.from(new SharedArrayBuffer(PADDING));
  /** The first unused byte. */
  free = 0;
  /** For each column, `capacity` starts and then `capacity` ends. */
  cells: Int32Array;
  numbers: Float64Array;

  constructor(
    readonly width: number,
    public capacity = FIRST_CAPACITY,
  ) {
    this.cells = new Int32Array(new SharedArrayBuffer(8 * width * this.capacity));
    this.numbers = new Float64Array(new SharedArrayBuffer(8 * NUMBERS.length * this.capacity));
  }

  get state(): TableState {
    const { width, capacity, count, free, cells, numbers } = this;
    return { width, capacity, count, free, cells, numbers, memory: this.bytes.buffer };
  }

  set state({ capacity, count, free, cells, numbers, memory }: TableState) {
    this.capacity = capacity;
    this.count = count;
    this.free = free;
    this.cells = cells;
    this.numbers = numbers;
    this.bytes = Buffer.from(memory);
  }

  clear(): void {
    this.count = 0;
    this.free = 0;
  }

  /** Makes room after `free`. It may replace `bytes`, in which case the old buffer keeps what it held. */
  reserve(length: number): Buffer {
    const needed = this.free + length + PADDING;
    if (needed > this.bytes.length) {
      const larger = Buffer.from(new SharedArrayBuffer(2 * needed));
      larger.set(this.bytes.subarray(0, this.free));
      this.bytes = larger;
    }
    return this.bytes;
  }

  /** Makes room for this many rows. It may replace `cells` and `numbers`. */
  reserveRows(rows: number): void {
    const { capacity, count, cells, numbers } = this;
    if (rows <= capacity) return;
    while (this.capacity < rows) this.capacity *= 2;
    this.cells = new Int32Array(new SharedArrayBuffer(8 * this.width * this.capacity));
    this.numbers = new Float64Array(new SharedArrayBuffer(8 * NUMBERS.length * this.capacity));
    for (let run = 0; run < 2 * this.width; run++) {
      this.cells.set(cells.subarray(run * capacity, run * capacity + count), run * this.capacity);
    }
    this.numbers.set(numbers.subarray(0, count));
  }

  column(index: number): Column {
    const { cells, capacity } = this;
    const first = 2 * index * capacity;
    return {
      starts: cells.subarray(first, first + capacity),
      ends: cells.subarray(first + capacity, first + 2 * capacity),
    };
  }

  /** Digests take the room of DIGEST_COLUMNS columns from `index` on. */
  digests(index: number): Digests {
    const { cells, capacity } = this;
    const first = 2 * index * capacity;
    return {
      words: cells.subarray(first, first + 4 * capacity),
      hashes: cells.subarray(first + 4 * capacity, first + 5 * capacity),
    };
  }

  /** `sizes` comes first in `numbers`, so a parser can write a row's size at `numbers[row]`. */
  numbersOf(name: NumberColumn): Float64Array {
    const first = NUMBERS.indexOf(name) * this.capacity;
    return this.numbers.subarray(first, first + this.capacity);
  }

  set(column: number, row: number, start: number, end: number): void {
    const { cells, capacity } = this;
    const at = (Math.imul(column << 1, capacity) + row) | 0;
    cells[at] = start;
    cells[(at + capacity) | 0] = end;
  }

  /** Copies a value into a cell. */
  put(column: number, row: number, value: Uint8Array | string | null): void {
    if (value === null) {
      this.set(column, row, NULL_CELL, NULL_CELL);
      return;
    }
    const start = this.free;
    if (typeof value === 'string') this.free += this.reserve(3 * value.length).write(value, start);
    else {
      const bytes = this.reserve(value.length);
      if (value.length > SHORT_COPY_BYTES) copyInto(bytes, start, value, value.length);
      else for (let at = 0; at < value.length; at++) bytes[start + at] = value[at];
      this.free += value.length;
    }
    this.set(column, row, start, this.free);
  }

  text(column: number, row: number, encoding: BufferEncoding = 'utf8'): string | null {
    const at = 2 * column * this.capacity + row;
    return this.cells[at] < 0 ? null : this.bytes.toString(encoding, this.cells[at], this.cells[at + this.capacity]);
  }
}
