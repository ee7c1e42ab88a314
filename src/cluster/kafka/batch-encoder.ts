import { returnBlock, takeBlock } from '../../spare-blocks.js';
import type { Header, RecordData, WriteBatch } from '../port.js';
import { AT, checksumOf, FORMAT } from './batch-layout.js';
import type { Compressor } from './compression.js';

// The library's encoder allocates a Buffer per field and BigInts per record. This one fills a single Buffer.

/** Below this, a loop copies faster than a call into the runtime. */
const SHORT_BYTES = 16;

const zigzag = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);

function varintSize(value: number): number {
  let size = 1;
  for (let rest = zigzag(value); rest >= 128; rest /= 128) size++;
  return size;
}

/** Arithmetic, not shifts, because a difference of timestamps can pass 32 bits. */
function writeVarint(target: Buffer, start: number, value: number): number {
  let at = start;
  let rest = zigzag(value);
  while (rest >= 128) {
    target[at++] = (rest & 127) | 128;
    rest = Math.floor(rest / 128);
  }
  target[at] = rest;
  return at + 1;
}

const fieldSize = (bytes: Buffer | null): number => (bytes === null ? 1 : varintSize(bytes.length) + bytes.length);

function writeBytes(target: Buffer, at: number, bytes: Buffer): number {
  const { length } = bytes;
  if (length < SHORT_BYTES) for (let index = 0; index < length; index++) target[at + index] = bytes[index];
  else target.set(bytes, at);
  return at + length;
}

function writeField(target: Buffer, start: number, bytes: Buffer | null): number {
  if (bytes === null) return writeVarint(target, start, -1);
  return writeBytes(target, writeVarint(target, start, bytes.length), bytes);
}

/** Header names repeat from record to record, so the few in use are encoded once. */
const encodedNames = new Map<string, Buffer>();
const MAX_ENCODED_NAMES = 256;

function nameBytes(name: string): Buffer {
  let bytes = encodedNames.get(name);
  if (!bytes) {
    if (encodedNames.size === MAX_ENCODED_NAMES) encodedNames.clear();
    bytes = Buffer.from(name);
    encodedNames.set(name, bytes);
  }
  return bytes;
}

function headersSize(headers: readonly Header[]): number {
  let size = varintSize(headers.length);
  for (let at = 0; at < headers.length; at++) size += fieldSize(nameBytes(headers[at][0])) + fieldSize(headers[at][1]);
  return size;
}

function writeHeaders(target: Buffer, start: number, headers: readonly Header[]): number {
  let at = writeVarint(target, start, headers.length);
  for (let header = 0; header < headers.length; header++) {
    at = writeField(target, at, nameBytes(headers[header][0]));
    at = writeField(target, at, headers[header][1]);
  }
  return at;
}

function bodySize({ timestamp, key, value }: RecordData, index: number, firstTimestamp: number): number {
  return 1 + varintSize(timestamp - firstTimestamp) + varintSize(index) + fieldSize(key) + fieldSize(value);
}

/** Bytes that are measured first, so that they can be written straight to their place in a request. */
export interface Encoding {
  readonly length: number;
  /** Fills the whole of `target`, which has that length. */
  writeTo(target: Buffer): void;
}

function encodeRecords(records: readonly RecordData[]): Encoding {
  const firstTimestamp = records[0].timestamp;
  // A stream's records mostly share one list of headers, the shortest, which is then encoded once.
  const shared = records.slice(0, 8).reduce((a, b) => (b.headers.length < a.headers.length ? b : a)).headers;
  const sharedBytes = Buffer.allocUnsafe(headersSize(shared));
  writeHeaders(sharedBytes, 0, shared);
  const sizes = records.map(
    (record, index) =>
      bodySize(record, index, firstTimestamp) +
      (record.headers === shared ? sharedBytes.length : headersSize(record.headers)),
  );
  const length = sizes.reduce((total, size) => total + varintSize(size) + size, 0);
  const writeTo = (target: Buffer): void => {
    let at = 0;
    for (let index = 0; index < records.length; index++) {
      const { timestamp, key, value, headers } = records[index];
      at = writeVarint(target, at, sizes[index]);
      target[at++] = 0;
      at = writeVarint(target, at, timestamp - firstTimestamp);
      at = writeVarint(target, at, index);
      at = writeField(target, at, key);
      at = writeField(target, at, value);
      at = headers === shared ? writeBytes(target, at, sharedBytes) : writeHeaders(target, at, headers);
    }
  };
  return { length, writeTo };
}

function writeHead(target: Buffer, { records, producer, firstSequence }: WriteBatch, codec: number): void {
  const maxTimestamp = records.reduce((max, { timestamp }) => Math.max(max, timestamp), records[0].timestamp);
  target.writeBigInt64BE(0n, AT.firstOffset);
  target.writeInt32BE(target.length - AT.leaderEpoch, AT.length);
  target.writeInt32BE(-1, AT.leaderEpoch);
  target.writeInt8(FORMAT, AT.format);
  target.writeInt16BE(codec, AT.attributes);
  target.writeInt32BE(records.length - 1, AT.lastOffsetDelta);
  target.writeBigInt64BE(BigInt(records[0].timestamp), AT.firstTimestamp);
  target.writeBigInt64BE(BigInt(maxTimestamp), AT.maxTimestamp);
  target.writeBigInt64BE(producer.id, AT.producerId);
  target.writeInt16BE(producer.epoch, AT.producerEpoch);
  target.writeInt32BE(firstSequence, AT.firstSequence);
  target.writeInt32BE(records.length, AT.recordCount);
  target.writeUInt32BE(checksumOf(target), AT.checksum);
}

async function compressed(plain: Encoding, { compress }: Compressor): Promise<Encoding> {
  const block = takeBlock(plain.length);
  const plainBytes = block.subarray(0, plain.length);
  plain.writeTo(plainBytes);
  const bytes = await compress(plainBytes);
  returnBlock(block);
  return { length: bytes.length, writeTo: (target) => target.set(bytes) };
}

export async function encodeBatch(batch: WriteBatch, compressor: Compressor): Promise<Encoding> {
  const plain = encodeRecords(batch.records);
  const records = compressor.codec === 0 ? plain : await compressed(plain, compressor);
  return {
    length: AT.records + records.length,
    writeTo(target) {
      records.writeTo(target.subarray(AT.records));
      writeHead(target, batch, compressor.codec);
    },
  };
}
