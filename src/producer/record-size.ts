import type { RecordData } from '../cluster/port.js';

// The most that Kafka's format adds in lengths, deltas and flags.
const RECORD_FRAMING_BYTES = 28;
const HEADER_FRAMING_BYTES = 10;

/** At least the record's size in a batch before compression, for ASCII header names. */
export function recordBytes({ key, value, headers }: RecordData): number {
  let bytes = RECORD_FRAMING_BYTES + (key === null ? 0 : key.length) + (value === null ? 0 : value.length);
  for (let i = 0; i < headers.length; i++) {
    bytes += HEADER_FRAMING_BYTES + headers[i][0].length + (headers[i][1]?.length ?? 0);
  }
  return bytes;
}
