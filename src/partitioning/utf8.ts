const encoder = new TextEncoder();
// Without ignoreBOM a leading byte order mark is dropped, and two different keys would read the same.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export const utf8Bytes = (text: string): Uint8Array => encoder.encode(text);
export const utf8Text = (bytes: Uint8Array): string => decoder.decode(bytes);

/** One past the last code point: stands for a byte sequence that is not UTF-8. */
export const MALFORMED = 0x110000;

/**
 * Reads one character without allocating, and packs the answer as `codePoint << 3 | length`.
 * A bad sequence is MALFORMED, with the length that a standard decoder replaces by one U+FFFD.
 */
export function readCharacter(bytes: Uint8Array, at: number, end: number): number {
  const lead = bytes[at];
  if (lead < 0x80) return (lead << 3) | 1;
  if (lead < 0xc2 || lead > 0xf4) return (MALFORMED << 3) | 1;
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  let lowest = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  let highest = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  let codePoint = lead & (0x7f >> length);
  for (let read = 1; read < length; read++) {
    const next = at + read < end ? bytes[at + read] : 0;
    if (next < lowest || next > highest) return (MALFORMED << 3) | read;
    codePoint = (codePoint << 6) | (next & 0x3f);
    lowest = 0x80;
    highest = 0xbf;
  }
  return (codePoint << 3) | length;
}

/** -1 when the range is not valid UTF-8. */
export function countCodePoints(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let count = 0;
  for (let at = start; at < end; count++) {
    const character = readCharacter(bytes, at, end);
    if (character >> 3 === MALFORMED) return -1;
    at += character & 7;
  }
  return count;
}

export function isUtf8(bytes: Uint8Array, start = 0, end = bytes.length): boolean {
  return countCodePoints(bytes, start, end) >= 0;
}
