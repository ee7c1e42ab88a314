import type { Header, RecordData, StoredRecord } from '../port.js';

/** Offset, timestamp, header count, and the lengths of key and value. */
const RECORD_FRAME_BYTES = 8 + 8 + 4 + 4 + 4;
const HEADER_FRAME_BYTES = 4 + 4;
/** Close to what Kafka's own format adds to a batch, a record and a header. */
const WIRE_OVERHEAD = { batch: 61, record: 9, header: 2 };
const NO_HEADERS: readonly Header[] = Object.freeze([]);

/** Records in one buffer, so that the log is compact and shares no memory with its clients. */
export interface PackedRecords {
  readonly bytes: Buffer;
  readonly wireBytes: number;
}

export function pack<R extends RecordData>(
  records: readonly R[],
  offsetOf: (record: R, index: number) => number,
): PackedRecords {
  let payloadBytes = 0;
  let headerCount = 0;
  for (const { key, value, headers } of records) {
    payloadBytes += (key?.length ?? 0) + (value?.length ?? 0);
    headerCount += headers.length;
    for (const [name, content] of headers) payloadBytes += Buffer.byteLength(name) + (content?.length ?? 0);
  }
  const bytes = Buffer.allocUnsafe(
    payloadBytes + records.length * RECORD_FRAME_BYTES + headerCount * HEADER_FRAME_BYTES,
  );
  let position = 0;
  const put = (field: Uint8Array | null): void => {
    position = bytes.writeInt32LE(field ? field.length : -1, position);
    if (field) bytes.set(field, position);
    position += field?.length ?? 0;
  };
  records.forEach((record, index) => {
    position = bytes.writeDoubleLE(offsetOf(record, index), position);
    position = bytes.writeDoubleLE(record.timestamp, position);
    position = bytes.writeInt32LE(record.headers.length, position);
    put(record.key);
    put(record.value);
    for (const [name, content] of record.headers) {
      put(Buffer.from(name));
      put(content);
    }
  });
  const overhead = WIRE_OVERHEAD.batch + records.length * WIRE_OVERHEAD.record + headerCount * WIRE_OVERHEAD.header;
  return { bytes, wireBytes: payloadBytes + overhead };
}

/** Adds the records at or after `fromOffset` to `into`, as views of a fresh copy. */
export function unpack(packed: PackedRecords, fromOffset: number, into: StoredRecord[] = []): StoredRecord[] {
  const bytes = Buffer.from(packed.bytes);
  let position = 0;
  const take = (): Buffer | null => {
    const length = bytes.readInt32LE(position);
    position += 4 + Math.max(length, 0);
    return length < 0 ? null : bytes.subarray(position - length, position);
  };
  const takeHeader = (): Header => [String(take()), take()];
  while (position < bytes.length) {
    const offset = bytes.readDoubleLE(position);
    const timestamp = bytes.readDoubleLE(position + 8);
    const headerCount = bytes.readInt32LE(position + 16);
    position += 20;
    const key = take();
    const value = take();
    const headers = headerCount === 0 ? NO_HEADERS : Array.from({ length: headerCount }, takeHeader);
    if (offset >= fromOffset) into.push({ offset, timestamp, key, value, headers });
  }
  return into;
}
