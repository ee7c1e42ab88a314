import { KeylaneError } from '../errors.js';
import { formatKey } from './key-text.js';
import { DEFAULT_SCHEME, type Scheme, type SchemeName, schemeNamed } from './schemes.js';
import { utf8Bytes } from './utf8.js';

/** Kafka numbers partitions with an int32. */
export const MAX_PARTITIONS = 2 ** 31 - 1;

/** What a custom partitioner is shown: the record as it was sent, and as it will be written. */
export interface PartitionerInput<Key = unknown, Value = unknown> {
  readonly topic: string;
  readonly key: Key | null;
  readonly value: Value | null;
  readonly keyBytes: Uint8Array | null;
  readonly valueBytes: Uint8Array | null;
}

/** Returns a whole number from 0 to `partitions - 1`. Any other result is an error; it is never wrapped. */
export type CustomPartitioner<Key = unknown, Value = unknown> = (
  record: PartitionerInput<Key, Value>,
  partitions: number,
) => number;

/** `source` names who chose the partition, to start the sentence. */
export function checkPartition(chosen: unknown, partitions: number, key: Uint8Array | null, source: string): number {
  if (Number.isInteger(chosen) && (chosen as number) >= 0 && (chosen as number) < partitions) {
    return (chosen as number) | 0;
  }
  const shown = typeof chosen === 'number' || chosen == null ? String(chosen) : `a value of type ${typeof chosen}`;
  throw new KeylaneError(
    `${source} gave ${shown} as the partition of key ${formatKey(key)}. ` +
      `With ${partitions} partitions it must be a whole number from 0 to ${partitions - 1}.`,
    { code: 'INVALID_PARTITION' },
  );
}

/** The key's partition, or -1 where the scheme's clients have no fixed one. Throws for a negative result. */
export function placeKey(scheme: Scheme, key: Uint8Array, partitions: number): number {
  if (!scheme.places(key)) return -1;
  const partition = scheme.reduce(scheme.hash(key), partitions);
  return partition >= 0 ? partition : checkPartition(partition, partitions, key, `The ${scheme.name} partitioner`);
}

export function noFixedPartition(scheme: Scheme, key: Uint8Array): KeylaneError {
  const reason = key.length === 0 ? 'places an empty key at random' : 'takes only keys that are UTF-8 text';
  return new KeylaneError(
    `Key ${formatKey(key)} has no fixed partition: the ${scheme.name} partitioner ${reason}. Use another key or partitioner.`,
    { code: 'NO_FIXED_PARTITION' },
  );
}

const scratch = new Uint8Array(256);
const scratchViews = Array.from({ length: scratch.length + 1 }, (_, length) => scratch.subarray(0, length));

/** Valid until the next call. Most keys are short ASCII, where this is several times faster than a TextEncoder. */
function borrowedBytes(text: string): Uint8Array {
  if (text.length > scratch.length) return utf8Bytes(text);
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 0x7f) return utf8Bytes(text);
    scratch[at] = unit;
  }
  return scratchViews[text.length];
}

/** The partition where the scheme's clients put this key, bit for bit. A string stands for its UTF-8 bytes. */
export function partitionFor(
  key: string | Uint8Array,
  partitions: number,
  scheme: SchemeName = DEFAULT_SCHEME,
): number {
  if (!Number.isInteger(partitions) || partitions < 1 || partitions > MAX_PARTITIONS) {
    const shown = typeof partitions === 'string' ? `"${partitions}"` : String(partitions);
    throw new KeylaneError(`partitions must be a whole number from 1 to ${MAX_PARTITIONS}; received ${shown}.`, {
      code: 'INVALID_OPTION',
    });
  }
  if (typeof key !== 'string' && !ArrayBuffer.isView(key)) {
    throw new KeylaneError(
      `A key must be a string or bytes; received ${key === null ? 'null' : typeof key}. ` +
        'A record without a key has no fixed partition, and encodeKey turns a number into bytes.',
      { code: 'INVALID_KEY' },
    );
  }
  const chosen = schemeNamed(scheme);
  const bytes = typeof key === 'string' ? borrowedBytes(key) : key;
  const partition = placeKey(chosen, bytes, partitions);
  if (partition < 0) throw noFixedPartition(chosen, bytes);
  return partition;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}

/** The share of evenly hashed keys, from 0 to 1, that change partition when the count changes. */
export function shareOfKeysMoved(from: number, to: number): number {
  return 1 - greatestCommonDivisor(from, to) / Math.max(from, to);
}
