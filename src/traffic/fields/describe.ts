import type { Table } from '../table.js';
import type { FieldSample } from '../types.js';
import { dateOrderOf, parseTime } from './times.js';

const VALUES_JUDGED = 40;
const TIME_NAME = /time|date|epoch|created|updated|(?:^|[._ -])(?:ts|at|on)(?:$|[._ -])/i;
const CAMEL_TIME_NAME = /[a-z](?:At|Ts|On)$/;
const NUMBER = /^-?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?$/i;
const WHOLE_AS_FLOAT = /^-?\d+[.,]0+$|^\d(?:[.,]\d+)?e\+\d\d$/i;
const PLAUSIBLE_MS = { from: Date.UTC(1990, 0), to: Date.UTC(2100, 0) };

/** A bare number counts as a time only under a name that says so: ids look the same. */
function isTime(value: string, hasTimeName: boolean): boolean {
  if (value.length > 80) return false;
  const ms = parseTime(value, dateOrderOf(value) === 'mdy' ? 'mdy' : 'dmy');
  return NUMBER.test(value) ? hasTimeName && ms >= PLAUSIBLE_MS.from && ms < PLAUSIBLE_MS.to : !Number.isNaN(ms);
}

function kindOf(name: string, values: readonly string[]): FieldSample['kind'] {
  if (name === '@timestamp' && values.every((value) => NUMBER.test(value))) return 'time';
  if (values.length === 0) return 'text';
  const hasTimeName = TIME_NAME.test(name) || CAMEL_TIME_NAME.test(name);
  const judged = values.slice(0, VALUES_JUDGED);
  if (judged.filter((value) => isTime(value, hasTimeName)).length > 0.7 * judged.length) return 'time';
  if (values.every((value) => /^(?:true|false)$/i.test(value))) return 'boolean';
  if (values.every((value) => /^-?\d+$/.test(value) || WHOLE_AS_FLOAT.test(value))) return 'integer';
  return values.every((value) => NUMBER.test(value)) ? 'decimal' : 'text';
}

export function describeField(name: string, table: Table, column: number): FieldSample {
  const values = new Set<string>();
  let [present, bytes] = [0, 0];
  for (let row = 0; row < table.count; row++) {
    const value = table.text(column, row, 'latin1');
    if (value === null) continue;
    values.add(value);
    present++;
    bytes += value.length;
  }
  const kind = kindOf(name, [...values]);
  const hasPassedAsFloat = kind === 'integer' && [...values].some((value) => WHOLE_AS_FLOAT.test(value));
  return { name, kind, present, distinct: values.size, averageBytes: bytes / (present || 1), hasPassedAsFloat };
}
