import { NULL_CELL } from '../record-batch.js';
import type { Table } from '../table.js';
import type { JsonScanner } from './scanner.js';
import type { Place, Step } from './shapes.js';
import { skipNumber } from './syntax.js';

/** A longer template takes more time to compile than it saves. */
const MAX_STEPS = 48;
const NULL_WORD = Buffer.from('null').readInt32LE();

export type ValueKind = 'text' | 'number' | 'entered' | 'other';

/** One step of a record, with the kind of value that followed it. */
export interface Traced {
  readonly step: Step;
  kind?: ValueKind;
}

/** A record as the scanner saw it, with the text from the end of the record before it up to its own brace. */
export interface Trace {
  readonly opening: Buffer;
  readonly openingLines: number;
  readonly steps: readonly Traced[];
}

/**
 * Starts at the end of a record, and adds those that follow for as long as they have the template's shape.
 * Gives the end of the last. It refuses nothing: whatever differs is left to the scanner.
 */
export type Template = (table: Table, start: number, maxRows: number) => number;

/** The text enters the code as numbers only, so no input can change what the code does. */
function literalCode(text: Buffer): string {
  const width = text.length >= 8 ? 8 : text.length >= 4 ? 4 : 1;
  const differences: string[] = [];
  for (let next = 0; next < text.length; next += width) {
    const at = Math.min(next, text.length - width);
    const [type, value] =
      width === 8
        ? ['Float64', text.readDoubleLE(at)]
        : width === 4
          ? ['Int32', text.readInt32LE(at)]
          : ['Uint8', text[at]];
    differences.push(`view.get${type}(at + ${at} | 0, true) !== ${value}`);
  }
  return `if (${differences.join(' || ')}) break; at = at + ${text.length} | 0;`;
}

const cellCode = (column: number, start: string | number, end: string | number): string =>
  column < 0 ? '' : `cells[starts${column} + row | 0] = ${start}; cells[ends${column} + row | 0] = ${end};`;

/** `plainTextEnd` written out, since the compiler would not inline so many calls. */
const TEXT = `
  if ((word & 255) !== 0x22) break;
  for (from = to = at + 1 | 0; ; to = to + 4 | 0) {
    word = view.getInt32(to, true);
    flags = ((word ^ 0x02020202) - 0x21212121 | (word ^ 0x5c5c5c5c) - 0x01010101) & ~word & 0x80808080;
    if (flags !== 0) break;
  }
  to = to + (31 - Math.clz32(flags & -flags) >> 3) | 0;
  if (view.getUint8(to) !== 0x22) break;
  next = to + 1 | 0;`;

const NUMBER = 'from = at; next = to = skipNumber(bytes, view, at); if (to < 0) break;';

function valueCode({ column }: Place, kind: ValueKind, index: number): string {
  if (kind === 'entered') return literalCode(Buffer.from('{'));
  if (kind === 'other') {
    return `if (bytes[at] <= 0x20 || (at = scanner.scanValue(table, row, places[${index}], at)) < 0) break;`;
  }
  // A null has no branch of its own, or the first one would have the function compiled again.
  return `
    word = view.getInt32(at, true); from = ${NULL_CELL}; next = to = at + 4 | 0;
    if (word !== ${NULL_WORD}) { ${kind === 'text' ? TEXT : NUMBER} }
    ${cellCode(column, 'from', 'to')} at = next;`;
}

function templateCode({ opening, openingLines, steps }: Trace, columns: readonly number[]): string {
  const found = new Set(steps.map(({ step, kind }) => kind && step.to?.column));
  const lines = steps.reduce((total, { step }) => total + step.lines, openingLines);
  const members = steps.map(
    ({ step, kind }, index) => literalCode(step.text) + (kind ? valueCode(step.to as Place, kind, index) : ''),
  );
  return `return function template(table, start, maxRows) {
    const { json } = scanner, { bytes, view } = json, { cells, numbers, capacity } = table;
    ${columns.map((at) => `const starts${at} = ${2 * at} * capacity, ends${at} = starts${at} + capacity;`).join('')}
    let row = table.count, lines = json.lines, end = start, word = 0, flags = 0, from = 0, to = 0, next = 0;
    for (let at = start; row < maxRows; end = at) {
      ${literalCode(opening)}
      ${members.join('\n')}
      ${columns.map((column) => (found.has(column) ? '' : cellCode(column, NULL_CELL, NULL_CELL))).join('')}
      numbers[row] = at - end - ${opening.length - 1};
      table.count = row = row + 1 | 0;
      json.lines = lines = json.lines + ${lines} | 0;
    }
    json.lines = lines;
    return end;
  }`;
}

/** The template would have to enter such an object and keep it too, or to find out whether a value is one. */
const isBeyondTemplates = ({ step: { to }, kind }: Traced): boolean =>
  kind === 'entered' ? (to as Place).column >= 0 : kind === 'other' && to?.inside !== undefined;

/** Writes straight code for one shape of record, which takes half the scanner's time. */
export function compileTemplate(trace: Trace, scanner: JsonScanner): Template | undefined {
  if (trace.steps.length > MAX_STEPS || trace.steps.some(isBeyondTemplates)) return undefined;
  const places = trace.steps.map(({ step }) => step.to);
  const code = templateCode(trace, [...scanner.columns]);
  try {
    return new Function('scanner', 'places', 'skipNumber', code)(scanner, places, skipNumber);
  } catch (error) {
    // Node can be told to run no generated code.
    if (error instanceof EvalError) return undefined;
    throw error;
  }
}
