import { countCodePoints, MALFORMED, readCharacter } from './utf8.js';

/** Hashes `bytes[start..end)` to an int32, without allocating. */
export type Hash = (bytes: Uint8Array, start?: number, end?: number) => number;

const MURMUR_SEED = 0x9747b28c;
const MURMUR_FACTOR = 0x5bd1e995;

/** The bytes from `at` to `end`, at most four, as a little-endian number. */
function littleEndian(bytes: Uint8Array, at: number, end: number): number {
  let value = 0;
  for (let i = Math.min(at + 4, end) - 1; i >= at; i--) value = (value << 8) | bytes[i];
  return value;
}

/** Kafka's murmur2, as in the Java client. */
export function murmur2(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let hash = MURMUR_SEED ^ (end - start);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
    const block = Math.imul(word, MURMUR_FACTOR);
    hash = Math.imul(hash, MURMUR_FACTOR) ^ Math.imul(block ^ (block >>> 24), MURMUR_FACTOR);
  }
  if (at < end) hash = Math.imul(hash ^ littleEndian(bytes, at, end), MURMUR_FACTOR);
  hash = Math.imul(hash ^ (hash >>> 13), MURMUR_FACTOR);
  return hash ^ (hash >>> 15);
}

const roundedProduct = (value: number): number => (value * MURMUR_FACTOR) | 0;

/** KafkaJS 1.x's murmur2. It multiplies in floating point, and mixes the last partial block in twice. */
export function legacyMurmur2(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let hash = MURMUR_SEED ^ (end - start);
  for (let at = start; at < end; at += 4) {
    const block = roundedProduct(littleEndian(bytes, at, end));
    hash = roundedProduct(hash) ^ roundedProduct(block ^ (block >>> 24));
  }
  const leftOver = (end - start) & 3;
  if (leftOver > 0) hash = roundedProduct(hash ^ littleEndian(bytes, end - leftOver, end));
  hash = roundedProduct(hash ^ (hash >>> 13));
  return hash ^ (hash >>> 15);
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let remainder = byte;
  for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (remainder & 1 ? 0xedb88320 : 0);
  return remainder;
});

/** The zlib CRC, as an int32 like the other hashes: `>>> 0` gives its usual form. */
export function crc32(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let crc = -1;
  for (let at = start; at < end; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return ~crc;
}

/** rdkafka-ruby passes a text's length in characters where librdkafka expects its length in bytes. */
export function rubyCrc32(bytes: Uint8Array, start = 0, end = bytes.length): number {
  return crc32(bytes, start, start + countCodePoints(bytes, start, end));
}

export function fnv1a(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  return hash;
}

/** Java's `String.hashCode` of the bytes read as UTF-8, where a bad sequence counts as U+FFFD. */
export function hashCode(bytes: Uint8Array, start = 0, end = bytes.length): number {
  let hash = 0;
  for (let at = start; at < end; ) {
    const character = readCharacter(bytes, at, end);
    at += character & 7;
    let unit = character >> 3;
    if (unit === MALFORMED) unit = 0xfffd;
    else if (unit > 0xffff) {
      hash = Math.imul(hash, 31) + 0xd7c0 + (unit >> 10);
      unit = 0xdc00 + (unit & 0x3ff);
    }
    hash = (Math.imul(hash, 31) + unit) | 0;
  }
  return hash;
}
