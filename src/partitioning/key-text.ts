import { isUtf8, utf8Text } from './utf8.js';

/** Characters that move the cursor, reorder text or cannot be seen. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
/** Text that would be mistaken for another key if it were shown bare. */
const MISLEADING = /^$|^["\s]|\s$|^0x|^\(no key\)$/;

export function toHex(bytes: Uint8Array): string {
  let hex = '';
  for (const byte of bytes) hex += byte.toString(16).padStart(2, '0');
  return hex;
}

/** Makes any text safe for one line of a log or terminal. */
export function escapeInvisible(text: string): string {
  return text.replace(INVISIBLE, (found) => SHORT_ESCAPES[found] ?? `\\u{${found.codePointAt(0)?.toString(16)}}`);
}

/** Binary keys such as a small int64 are often valid UTF-8 too; control bytes other than white space give them away. */
function isText(key: Uint8Array): boolean {
  return isUtf8(key) && key.every((byte) => byte >= 0x20 || byte === 0x09 || byte === 0x0a || byte === 0x0d);
}

function fullKeyText(key: Uint8Array): string {
  if (!isText(key)) return `0x${toHex(key)}`;
  const text = utf8Text(key);
  if (!MISLEADING.test(text) && escapeInvisible(text) === text) return text;
  return `"${escapeInvisible(text.replace(/["\\]/g, '\\$&'))}"`;
}

/**
 * A key for people to read: ordinary text as it is, odd text in quotes, and binary as `0x…`.
 * Different keys never look the same, unless they are cut at `maxCharacters`.
 */
export function formatKey(key: Uint8Array | null, maxCharacters = 120): string {
  if (key === null) return '(no key)';
  const text = fullKeyText(key);
  if (text.length <= maxCharacters) return text;
  return `${text.slice(0, maxCharacters - 1).replace(/\p{Cs}$/u, '')}…`;
}
