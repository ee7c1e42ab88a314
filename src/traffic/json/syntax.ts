import { MAX_DEPTH } from '../limits.js';
import { viewOf } from '../table.js';
import { endsLine, firstFlagged } from '../text/characters.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_OBJECT = 0x7b;
const OPEN_LIST = 0x5b;
/** In ASCII a closing bracket is two after its opening one. */
const TO_CLOSING = 2;

/** By their first letter. Python writes the last two, although JSON has no such words. */
const WORDS = new Array<string>(256).fill('');
for (const word of ['true', 'false', 'null', 'NaN', 'Infinity']) WORDS[word.charCodeAt(0)] = word;

/** By the letter after a backslash: the byte that it stands for, or 0. */
export const SIMPLE_ESCAPES = new Uint8Array(256);
for (const letter of '"\\/bfnrt') SIMPLE_ESCAPES[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

export const HEX_DIGITS = Int8Array.from({ length: 256 }, (_, byte) => {
  const digit = Number.parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(digit) ? -1 : digit;
});

/** The first quote, backslash or control byte from `start` on, found four bytes at a time. */
export function plainTextEnd(view: DataView, start: number): number {
  for (let at = start; ; at = (at + 4) | 0) {
    const word = view.getInt32(at, true);
    // Flipping bit 1 turns a quote into 0x20, so that one subtraction finds it and the control bytes.
    const flags = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
    if (flags !== 0) return (at + firstFlagged(flags)) | 0;
  }
}

function skipDigits(view: DataView, start: number): number {
  for (let at = start; ; at = (at + 4) | 0) {
    const values = view.getInt32(at, true) ^ 0x30303030;
    const flags = (((values & 0x7f7f7f7f) + 0x76767676) | values) & 0x80808080;
    if (flags === 0) continue;
    const end = (at + firstFlagged(flags)) | 0;
    return end === start ? ~start : end;
  }
}

export function skipNumber(bytes: Uint8Array, view: DataView, start: number): number {
  let at = bytes[start] === 0x2d ? start + 1 : start;
  at = bytes[at] === 0x30 ? at + 1 : skipDigits(view, at);
  if (at >= 0 && bytes[at] === 0x2e) at = skipDigits(view, at + 1);
  if (at < 0 || (bytes[at] | 0x20) !== 0x65) return at;
  return skipDigits(view, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1);
}

/**
 * Checks JSON and steps over it. The text must be followed by a zero byte, which is valid nowhere and so ends every loop.
 * A method gives the position after what it passed, or `~position` of the first byte that is wrong.
 * Bytes above 127 are taken as they are: kcat writes binary keys that way.
 */
export class JsonSyntax {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);
  /** Line ends passed so far. */
  lines = 0;
  /** Set when a failure was for nesting. */
  isTooDeep = false;
  readonly #closers = new Uint8Array(MAX_DEPTH);

  use(bytes: Buffer): void {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.lines = 0;
    this.isTooDeep = false;
  }

  skipSpace(start: number): number {
    const { bytes } = this;
    for (let at = start; ; at++) {
      const byte = bytes[at];
      if (byte > 0x20) return at;
      if (endsLine(bytes, at)) this.lines++;
      else if (byte !== 0x20 && byte !== 0x09 && byte !== 0x0d) return at;
    }
  }

  /** Starts within a string. */
  skipRestOfString(start: number): number {
    const { bytes, view } = this;
    for (let at = plainTextEnd(view, start); ; at = plainTextEnd(view, at)) {
      if (bytes[at] === QUOTE) return at + 1;
      if (bytes[at] !== BACKSLASH) return ~at;
      if (SIMPLE_ESCAPES[bytes[at + 1]] !== 0) at += 2;
      else if (bytes[at + 1] !== 0x75) return ~(at + 1);
      else {
        const end = at + 6;
        for (at += 2; at < end; at++) if (HEX_DIGITS[bytes[at]] < 0) return ~at;
      }
    }
  }

  skipWord(start: number, word: string): number {
    for (let i = 0; i < word.length; i++) if (this.bytes[start + i] !== word.charCodeAt(i)) return ~(start + i);
    return start + word.length;
  }

  /** `depth` counts the objects and lists around the value. */
  skipValue(start: number, depth: number): number {
    const { bytes } = this;
    const closers = this.#closers;
    let open = 0;
    let at = start;
    for (;;) {
      if (open > 0 && closers[open - 1] === OPEN_OBJECT + TO_CLOSING) at = this.#skipName(at);
      if (at < 0) return at;
      if (bytes[at] <= 0x20) at = this.skipSpace(at);
      const first = bytes[at];
      if (first === OPEN_OBJECT || first === OPEN_LIST) {
        this.isTooDeep = depth + open >= MAX_DEPTH;
        if (this.isTooDeep) return ~at;
        closers[open++] = first + TO_CLOSING;
        if (bytes[++at] <= 0x20) at = this.skipSpace(at);
        if (bytes[at] !== first + TO_CLOSING) continue;
      } else at = this.#skipScalar(at, first);
      for (; ; at++, open--) {
        if (at < 0 || open === 0) return at;
        if (bytes[at] <= 0x20) at = this.skipSpace(at);
        if (bytes[at] !== closers[open - 1]) break;
      }
      if (bytes[at] !== COMMA) return ~at;
      at++;
    }
  }

  #skipScalar(at: number, first: number): number {
    if (first === QUOTE) return this.skipRestOfString(at + 1);
    const word = first === 0x2d && this.bytes[at + 1] === 0x49 ? '-Infinity' : WORDS[first];
    return word === '' ? skipNumber(this.bytes, this.view, at) : this.skipWord(at, word);
  }

  /** Passes a member's name and its colon. */
  #skipName(start: number): number {
    const { bytes } = this;
    let at = bytes[start] <= 0x20 ? this.skipSpace(start) : start;
    if (bytes[at] !== QUOTE) return ~at;
    at = this.skipRestOfString(at + 1);
    if (at < 0) return at;
    if (bytes[at] <= 0x20) at = this.skipSpace(at);
    return bytes[at] === COLON ? at + 1 : ~at;
  }
}
