import type { Commit } from '../../cluster/group-port.js';
import { crc32 } from '../../partitioning/hashes.js';
import type { Checkpoint } from './checkpoint.js';

const PREFIX = 'keylane:1:';
/** Some clients drop the last character of commit metadata, so it carries nothing. */
const PAD = '.';
const SHAPE = /^keylane:1:([\w-]+)\.?\0?$/;
const CHECKSUM_BYTES = 4;

/** Kafka allows 4,096 characters, and some clients add one. */
export const MAX_METADATA_CHARS = 4095;

function pushVarint(bytes: number[], value: number): void {
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128));
  bytes.push(rest);
}

export function encodeCheckpoint({ offset, end, cursors, identity }: Checkpoint): string {
  const name = Buffer.from(identity);
  const bytes: number[] = new Array(CHECKSUM_BYTES).fill(0);
  pushVarint(bytes, offset);
  pushVarint(bytes, end - offset);
  pushVarint(bytes, name.length);
  bytes.push(...name);
  let previous = offset;
  for (const [hash, cursor] of [...cursors].sort((a, b) => a[1] - b[1])) {
    bytes.push(hash >>> 24, (hash >>> 16) & 255, (hash >>> 8) & 255, hash & 255);
    pushVarint(bytes, cursor - previous);
    previous = cursor;
  }
  const payload = Buffer.from(bytes);
  payload.writeUInt32BE(crc32(payload.subarray(CHECKSUM_BYTES)) >>> 0);
  return PREFIX + payload.toString('base64url') + PAD;
}

/** Throws a RangeError when the payload ends early or a number is too large. */
function decodePayload(payload: Buffer): Checkpoint | undefined {
  if (payload.readUInt32BE(0) !== crc32(payload.subarray(CHECKSUM_BYTES)) >>> 0) return undefined;
  let position = CHECKSUM_BYTES;
  const varintAbove = (base: number): number => {
    let value = base;
    for (let scale = 1, more = true; more; scale *= 128) {
      const byte = payload.readUInt8(position++);
      value += (byte & 127) * scale;
      more = byte >= 128;
    }
    if (!Number.isSafeInteger(value)) throw new RangeError('The number is too large.');
    return value;
  };
  const offset = varintAbove(0);
  const end = varintAbove(offset);
  const nameLength = varintAbove(0);
  const identity = payload.toString('utf8', position, position + nameLength);
  position += nameLength;
  const cursors = new Map<number, number>();
  for (let cursor = offset; position !== payload.length; ) {
    const hash = payload.readInt32BE(position);
    position += 4;
    cursor = varintAbove(cursor);
    if (!cursors.has(hash)) cursors.set(hash, cursor);
  }
  return { offset, end, cursors, identity };
}

/** Undefined for metadata that is foreign, damaged, newer, or written for another committed offset. */
export function readCheckpoint(commit: Pick<Commit, 'offset' | 'metadata'>): Checkpoint | undefined {
  const text = SHAPE.exec(commit.metadata)?.[1];
  if (text === undefined) return undefined;
  try {
    const checkpoint = decodePayload(Buffer.from(text, 'base64url'));
    return checkpoint?.offset === commit.offset ? checkpoint : undefined;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
