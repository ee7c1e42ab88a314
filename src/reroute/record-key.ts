import { fieldOf } from '../consumer/selectors.js';
import { KeylaneError } from '../errors.js';
import { compositeKey, firstPartEnd } from '../partitioning/composite-key.js';

function partOf(value: unknown, field: string): string | Uint8Array {
  const part = fieldOf(value, field);
  if (typeof part === 'string' || part instanceof Uint8Array) return part;
  // A larger number has already lost digits, so two ids could share a key that neither has elsewhere.
  if (typeof part === 'bigint' || typeof part === 'boolean' || Number.isSafeInteger(part)) return String(part);
  const problem = part == null ? 'is missing from the value' : 'is not text or a whole number below 2^53';
  throw new KeylaneError(
    `The record was not written: its stream makes keys from the field "${field}", which ${problem}. ` +
      'Pass the key yourself, or null for a record without one.',
    { code: 'INVALID_KEY' },
  );
}

/** The key that a plan's fields make of a value. A single field is the key as it stands, without escapes. */
export function keyFromFields(fields: readonly string[], value: unknown): Buffer {
  const parts = fields.map((field) => partOf(value, field));
  return Buffer.from(parts.length === 1 ? parts[0] : compositeKey(...parts));
}

export function countKeyParts(key: Uint8Array): number {
  let parts = 1;
  for (let end = firstPartEnd(key); end < key.length; end = firstPartEnd(key, end + 1)) parts++;
  return parts;
}
