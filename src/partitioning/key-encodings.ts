import { KeylaneError } from '../errors.js';
import { formatKey } from './key-text.js';
import { utf8Bytes } from './utf8.js';

export const KEY_ENCODINGS = ['utf8', 'hex', 'int32', 'int64', 'uuid'] as const;
export type KeyEncoding = (typeof KEY_ENCODINGS)[number];

type TypedKey = string | number | bigint;

function notEncodable(key: unknown, encoding: KeyEncoding, expected: string): KeylaneError {
  const shown = formatKey(utf8Bytes(String(key)));
  return new KeylaneError(`Cannot encode ${shown} as ${encoding}: it must be ${expected}.`, { code: 'INVALID_KEY' });
}

function integerBytes(key: TypedKey, encoding: KeyEncoding, bits: number): Uint8Array {
  const isWhole =
    typeof key === 'bigint' || Number.isSafeInteger(key) || (typeof key === 'string' && /^[+-]?\d{1,40}$/.test(key));
  if (!isWhole || BigInt.asIntN(bits, BigInt(key)) !== BigInt(key)) {
    const limit = 1n << BigInt(bits - 1);
    const advice = typeof key === 'number' && bits > 53 ? ', given as a bigint or a string past 2^53' : '';
    throw notEncodable(key, encoding, `a whole number from ${-limit} to ${limit - 1n}${advice}`);
  }
  const bytes = new Uint8Array(bits / 8);
  let rest = BigInt(key);
  for (let at = bytes.length - 1; at >= 0; at--, rest >>= 8n) bytes[at] = Number(rest & 0xffn);
  return bytes;
}

function hexBytes(key: TypedKey): Uint8Array {
  const digits = String(key).replace(/^0x|[\s:]/gi, '');
  if (digits.length % 2 !== 0 || /[^0-9a-f]/i.test(digits)) throw notEncodable(key, 'hex', 'pairs of hex digits');
  return Uint8Array.from(digits.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

const UUID = /^\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?$/i;

function uuidBytes(key: TypedKey): Uint8Array {
  const groups = UUID.exec(String(key));
  if (!groups) throw notEncodable(key, 'uuid', '32 hex digits, as in 123e4567-e89b-12d3-a456-426614174000');
  return utf8Bytes(groups.slice(1).join('-').toLowerCase());
}

/**
 * The bytes that Java's serializers write for a typed key: integers are big-endian, and a UUID is its lower-case text.
 * Partitioners see only these bytes, so `42` as text and as int64 are different keys.
 */
export function encodeKey(key: string | number | bigint, encoding: KeyEncoding = 'utf8'): Uint8Array {
  switch (encoding) {
    case 'utf8':
      return utf8Bytes(String(key));
    case 'hex':
      return hexBytes(key);
    case 'int32':
      return integerBytes(key, encoding, 32);
    case 'int64':
      return integerBytes(key, encoding, 64);
    case 'uuid':
      return uuidBytes(key);
    default:
      throw new KeylaneError(`There is no key encoding "${encoding}". Choose one of: ${KEY_ENCODINGS.join(', ')}.`, {
        code: 'INVALID_OPTION',
      });
  }
}
