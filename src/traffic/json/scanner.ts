import type { Wanted } from '../job.js';
import { NULL_CELL } from '../record-batch.js';
import type { Table } from '../table.js';
import { putCompacted, putUnescaped } from './cells.js';
import { type Place, Shapes, type Step } from './shapes.js';
import { JsonSyntax, plainTextEnd, skipNumber } from './syntax.js';
import type { Traced, ValueKind } from './template.js';

const QUOTE = 0x22;
const OPEN_OBJECT = 0x7b;

/** Picks fields out of JSON objects without building them. A number keeps its digits, so no id is rounded. NaN is null. */
export class JsonScanner {
  readonly json = new JsonSyntax();
  readonly #shapes: Shapes;
  readonly columns: Int32Array;

  constructor(wanted: Wanted) {
    this.#shapes = new Shapes(wanted);
    this.columns = Int32Array.from(new Set(wanted.map(([, column]) => column)));
  }

  clearRow(table: Table, row: number): void {
    const { columns } = this;
    const { cells, capacity } = table;
    for (let i = 0; i < columns.length; i++) cells[2 * columns[i] * capacity + row] = NULL_CELL;
  }

  /** Fills a row from the object whose brace is at `start`. Gives its end, or `~position` of the fault. */
  scanObject(table: Table, row: number, start: number, trace?: Traced[]): number {
    const { json } = this;
    const { bytes, view } = json;
    this.clearRow(table, row);
    let place: Place = this.#shapes.start;
    let at = start + 1;
    for (;;) {
      let step: Step | undefined = place.first;
      while (step !== undefined && !step.isAt(view, at)) step = step.next;
      if (step === undefined) {
        const learned = this.#shapes.learn(place, json, at);
        if (typeof learned === 'number') return learned;
        step = learned;
      }
      at = (at + step.length) | 0;
      if (step.lines !== 0) json.lines += step.lines;
      trace?.push({ step });
      if (step.to === undefined) return at;
      place = step.to;
      if (step.closes) continue;

      if (bytes[at] <= 0x20) at = json.skipSpace(at);
      if (trace) trace[trace.length - 1].kind = this.#kindAt(place, at);
      if (bytes[at] === OPEN_OBJECT && place.inside !== undefined) {
        if (place.column >= 0) this.#keepEntered(table, row, place, at);
        place = place.inside;
        at++;
      } else at = this.scanValue(table, row, place, at);
      if (at < 0) return at;
    }
  }

  /** Passes the value whose first byte is at `start`, and keeps it if it is wanted. */
  scanValue(table: Table, row: number, place: Place, start: number): number {
    const { json } = this;
    const { bytes, view } = json;
    const { column } = place;
    const first = bytes[start];
    if (first === QUOTE) {
      const stop = plainTextEnd(view, start + 1);
      if (bytes[stop] === QUOTE) {
        if (column >= 0) table.set(column, row, start + 1, stop);
        return (stop + 1) | 0;
      }
      const end = json.skipRestOfString(stop);
      if (end >= 0 && column >= 0) putUnescaped(table, column, row, start + 1, end - 1);
      return end;
    }
    if (first > 0x39 || first < 0x30) return this.#scanOther(table, row, place, start);
    const end = skipNumber(bytes, view, start);
    if (column >= 0) table.set(column, row, start, end);
    return end;
  }

  #kindAt({ inside }: Place, start: number): ValueKind {
    const { bytes, view } = this.json;
    const first = bytes[start];
    if (first === QUOTE) return bytes[plainTextEnd(view, start + 1)] === QUOTE ? 'text' : 'other';
    if (first === OPEN_OBJECT && inside) return 'entered';
    return first === 0x2d || (first >= 0x30 && first <= 0x39) ? 'number' : 'other';
  }

  /** For an object that is wanted both whole and by its members. */
  #keepEntered(table: Table, row: number, place: Place, start: number): void {
    const { lines } = this.json;
    this.#scanOther(table, row, place, start);
    this.json.lines = lines;
  }

  #scanOther(table: Table, row: number, { column, object }: Place, start: number): number {
    const end = this.json.skipValue(start, object.depth);
    if (end < 0 || column < 0) return end;
    const first = this.json.bytes[start];
    if (first === OPEN_OBJECT || first === 0x5b) putCompacted(table, column, row, start, end);
    else table.set(column, row, (first | 0x20) === 0x6e ? NULL_CELL : start, end);
    return end;
  }
}
