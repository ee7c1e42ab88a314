import type { Wanted } from '../job.js';
import { NULL_CELL } from '../record-batch.js';
import type { Table } from '../table.js';
import type { Block, ConsoleLayout, ConsolePart, Parsed, RowParser } from '../text/layout.js';

/** What kafka-console-consumer prints before a part. */
export const LABELS: Partial<Record<ConsolePart, readonly string[]>> = {
  timestamp: ['CreateTime:', 'LogAppendTime:', 'NO_TIMESTAMP'],
  partition: ['Partition:'],
  offset: ['Offset:'],
  other: ['Delivery:', 'Epoch:'],
};
export const CLOSING_LINE = 'Processed a total of ';

const LF = 0x0a;
const CR = 0x0d;

function hasText(bytes: Buffer, at: number, text: string): boolean {
  for (let i = 0; i < text.length; i++) if (bytes[at + i] !== text.charCodeAt(i)) return false;
  return true;
}

function labelLength(bytes: Buffer, at: number, labels: readonly string[]): number {
  for (const label of labels) if (hasText(bytes, at, label)) return label.length;
  return -1;
}

/** Reads the output of kafka-console-consumer. Where records start with a label, a value may run over several lines. */
export class ConsoleRows implements RowParser {
  readonly #columns: readonly number[];
  readonly #labels: readonly (readonly string[] | undefined)[];

  constructor(
    readonly layout: ConsoleLayout,
    wanted: Wanted,
  ) {
    const columns = new Map(wanted);
    this.#columns = layout.parts.map((part) => columns.get(part) ?? -1);
    this.#labels = layout.parts.map((part) => LABELS[part]);
  }

  parse(table: Table, { end, isLast, maxRows }: Block): Parsed {
    const bytes = table.bytes.subarray(0, end);
    const opening = this.#labels[0];
    const lineEnd = this.layout.lineEnd.charCodeAt(0);
    let [at, lines] = [0, 0];
    while (at < end && table.count < maxRows) {
      let [next, spanned] = [at, 0];
      do {
        next = bytes.indexOf(lineEnd, next) + 1 || end;
        spanned++;
      } while (opening && next < end && labelLength(bytes, next, opening) < 0 && !hasText(bytes, next, CLOSING_LINE));
      if (!isLast && next === end && (opening || bytes[end - 1] !== lineEnd)) break;
      let stop = next;
      while (stop > at && (bytes[stop - 1] === LF || bytes[stop - 1] === CR)) stop--;
      if (stop > at && !hasText(bytes, at, CLOSING_LINE) && !this.#addRow(table, bytes, at, stop)) {
        const parts = this.layout.parts.filter((part) => part !== 'other').join(', ');
        const reason = `the line lacks some of the parts that the first lines have (${parts}). Remove it if it is cut short. If keys or values hold line breaks, dump the topic with kcat -J.`;
        return { consumed: at, lines, problem: { code: 'MALFORMED_INPUT', line: lines, reason } };
      }
      at = next;
      lines += spanned;
    }
    return { consumed: at, lines };
  }

  #addRow(table: Table, bytes: Buffer, rowStart: number, end: number): boolean {
    const { separator, parts } = this.layout;
    const row = table.count;
    table.reserveRows(row + 1);
    for (let part = 0, at = rowStart; part < parts.length; part++) {
      const labels = this.#labels[part];
      const start = labels ? at + labelLength(bytes, at, labels) : at;
      const stop = part === parts.length - 1 ? end : this.#partEnd(bytes, part, start, end);
      if (start < at || stop < 0) return false;
      const isNull = labels ? stop === start : stop - start === 4 && hasText(bytes, start, 'null');
      if (this.#columns[part] >= 0) table.set(this.#columns[part], row, isNull ? NULL_CELL : start, stop);
      at = stop + separator.length;
    }
    table.numbers[row] = end - rowStart;
    table.count++;
    return true;
  }

  /** A key may hold the separator, as in `eu:7:{…}`, so one that a JSON value follows is preferred. */
  #partEnd(bytes: Buffer, part: number, start: number, end: number): number {
    const { separator, parts } = this.layout;
    let first = -1;
    for (let at = start; at < end; at++) {
      if (!hasText(bytes, at, separator)) continue;
      const after = at + separator.length;
      if (parts[part] !== 'key' || bytes[after] === 0x7b) return at;
      if (after + 4 === end && hasText(bytes, after, 'null')) return at;
      if (first < 0) first = at;
    }
    return first;
  }
}
