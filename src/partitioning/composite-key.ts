import { KeylaneError } from '../errors.js';
import { utf8Bytes, utf8Text } from './utf8.js';

// Parts are joined by `|`, and a `|` or `\` inside a part gets a `\` before it.
// Neither byte occurs within a longer UTF-8 character, so the rule is the same for text and for bytes.
export const PART_SEPARATOR = 0x7c;
const ESCAPE = 0x5c;

export type KeyPart = string | number | bigint;

function invalidPart(problem: string): KeylaneError {
  return new KeylaneError(`Cannot make a composite key: ${problem}.`, { code: 'INVALID_KEY' });
}

function partText(part: unknown, index: number): string {
  if (typeof part === 'string') return part;
  if (typeof part === 'bigint' || Number.isSafeInteger(part)) return String(part);
  const shown = typeof part === 'number' || part == null ? String(part) : `of type ${typeof part}`;
  throw invalidPart(`part ${index + 1} is ${shown}. Pass a string, bytes, a bigint or a whole number below 2^53`);
}

const NEEDS_ESCAPE = /[|\\]/;
const escapeText = (text: string): string => (NEEDS_ESCAPE.test(text) ? text.replace(/[|\\]/g, '\\$&') : text);

/** `compositeKey('acme', 42)` is `acme|42`. Different parts always give different keys. The first part is the tenant. */
export function compositeKey(...parts: readonly KeyPart[]): string;
export function compositeKey(...parts: readonly (KeyPart | Uint8Array)[]): string | Uint8Array;
export function compositeKey(...parts: readonly (KeyPart | Uint8Array)[]): string | Uint8Array {
  if (parts.length === 0) throw invalidPart('it needs at least one part');
  if (parts.some((part) => part instanceof Uint8Array)) {
    return joinKeyParts(
      parts.map((part, index) => (part instanceof Uint8Array ? part : utf8Bytes(partText(part, index)))),
    );
  }
  return parts.map((part, index) => escapeText(partText(part, index))).join('|');
}

/** The parts of a composite key, as text. */
export function splitCompositeKey(key: string | Uint8Array): string[] {
  return splitKeyParts(typeof key === 'string' ? utf8Bytes(key) : key).map(utf8Text);
}

/** Escapes one part into `target`, which needs room for twice its length, and returns the position after it. */
export function writeKeyPart(target: Uint8Array, at: number, part: Uint8Array, start = 0, end = part.length): number {
  let next = at;
  for (let i = start; i < end; i++) {
    if (part[i] === PART_SEPARATOR || part[i] === ESCAPE) target[next++] = ESCAPE;
    target[next++] = part[i];
  }
  return next;
}

export function joinKeyParts(parts: readonly Uint8Array[]): Uint8Array {
  const key = new Uint8Array(parts.reduce((room, part) => room + 2 * part.length + 1, 0));
  let length = 0;
  parts.forEach((part, index) => {
    if (index > 0) key[length++] = PART_SEPARATOR;
    length = writeKeyPart(key, length, part);
  });
  return key.slice(0, length);
}

/** Where the first part ends, without allocating. Up to there the bytes equal `joinKeyParts([firstPart])`. */
export function firstPartEnd(key: Uint8Array, start = 0, end = key.length): number {
  for (let at = start; at < end; at++) {
    if (key[at] === PART_SEPARATOR) return at;
    if (key[at] === ESCAPE) at++;
  }
  return end;
}

function unescapePart(key: Uint8Array, start: number, end: number): Uint8Array {
  const part = new Uint8Array(end - start);
  let length = 0;
  for (let at = start; at < end; at++) {
    if (key[at] === ESCAPE && at + 1 < end && (key[at + 1] === ESCAPE || key[at + 1] === PART_SEPARATOR)) at++;
    part[length++] = key[at];
  }
  return part.subarray(0, length);
}

export function firstKeyPart(key: Uint8Array): Uint8Array {
  return unescapePart(key, 0, firstPartEnd(key));
}

/** Takes any bytes: a key without a separator is one part. */
export function splitKeyParts(key: Uint8Array): Uint8Array[] {
  const parts: Uint8Array[] = [];
  for (let start = 0; start <= key.length; ) {
    const end = firstPartEnd(key, start);
    parts.push(unescapePart(key, start, end));
    start = end + 1;
  }
  return parts;
}
