import { MAX_COLUMNS } from '../limits.js';
import { PADDING, Table, viewOf } from '../table.js';
import type { CsvLayout, Recognised } from '../text/layout.js';
import { CsvRows } from './rows.js';

const SEPARATORS = [',', '\t', ';', '|'];
const COMMENT = 0x23;
/** A date, a fraction or a long number, which columns are hardly ever named. */
const LIKE_A_VALUE = /^(?:\d+[-/.,]\d+[-/.:\d TZ]*|\d{5,})$/;
const ROWS_JUDGED = 60;
const ROWS_BELOW_HEADER = 6;

/** Excel's way to name the separator. */
const SEPARATOR_LINE = /^"?sep=(.)"?[\r\n]+/i;

interface Row {
  readonly start: number;
  readonly end: number;
  readonly cells: number;
  readonly filled: number;
}

interface Reading {
  readonly separator: number;
  /** Those that are not empty. */
  readonly rows: readonly Row[];
  /** The number of cells that most rows have, and the share of rows that have it. */
  readonly width: number;
  readonly agreement: number;
}

const bareLayout = (separator: number, names: readonly string[] = [], isSpaced = true): CsvLayout => {
  return { kind: 'csv', separator, isSpaced, names, header: '' };
};

function readWith(separator: number, table: Table, start: number, end: number): Reading {
  const parser = new CsvRows(bareLayout(separator), []);
  const view = viewOf(table.bytes);
  const rows: Row[] = [];
  const tally = new Map<number, number>();
  let broken = 0;
  for (let at = start; at < end && rows.length < ROWS_JUDGED; ) {
    const rowEnd = parser.scanRow(table, table.bytes, view, at, end);
    if (rowEnd < 0) {
      broken = 1;
      break;
    }
    if (parser.filledCount > 0) {
      rows.push({ start: at, end: rowEnd, cells: parser.cellCount, filled: parser.filledCount });
      tally.set(parser.cellCount, (tally.get(parser.cellCount) ?? 0) + 1);
    }
    at = rowEnd + 1;
  }
  const [width, count] = [...tally].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
  return { separator, rows, width, agreement: count / (rows.length + broken || 1) };
}

function cellsOf(table: Table, separator: number, { start, cells }: Row, end: number): string[] {
  const names = Array.from({ length: Math.min(cells, MAX_COLUMNS + 1) }, (_, index) => String(index));
  const row = new Table(names.length, 1);
  row.state = { ...row.state, memory: table.bytes.buffer, free: table.free };
  const parser = new CsvRows(
    bareLayout(separator, names),
    names.map((name, index) => [name, index]),
  );
  parser.scanRow(row, row.bytes, viewOf(row.bytes), start, end);
  return names.map((_, index) => row.text(index, 0)?.trim() ?? '');
}

const fullestOf = ({ rows, width }: Reading): number =>
  Math.max(...rows.filter(({ cells }) => cells === width).map(({ filled }) => filled));

/** Titles and notes above the header fill fewer cells than it does, even where a spreadsheet has padded them. */
function findHeader(reading: Reading, head: Buffer): number {
  const { rows, width } = reading;
  const fullest = fullestOf(reading);
  const isHeader = ({ start, cells, filled }: Row): boolean =>
    filled > fullest / 2 && (cells === width || (cells >= Math.min(fullest, 4) && head[start] !== COMMENT));
  return Math.max(0, rows.findIndex(isHeader));
}

/** A column may lack a name and still hold values. */
function headerAt(reading: Reading, index: number): Row {
  const row = reading.rows[index] ?? { start: 0, end: 0, cells: 0, filled: 0 };
  return { ...row, filled: Math.max(row.filled, Math.min(row.cells, fullestOf(reading))) };
}

/** Merged cells that head groups of columns, as in `Customer,,Order,`, above a row that names every column. */
function isGroupsRow([groups, names, ...records]: readonly string[][]): boolean {
  const hasGap = groups.some((cell, column) => cell === '' && column > 0);
  if (records.length < 2 || !hasGap || names.some((cell) => !/^\p{L}/u.test(cell))) return false;
  return names.some((_, column) => records.every((cells) => /^[-+]?\d/.test(cells[column] ?? '')));
}

/** Units or a rule under the header: no digits, and only over columns that go on to hold numbers. */
function isUnitsRow([units, ...records]: readonly string[][]): boolean {
  if (records.length < 2) return false;
  const holdsNumbers = (column: number): boolean =>
    records.some((cells) => cells[column]) && records.every((cells) => /^[-+\d.,\s]*$/.test(cells[column] ?? ''));
  if (units.length > 1 && units.every((cell) => /^-{2,}$/.test(cell))) return true;
  return (
    units.includes('') &&
    units.every((cell, column) => cell === '' || (/^\D{1,12}$/.test(cell) && holdsNumbers(column)))
  );
}

/** Names for columns that have none, or that share one. */
function distinctNames(cells: readonly string[]): string[] {
  const names = new Set<string>();
  for (const [index, cell] of cells.entries()) {
    let name = cell || `column${index + 1}`;
    while (names.has(name)) name += `_${index + 1}`;
    names.add(name);
  }
  return [...names];
}

/** Finds the separator and the header. Any text can be read as one column, so this never declines. */
export function recogniseCsv(head: Buffer): Recognised {
  const table = new Table(0);
  table.reserve(head.length + PADDING).set(head);
  table.free = head.length + PADDING;
  const stated = SEPARATOR_LINE.exec(head.toString('latin1', 0, 16));
  const readings = (stated ? [stated[1]] : SEPARATORS).map((separator) =>
    readWith(separator.charCodeAt(0), table, stated?.[0].length ?? 0, head.length),
  );
  const [reading = readings[0]] = readings
    .filter(({ width }) => width > 1)
    .sort((a, b) => b.agreement - a.agreement || b.width - a.width);
  const { separator, rows } = reading;
  const cellsFrom = (first: number, count: number): string[][] =>
    rows.slice(first, first + count).map((next) => cellsOf(table, separator, next, head.length));
  let above = findHeader(reading, head);
  if (rows.length > 0 && isGroupsRow(cellsFrom(above, ROWS_BELOW_HEADER))) above++;
  const row = headerAt(reading, above);
  const names = distinctNames(cellsOf(table, separator, row, head.length).slice(0, row.filled));
  const header = head.toString('latin1', row.start, row.end);
  const gaps = header.split(String.fromCharCode(separator)).slice(1, row.filled);
  const isSpaced = gaps.length > 0 && gaps.every((gap) => gap.startsWith(' '));
  const hasUnits = isUnitsRow(cellsFrom(above + 1, ROWS_BELOW_HEADER));
  const notes = [];
  if (above > 0) notes.push(`Lines above the header that were passed over: ${above}.`);
  if (names.some((name) => LIKE_A_VALUE.test(name)))
    notes.push(
      'The first row was taken as the header, but looks like a record. If it is one, add a row of names above it.',
    );
  if (hasUnits) notes.push('The row under the header holds units, and was passed over.');
  return {
    layout: { kind: 'csv', separator, isSpaced, names, header },
    format: 'CSV',
    names: new Map(names.map((name) => [name, true])),
    skippedBytes: hasUnits ? rows[above + 2].start : row.start,
    notes,
  };
}
