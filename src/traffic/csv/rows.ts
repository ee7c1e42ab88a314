import type { Wanted } from '../job.js';
import type { Problem } from '../problem.js';
import { NULL_CELL } from '../record-batch.js';
import { type Table, viewOf } from '../table.js';
import { endsLine, firstFlagged } from '../text/characters.js';
import type { Block, CsvLayout, Parsed, RowParser } from '../text/layout.js';

const QUOTE = 0x22;
const SPACE = 0x20;
const LF = 0x0a;
const CR = 0x0d;
const QUOTES = 0x22222222;

const TOTAL_ROW = /^["\s,;|]*(?:grand total|totals?|sum|summe|gesamt):?"?\s*[,;|\t]/i;
/** A blank line, the count that a database shell prints after its rows, or the end of a block pasted from Markdown. */
const FILLER_ROW = /^(?:\(\d+ rows?(?: affected)?\)|```)?$/;

/** A row that cannot be read is given as one of these in place of its end. */
const OPEN_QUOTE = -1;
const TEXT_AFTER_QUOTE = -2;
const NOT_PLAIN = -3;

/** The first byte from `start` on that fills the word `sought`, or that is a CR or below. */
function nextStop(view: DataView, start: number, sought: number): number {
  for (let at = start; ; at = (at + 4) | 0) {
    const word = view.getInt32(at, true);
    const flags = (((word ^ sought) - 0x01010101) | (word - 0x0e0e0e0e)) & ~word & 0x80808080;
    if (flags !== 0) return (at + firstFlagged(flags)) | 0;
  }
}

function putUnquoted(table: Table, column: number, row: number, start: number, end: number): void {
  const bytes = table.reserve(end - start);
  let next = table.free;
  for (let at = start; at < end; at += bytes[at] === QUOTE ? 2 : 1) bytes[next++] = bytes[at];
  table.set(column, row, table.free, next);
  table.free = next;
}

/** Reads RFC 4180 with any separator and line end. A quote within an unquoted cell is an ordinary byte. */
export class CsvRows implements RowParser {
  /** By a cell's position in its row: the column that it goes to, or -1. */
  readonly #columns: Int32Array;
  readonly #header: Buffer;
  #lines = 0;
  /** Of the row last scanned: its cells, and how many remain without the empty ones at its end. */
  cellCount = 0;
  filledCount = 0;

  constructor(
    readonly layout: CsvLayout,
    wanted: Wanted,
  ) {
    const columns = new Map(wanted);
    this.#columns = Int32Array.from(layout.names, (name) => columns.get(name) ?? -1);

    this.#header = Buffer.from(layout.header, 'latin1');
  }

  parse(table: Table, { end, isLast, maxRows }: Block): Parsed {
    const { bytes } = table;
    const view = viewOf(bytes);
    const width = this.#columns.length;
    this.#lines = 0;
    let at = 0;
    let lastStart = -1;
    while (at < end && table.count < maxRows) {
      const lines = this.#lines;
      const row = table.count;
      if (row === table.capacity) table.reserveRows(row + 1);
      let rowEnd = this.#scanPlainRow(table, bytes, view, at);
      if (rowEnd === NOT_PLAIN) rowEnd = this.scanRow(table, bytes, view, at, end);
      if (!isLast && (rowEnd === OPEN_QUOTE || rowEnd === end)) return { consumed: at, lines };
      const fits = this.cellCount >= width && this.filledCount <= width;
      if (rowEnd < 0 || (!fits && !this.#isFiller(bytes, at, rowEnd))) {
        return { consumed: at, lines, problem: this.#problem(rowEnd, lines) };
      }
      if (fits && this.filledCount > 0 && !this.#isHeader(bytes, at, rowEnd)) {
        table.numbers[row] = rowEnd - at;
        table.count = row + 1;
        lastStart = at;
      }
      at = bytes[rowEnd] === CR && bytes[rowEnd + 1] === LF ? rowEnd + 2 : rowEnd + 1;
      this.#lines++;
    }
    const isDone = isLast && at >= end && lastStart >= 0;
    const hasTotal =
      isDone && this.#isTotal(bytes.toString('latin1', lastStart, lastStart + table.numbers[table.count - 1]));
    if (hasTotal) table.count--;
    return {
      consumed: Math.min(at, end),
      lines: this.#lines,
      note: hasTotal ? 'The last row holds totals, and was passed over.' : undefined,
    };
  }

  /** Fills the table's next row. Gives the position of its line end, or a negative number. */
  scanRow(table: Table, bytes: Buffer, view: DataView, rowStart: number, end: number): number {
    const columns = this.#columns;
    const { separator, isSpaced } = this.layout;
    const separators = Math.imul(separator, 0x01010101);
    const row = table.count;
    let filled = 0;
    for (let at = rowStart, cell = 0; ; at++) {
      const column = cell < columns.length ? columns[cell] : -1;
      if (isSpaced) while (bytes[at] === SPACE) at++;
      let start = at;
      let stop: number;
      let hasQuotes = false;
      if (bytes[at] === QUOTE) {
        for (at = nextStop(view, ++start, QUOTES); ; at = nextStop(view, at + 1, QUOTES)) {
          if (bytes[at] === QUOTE) {
            if (bytes[at + 1] !== QUOTE) break;
            hasQuotes = true;
            at++;
          } else if (at >= end) return OPEN_QUOTE;
          else if (endsLine(bytes, at)) this.#lines++;
        }
        stop = at++;
        while (bytes[at] === SPACE) at++;
      } else {
        at = nextStop(view, at, separators);
        while (bytes[at] !== separator && bytes[at] !== LF && bytes[at] !== CR && at < end) {
          at = nextStop(view, at + 1, separators);
        }
        stop = at;
      }
      cell++;
      if (stop > start) filled = cell;
      if (column >= 0) {
        if (hasQuotes) putUnquoted(table, column, row, start, stop);
        else table.set(column, row, stop > start ? start : NULL_CELL, stop);
      }
      if (bytes[at] === separator) continue;
      this.cellCount = cell;
      this.filledCount = filled;
      return bytes[at] === LF || bytes[at] === CR || at === end ? at : TEXT_AFTER_QUOTE;
    }
  }

  /** The quick way, for a row with the header's number of cells and no quoted one. */
  #scanPlainRow({ cells, capacity, count }: Table, bytes: Buffer, view: DataView, rowStart: number): number {
    const columns = this.#columns;
    const width = columns.length;
    const { separator, isSpaced } = this.layout;
    const separators = Math.imul(separator, 0x01010101);
    if (isSpaced) return NOT_PLAIN;
    for (let at = rowStart, cell = 0; cell < width; at = (at + 1) | 0) {
      const start = at;
      if (bytes[at] === QUOTE) break;
      at = nextStop(view, at, separators);
      const column = columns[cell++];
      if (column >= 0) {
        const index = (Math.imul(column << 1, capacity) + count) | 0;
        cells[index] = at > start ? start : NULL_CELL;
        cells[(index + capacity) | 0] = at;
      }
      const stop = bytes[at];
      if (stop === separator) continue;
      if (cell < width || (stop !== LF && stop !== CR) || at - rowStart < width) break;
      this.cellCount = width;
      this.filledCount = width;
      return at;
    }
    return NOT_PLAIN;
  }

  #isHeader(bytes: Buffer, rowStart: number, end: number): boolean {
    const header = this.#header;
    const start = bytes[rowStart] === 0xef && end - rowStart === header.length + 3 ? rowStart + 3 : rowStart;
    if (end - start !== header.length) return false;
    for (let i = 0; i < header.length; i++) if (bytes[start + i] !== header[i]) return false;
    return true;
  }

  #isFiller(bytes: Buffer, start: number, end: number): boolean {
    return this.filledCount === 0 || FILLER_ROW.test(bytes.toString('latin1', start, end).trim());
  }

  /** A spreadsheet's sums leave some cells empty, which tells them from a record whose first cell is `total`. */
  #isTotal(row: string): boolean {
    const cells = row.split(String.fromCharCode(this.layout.separator));
    return TOTAL_ROW.test(row) && cells.some((cell) => cell === '' || cell === '""');
  }

  #problem(rowEnd: number, line: number): Problem {
    const counts = `the row has ${this.cellCount} ${this.cellCount === 1 ? 'cell' : 'cells'} and the header has ${this.#columns.length}.`;
    let reason = `${counts} Put quotes around any cell that holds the separator.`;
    if (rowEnd === OPEN_QUOTE)
      reason = 'a quoted cell is never closed. Close it, or remove the row if it is cut short.';
    else if (rowEnd === TEXT_AFTER_QUOTE)
      reason =
        'text follows the closing quote of a cell. Write a quote within a cell as "", or remove the row if it is cut short.';
    else if (this.cellCount < this.#columns.length)
      reason = `${counts} Remove the row if it is cut short, or add its cells.`;
    return { code: 'MALFORMED_INPUT', line, reason };
  }
}
