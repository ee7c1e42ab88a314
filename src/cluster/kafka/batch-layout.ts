import { crc32c, Reader } from './library.js';

/** Where each field starts in a record batch of format 2, the only one since Kafka 0.11. */
export const AT = {
  firstOffset: 0,
  length: 8,
  leaderEpoch: 12,
  format: 16,
  checksum: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  firstSequence: 53,
  recordCount: 57,
  records: 61,
} as const;

export const FORMAT = 2;

/** Bits of the attributes. */
export const CODEC_MASK = 0b111;
export const LOG_APPEND_TIME = 1 << 3;
export const TRANSACTIONAL = 1 << 4;
export const CONTROL = 1 << 5;

export function checksumOf(batch: Buffer): number {
  // The library copies a plain Buffer first, but not its own kind.
  return crc32c(Reader.from(batch.subarray(AT.attributes)).buffer);
}
