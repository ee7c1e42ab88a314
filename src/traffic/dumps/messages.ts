import type { DocumentJob, MessageJob } from '../job.js';
import { JsonScanner } from '../json/scanner.js';
import type { Problem } from '../problem.js';
import type { Table } from '../table.js';
import { wholeNumberDigits } from '../whole-number.js';
import { parseHeaders } from './headers.js';

/** Far above any real topic. Loads are kept in a table by partition. */
const MAX_PARTITION = 999_999;
const OPEN_OBJECT = 0x7b;

/** NaN where the cell is null, negative or not a whole number. */
function readIntegers(table: Table, column: number, target: Float64Array): void {
  const { bytes, count } = table;
  const { starts, ends } = table.column(column);
  for (let row = 0; row < count; row++) {
    let value = starts[row] < 0 || starts[row] === ends[row] ? Number.NaN : 0;
    for (let at = starts[row]; at < ends[row] && value >= 0; at++) {
      const digit = bytes[at] - 0x30;
      value = digit >= 0 && digit <= 9 ? 10 * value + digit : Number.NaN;
    }
    if (!(value >= 0) && starts[row] >= 0) value = Number(wholeNumberDigits(table.text(column, row) as string));
    target[row] = value >= 0 ? value : Number.NaN;
  }
}

/** Turns the semicolons between the members of JSON back into commas. Within strings there is no telling. */
function restoreCommas(table: Table, column: number): void {
  for (let row = 0; row < table.count; row++) {
    const text = table.text(column, row, 'latin1');
    if (!text?.startsWith('{')) continue;
    const restored = text.replace(/"(?:[^"\\]|\\.)*"|;/g, (found) => (found === ';' ? ',' : found));
    table.put(column, row, Buffer.from(restored, 'latin1'));
  }
}

/** Reads the parts of Kafka records out of a dump's columns. */
export class MessageReader {
  readonly #scanners: readonly JsonScanner[];

  constructor(readonly job: MessageJob) {
    this.#scanners = job.documents.map(({ fields }) => new JsonScanner(fields));
  }

  readEnvelopes(table: Table): Problem | undefined {
    const { columns, lostCommas } = this.job;
    for (const column of lostCommas ? [columns.key, columns.value] : []) {
      if (column !== undefined) restoreCommas(table, column);
    }
    this.#restoreKeys(table);
    this.#measure(table);
    this.#readHeaders(table);
    if (columns.offset !== undefined) readIntegers(table, columns.offset, table.numbersOf('offsets'));
    if (columns.partition === undefined) return undefined;
    const partitions = table.numbersOf('partitions').subarray(0, table.count);
    readIntegers(table, columns.partition, partitions);
    const row = partitions.findIndex((partition) => partition > MAX_PARTITION);
    const reason = `its partition is above ${MAX_PARTITION}. If that field is not a Kafka partition, rename it.`;
    return row < 0 ? undefined : { code: 'MALFORMED_INPUT', row, reason };
  }

  /** Gives the number of values that are not JSON objects. Their fields are null. */
  readDocuments(table: Table): number {
    let unread = 0;
    for (const [index, document] of this.job.documents.entries()) {
      const count = scanDocuments(table, document, this.#scanners[index]);
      if (document.of === 'value') unread = count;
    }
    return unread;
  }

  /** Redpanda Console shows a key in the encoding that it guessed, and an empty key only by its size. */
  #restoreKeys(table: Table): void {
    const { key, keySize, keyEncoding, rawKey } = this.job.columns;
    if (key === undefined || (keySize ?? keyEncoding) === undefined) return;
    for (let row = 0; row < table.count; row++) {
      const textOf = (column?: number): string | null => (column === undefined ? null : table.text(column, row));
      const [shown, raw, size] = [textOf(key), textOf(rawKey), Number(textOf(keySize) ?? Number.NaN)];
      if (raw) table.put(key, row, Buffer.from(raw, 'base64'));
      else if (shown === null) table.put(key, row, this.job.lostCommas && size === 0 ? '' : null);
      else {
        const bytes = decodeShownKey(shown, textOf(keyEncoding), size);
        if (bytes) table.put(key, row, bytes);
      }
    }
  }

  #measure(table: Table): void {
    const { key, value, keySize, valueSize } = this.job.columns;
    if (value === undefined && valueSize === undefined) return;
    const sizes = table.numbersOf('sizes').fill(0, 0, table.count);
    const stated = table.numbersOf('offsets');
    for (const [column, sizeColumn] of [
      [key, keySize],
      [value, valueSize],
    ]) {
      if (sizeColumn !== undefined) readIntegers(table, sizeColumn, stated);
      const cells = column === undefined ? undefined : table.column(column);
      for (let row = 0; row < table.count; row++) {
        if (sizeColumn !== undefined && stated[row] >= 0) sizes[row] += stated[row];
        else if (cells && cells.starts[row] >= 0) sizes[row] += cells.ends[row] - cells.starts[row];
      }
    }
  }

  #readHeaders(table: Table): void {
    const { columns, headers } = this.job;
    for (let row = 0; row < table.count && headers.length > 0; row++) {
      const found = parseHeaders(columns.headers === undefined ? null : table.text(columns.headers, row, 'latin1'));
      for (const [name, column] of headers) {
        const value = found.get(name) ?? null;
        table.put(column, row, value && Buffer.from(value, 'latin1'));
      }
    }
  }
}

function decodeShownKey(shown: string, encoding: string | null, size: number): Buffer | undefined {
  if (encoding === 'uint' && /^\d+$/.test(shown) && size <= 8) {
    return Buffer.from(
      BigInt(shown)
        .toString(16)
        .padStart(2 * size, '0'),
      'hex',
    );
  }
  if (encoding !== 'binary' && encoding !== 'utf8WithControlChars') return undefined;
  return [Buffer.from(shown.replaceAll(' ', ''), 'hex'), Buffer.from(shown, 'base64')].find(
    ({ length }) => length === size,
  );
}

function scanDocuments(table: Table, { column }: DocumentJob, scanner: JsonScanner): number {
  const { starts, ends } = table.column(column);
  const { json } = scanner;
  let unread = 0;
  for (let row = 0; row < table.count; row++) {
    if (starts[row] < 0) {
      scanner.clearRow(table, row);
      continue;
    }
    if (json.bytes !== table.bytes) json.use(table.bytes);
    const { bytes } = json;
    const end = ends[row];
    // The scanner needs a zero after the text, where no new cell may be written meanwhile.
    if (end === table.free) table.free++;
    const displaced = bytes[end];
    bytes[end] = 0;
    const start = json.skipSpace(starts[row]);
    const stop = bytes[start] === OPEN_OBJECT ? scanner.scanObject(table, row, start) : -1;
    if (stop < 0 || json.skipSpace(stop) !== end) {
      scanner.clearRow(table, row);
      unread++;
    }
    bytes[end] = displaced;
    table.bytes[end] = displaced;
  }
  return unread;
}
