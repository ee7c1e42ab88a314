import type { Header, RecordData } from '../cluster/port.js';
import type { ConsumedRecord, RecordSelector } from './types.js';

export type AnySelector = RecordSelector<unknown, unknown>;

export function headerValue(headers: readonly Header[], name: string): Buffer | undefined {
  return headers.findLast((header) => header[0] === name)?.[1] ?? undefined;
}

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

/** Reads a header, or a field of a JSON value, from the stored bytes alone. */
export function selectStored(selector: Exclude<AnySelector, CallableFunction>, record: RecordData): Buffer | undefined {
  if ('header' in selector) return headerValue(record.headers, selector.header);
  return bytesOf(fieldOf(parseJson(record.value), selector.field));
}

export function selectDecoded(selector: AnySelector, record: ConsumedRecord<unknown, unknown>): Buffer | undefined {
  if (typeof selector === 'function') return bytesOf(selector(record));
  if ('header' in selector) return headerValue(record.headerList, selector.header);
  return bytesOf(fieldOf(Buffer.isBuffer(record.value) ? parseJson(record.value) : record.value, selector.field));
}
