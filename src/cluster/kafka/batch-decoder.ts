import { formatCoordinate, messageOf } from '../../errors.js';
import { ClusterError, type Header, type PartitionOffset, type StoredRecord } from '../port.js';
import { AT, CODEC_MASK, CONTROL, checksumOf, FORMAT, LOG_APPEND_TIME, TRANSACTIONAL } from './batch-layout.js';
import { BatchTooLarge, decompress, MAX_PLAIN_BATCH_BYTES } from './decompression.js';

// The library's decoder checks no checksums, and makes BigInts and several objects per record.

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: bigint;
}

export interface DecodedRecords {
  readonly records: StoredRecord[];
  readonly nextOffset: number;
  readonly wireBytes: number;
}

/** What is left for all the partitions of one reply. A few compressed megabytes can hold gigabytes. */
export interface Allowance {
  plainBytes: number;
}

const NO_HEADERS: readonly Header[] = Object.freeze([]);
const ABORT_MARKER = 0;

/** What `subarray` makes. It is five times as quick as `Buffer.from`, which is most of the cost of a small record. */
const BufferView: new (memory: ArrayBufferLike, start: number, length: number) => Buffer = Reflect.get(
  Buffer,
  Symbol.species,
);

const readInt64 = (bytes: Buffer, at: number): number => bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);

class Cursor {
  at = 0;
  readonly #bytes: Buffer;
  // Read once: on a Buffer these are calls into the runtime.
  readonly #memory: ArrayBufferLike;
  readonly #start: number;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.#memory = bytes.buffer;
    this.#start = bytes.byteOffset;
  }

  varint(): number {
    let byte = this.#bytes[this.at++];
    if (byte < 128) return (byte >>> 1) ^ -(byte & 1);
    const negative = byte & 1;
    let magnitude = (byte & 127) >>> 1;
    for (let scale = 64; byte >= 128; scale *= 128) {
      byte = this.#bytes[this.at++];
      magnitude += (byte & 127) * scale;
    }
    if (byte === undefined) throw new Error('a record is cut short');
    return negative ? -magnitude - 1 : magnitude;
  }

  field(): Buffer | null {
    const length = this.varint();
    return length < 0 ? null : new BufferView(this.#memory, this.#start + this.#take(length), length);
  }

  /** `usual` is what the record before had here. Comparing is cheaper than decoding it again. */
  name(usual = ''): string {
    const length = this.varint();
    const start = this.#take(length);
    let same = length === usual.length;
    for (let index = 0; same && index < length; index++) {
      const byte = this.#bytes[start + index];
      same = byte < 128 && byte === usual.charCodeAt(index);
    }
    return same ? usual : this.#bytes.toString('utf8', start, this.at);
  }

  /** Whether the bytes from here to `end` are those from `start` to `earlierEnd`. */
  repeats(start: number, earlierEnd: number, end: number): boolean {
    let same = earlierEnd - start === end - this.at && end <= this.#bytes.length;
    for (let back = 1; same && back <= end - this.at; back++)
      same = this.#bytes[end - back] === this.#bytes[earlierEnd - back];
    return same;
  }

  #take(length: number): number {
    const start = this.at;
    this.at += length;
    if (length < 0 || this.at > this.#bytes.length) throw new Error('a record is cut short');
    return start;
  }
}

function readHeaders(cursor: Cursor, before: readonly Header[]): readonly Header[] {
  const count = cursor.varint();
  if (count === 0) return NO_HEADERS;
  const headers: Header[] = [];
  for (let index = 0; index < count; index++) headers.push([cursor.name(before[index]?.[0]), cursor.field()]);
  return headers;
}

/** Returns their size without compression. */
function readRecords(batch: Buffer, fromOffset: number, into: StoredRecord[]): number {
  const attributes = batch.readInt16BE(AT.attributes);
  const count = batch.readInt32BE(AT.recordCount);
  // Compaction keeps a producer's last batch even when it has emptied it.
  if (count === 0) return 0;
  const firstOffset = readInt64(batch, AT.firstOffset);
  const firstTimestamp = readInt64(batch, AT.firstTimestamp);
  const appendTime = attributes & LOG_APPEND_TIME ? readInt64(batch, AT.maxTimestamp) : undefined;
  const plain = decompress(attributes & CODEC_MASK, batch.subarray(AT.records));
  const cursor = new Cursor(plain);
  const lastOffset = firstOffset + batch.readInt32BE(AT.lastOffsetDelta);
  let headers = NO_HEADERS;
  let headersStart = 0;
  let headersEnd = 0;
  let previousEnd = 0;
  let previous = firstOffset - 1;
  for (let index = 0; index < count; index++) {
    const end = cursor.varint() + cursor.at;
    cursor.at++;
    const createTime = firstTimestamp + cursor.varint();
    const offset = firstOffset + cursor.varint();
    if (end < cursor.at) throw new Error('a record is shorter than its head');
    if (offset <= previous || offset > lastOffset) throw new Error('its offsets are out of order');
    previous = offset;
    if (offset < fromOffset) {
      cursor.at = end;
      continue;
    }
    const key = cursor.field();
    const value = cursor.field();
    // Records often have the same headers, a stream's nearly always, and sharing them halves their objects.
    if (headersEnd > headersStart && cursor.repeats(headersStart, headersEnd, end)) {
      if (headersEnd === previousEnd) Object.freeze(headers);
      cursor.at = end;
    } else {
      headersStart = cursor.at;
      headersEnd = end;
      headers = readHeaders(cursor, headers);
    }
    previousEnd = end;
    if (cursor.at !== end) throw new Error('a record is not as long as it says');
    into.push({ offset, timestamp: appendTime ?? createTime, key, value, headers });
  }
  if (cursor.at !== plain.length) throw new Error('it does not hold as many records as it says');
  return plain.length;
}

/** Follows which producers are inside an aborted transaction as the log goes by. */
class AbortedProducers {
  readonly #upcoming: AbortedTransaction[];
  readonly #current = new Set<bigint>();

  constructor(transactions: readonly AbortedTransaction[]) {
    this.#upcoming = transactions.toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  }

  /** Whether the batch holds records for the application. It must see every batch, in order. */
  admits(batch: Buffer, lastOffset: number): boolean {
    const attributes = batch.readInt16BE(AT.attributes);
    if (!(attributes & (TRANSACTIONAL | CONTROL))) return true;
    for (let next = this.#upcoming.at(-1); next && next.firstOffset <= lastOffset; next = this.#upcoming.at(-1)) {
      this.#current.add(next.producerId);
      this.#upcoming.pop();
    }
    const producerId = batch.readBigInt64BE(AT.producerId);
    if (!(attributes & CONTROL)) return !this.#current.has(producerId);
    const markers: StoredRecord[] = [];
    readRecords(batch, 0, markers);
    if (markers[0]?.key?.readInt16BE(2) === ABORT_MARKER) this.#current.delete(producerId);
    return false;
  }
}

function unreadable(batch: Buffer, at: PartitionOffset, cause: unknown): ClusterError {
  const place = formatCoordinate(at);
  if (batch[AT.format] < FORMAT) {
    const message = `${place} is stored in the format of Kafka before 0.11, which keylane does not read. Start from a later offset.`;
    return new ClusterError(message, { code: 'UNSUPPORTED_FOR_MESSAGE_FORMAT', retriable: false, at });
  }
  if (cause instanceof BatchTooLarge) {
    const next = readInt64(batch, AT.firstOffset) + batch.readInt32BE(AT.lastOffsetDelta) + 1;
    const message = `${place} is in a batch that expands past ${MAX_PLAIN_BATCH_BYTES / 2 ** 20} MiB, which keylane does not read. Have its producer write smaller batches; the next one starts at offset ${next}.`;
    return new ClusterError(message, { code: 'RECORD_LIST_TOO_LARGE', retriable: false, at });
  }
  const message = `${place} is in a damaged batch: ${messageOf(cause)}. If this lasts, move the partition's leadership to another replica.`;
  return new ClusterError(message, { code: 'CORRUPT_MESSAGE', retriable: true, at, cause });
}

/** Stops before a batch that is cut off, past the allowance or damaged, and throws only if a damaged one comes first. */
export function decodeBatches(
  bytes: Buffer,
  from: PartitionOffset,
  aborted: readonly AbortedTransaction[],
  allowance: Allowance = { plainBytes: Number.POSITIVE_INFINITY },
): DecodedRecords {
  const records: StoredRecord[] = [];
  const abortedProducers = new AbortedProducers(aborted);
  let nextOffset = from.offset;
  for (let start = 0; start + AT.leaderEpoch <= bytes.length; ) {
    if (allowance.plainBytes <= 0) return { records, nextOffset, wireBytes: start };
    const end = start + AT.leaderEpoch + bytes.readUInt32BE(start + AT.length);
    if (end > bytes.length) break;
    const batch = bytes.subarray(start, end);
    const sound = records.length;
    try {
      if (batch[AT.format] !== FORMAT) throw new Error('its format is unknown');
      if (checksumOf(batch) !== batch.readUInt32BE(AT.checksum)) throw new Error('its checksum does not match');
      const lastOffset = readInt64(batch, AT.firstOffset) + batch.readInt32BE(AT.lastOffsetDelta);
      if (abortedProducers.admits(batch, lastOffset)) allowance.plainBytes -= readRecords(batch, nextOffset, records);
      nextOffset = Math.max(nextOffset, lastOffset + 1);
    } catch (cause) {
      if (nextOffset === from.offset) throw unreadable(batch, from, cause);
      records.length = sound;
      break;
    }
    start = end;
  }
  return { records, nextOffset, wireBytes: bytes.length };
}
