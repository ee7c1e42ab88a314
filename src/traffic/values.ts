import type { Table } from './table.js';

const DAY_MS = 86_400_000;
const LONGEST_TIME = 27;
/** Beyond this lie only the stand-ins for infinity that databases write. */
const LAST_DATE_MS = 8e15;

const latin1 = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
const quoted = (text: string): string => JSON.stringify(/^[ -~]*$/.test(text) ? text : latin1(Buffer.from(text)));

/** A decoded value as JSON, in Latin-1 with a character for each byte, so that long integers and binary stay exact. */
function jsonOf(value: unknown): string {
  if (value == null) return 'null';
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value instanceof Date) return JSON.stringify(value);
  if (value instanceof Uint8Array) return JSON.stringify(latin1(value));
  if (Array.isArray(value)) return `[${value.map(jsonOf).join()}]`;
  // A branch of an Avro union, which users do not think of as a level.
  if ('unwrap' in value && typeof value.unwrap === 'function') return jsonOf(value.unwrap());
  let members = '';
  for (const [name, member] of Object.entries(value)) members += `,${quoted(name)}:${jsonOf(member)}`;
  return `{${members.slice(1)}}`;
}

export function putJson(table: Table, column: number, row: number, value: unknown): void {
  const text = jsonOf(value);
  const start = table.free;
  table.free += table.reserve(text.length).write(text, start, 'latin1');
  table.set(column, row, start, table.free);
}

function writeDigits(bytes: Uint8Array, start: number, length: number, value: number): number {
  for (let at = start + length - 1, rest = value; at >= start; at--) {
    const higher = Math.floor(rest / 10);
    bytes[at] = 0x30 + (rest - 10 * higher);
    rest = higher;
  }
  return start + length;
}

function putWhole(table: Table, column: number, row: number, value: number): void {
  let length = 1;
  for (let bound = 10; bound <= value; bound *= 10) length++;
  const start = table.free;
  table.free = writeDigits(table.reserve(length), start, length, value);
  table.set(column, row, start, table.free);
}

/** Formatting a date is slow, and most times fall on the day of the one before. */
const latest = { day: Number.NaN, date: '' };

/** In ISO 8601, such as `2024-01-31T09:00:00Z`, with milliseconds if there are any. NaN is null. */
export function putTime(table: Table, column: number, row: number, ms: number): void {
  if (!(Math.abs(ms) < LAST_DATE_MS)) {
    table.put(column, row, null);
    return;
  }
  const day = Math.floor(ms / DAY_MS);
  if (day !== latest.day) Object.assign(latest, { day, date: new Date(day * DAY_MS).toISOString().split('T')[0] });
  const bytes = table.reserve(LONGEST_TIME);
  const start = table.free;
  const { date } = latest;
  let at = start;
  for (let i = 0; i < date.length; i++) bytes[at++] = date.charCodeAt(i);
  const rest = ms - day * DAY_MS;
  bytes[at] = 0x54;
  at = writeDigits(bytes, at + 1, 2, Math.floor(rest / 3_600_000));
  bytes[at] = 0x3a;
  at = writeDigits(bytes, at + 1, 2, Math.floor(rest / 60_000) % 60);
  bytes[at] = 0x3a;
  at = writeDigits(bytes, at + 1, 2, Math.floor(rest / 1000) % 60);
  if (rest % 1000 !== 0) {
    bytes[at] = 0x2e;
    at = writeDigits(bytes, at + 1, 3, rest % 1000);
  }
  bytes[at++] = 0x5a;
  table.free = at;
  table.set(column, row, start, at);
}

/** Stores a decoded value as the text that a CSV or JSON export of it would have. Binary stays as it is. */
export function putValue(table: Table, column: number, row: number, value: unknown): void {
  if (value == null || value instanceof Uint8Array || typeof value === 'string') table.put(column, row, value ?? null);
  else if (typeof value === 'object') putJson(table, column, row, value);
  else {
    const number = typeof value === 'boolean' ? -1 : Number(value);
    if (number >= 0 && number < 1e15 && Number.isInteger(number)) putWhole(table, column, row, number);
    // pandas writes NaN for a missing number.
    else table.put(column, row, Number.isNaN(number) ? null : String(value));
  }
}
