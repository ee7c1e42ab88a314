import { headerValue } from '../cluster/headers.js';
import type { RecordData } from '../cluster/port.js';
import type { ConsumedRecord, RecordSelector } from './types.js';

export type AnySelector = RecordSelector<unknown, unknown>;

export function fieldOf(value: unknown, path: string): unknown {
  let found = value;
  for (const name of path.split('.')) {
    if (typeof found !== 'object' || found === null || !Object.hasOwn(found, name)) return undefined;
    found = (found as Record<string, unknown>)[name];
  }
  return found;
}

export function parseJson(bytes: Buffer | null): unknown {
  try {
    return bytes && JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

function bytesOf(value: unknown): Buffer | undefined {
  if (value === undefined || value === null) return undefined;
  if (value instanceof Uint8Array) return Buffer.from(value);
  return Buffer.from(typeof value === 'object' ? JSON.stringify(value) : String(value));
}

/** Strings are matched too, so that digits inside one are passed over. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const WHOLE_NUMBER = /^-?\d+$/;

const isRounded = (value: unknown): boolean => typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** JSON.parse rounds a 64-bit id, so whole numbers beyond 2^53 are read again as text. */
function jsonField(bytes: Buffer | null, path: string): unknown {
  const found = fieldOf(parseJson(bytes), path);
  if (!isRounded(found) && (typeof found !== 'object' || found === null)) return found;
  const quoted = String(bytes).replace(STRING_OR_NUMBER, (token) =>
    WHOLE_NUMBER.test(token) && isRounded(Number(token)) ? `"${token}"` : token,
  );
  return fieldOf(JSON.parse(quoted), path);
}

/** Reads a header, or a field of a JSON value, from the stored bytes alone. */
export function selectStored(selector: Exclude<AnySelector, CallableFunction>, record: RecordData): Buffer | undefined {
  if ('header' in selector) return headerValue(record.headers, selector.header);
  return bytesOf(jsonField(record.value, selector.field));
}

/** `storedValue` has the digits that a JSON deserializer rounded away. */
export function selectDecoded(
  selector: AnySelector,
  record: ConsumedRecord<unknown, unknown>,
  storedValue: Buffer | null = null,
): Buffer | undefined {
  if (typeof selector === 'function') return bytesOf(selector(record));
  if ('header' in selector) return headerValue(record.headerList, selector.header);
  if (Buffer.isBuffer(record.value)) return bytesOf(jsonField(record.value, selector.field));
  const decoded = fieldOf(record.value, selector.field);
  const exact = isRounded(decoded) ? jsonField(storedValue, selector.field) : undefined;
  return bytesOf(exact !== undefined && Number(exact) === decoded ? exact : decoded);
}
