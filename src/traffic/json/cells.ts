import type { Table } from '../table.js';
import { HEX_DIGITS, SIMPLE_ESCAPES } from './syntax.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

function codeUnitAt(bytes: Uint8Array, at: number): number {
  let unit = 0;
  for (let i = at; i < at + 4; i++) unit = (unit << 4) | HEX_DIGITS[bytes[i]];
  return unit;
}

/** Writes the inside of a valid JSON string as the bytes that it stands for, which are never more. Gives their end. */
export function unescapeInto(target: Buffer, free: number, bytes: Uint8Array, start: number, end: number): number {
  let next = free;
  for (let at = start; at < end; ) {
    const byte = bytes[at++];
    if (byte !== BACKSLASH) target[next++] = byte;
    else if (bytes[at] !== 0x75) target[next++] = SIMPLE_ESCAPES[bytes[at++]];
    else {
      const unit = codeUnitAt(bytes, at + 1);
      at += 5;
      if (unit < 0x80) target[next++] = unit;
      else {
        const low =
          unit >> 10 === 0x36 && bytes[at] === BACKSLASH && bytes[at + 1] === 0x75 ? codeUnitAt(bytes, at + 2) : 0;
        const isPair = low >> 10 === 0x37;
        if (isPair) at += 6;
        next += target.write(isPair ? String.fromCharCode(unit, low) : String.fromCharCode(unit), next);
      }
    }
  }
  return next;
}

export function putUnescaped(table: Table, column: number, row: number, start: number, end: number): void {
  const bytes = table.reserve(end - start);
  const { free } = table;
  table.free = unescapeInto(bytes, free, bytes, start, end);
  table.set(column, row, free, table.free);
}

/** Stores an object or a list without white space, so that indenting a file changes no key. */
export function putCompacted(table: Table, column: number, row: number, start: number, end: number): void {
  const bytes = table.reserve(end - start);
  let next = table.free;
  let isInString = false;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (isInString || byte > 0x20) bytes[next++] = byte;
    if (byte === BACKSLASH) bytes[next++] = bytes[++at];
    else if (byte === QUOTE) isInString = !isInString;
  }
  table.set(column, row, table.free, next);
  table.free = next;
}
