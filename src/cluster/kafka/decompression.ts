import zlib from 'node:zlib';
import { decompress as zstdInJavaScript } from 'fzstd';
import { COMPRESSIONS } from '../port.js';
import { compressionsAlgorithms } from './library.js';

/** A megabyte of gzip or zstd can hold gigabytes. lz4 expands 255 times at most, and snappy less. */
export const MAX_PLAIN_BATCH_BYTES = 2 ** 28;

export class BatchTooLarge extends Error {}

const ZSTD = { flagsAt: 4, windowAt: 5, sizeOrDictionary: 0xe3, singleSegment: 0x20, compressed: 2, repeated: 1 };
const MAX_ZSTD_BLOCK_BYTES = 2 ** 17;
/** Undefined before Node 22.15. */
const zstdInNode: typeof zlib.gunzipSync | undefined = Reflect.get(zlib, 'zstdDecompressSync');

function gunzip(bytes: Buffer): Buffer {
  // gzip ends with its plain size, and one chunk of that size spares joining many. Spare room shows zlib the end.
  const chunkSize = Math.min(bytes.readUInt32LE(bytes.length - 4), MAX_PLAIN_BATCH_BYTES) + zlib.constants.Z_MIN_CHUNK;
  return zlib.gunzipSync(bytes, { chunkSize, maxOutputLength: MAX_PLAIN_BATCH_BYTES });
}

function zstdBlocksAt(frame: Buffer): number {
  const flags = frame[ZSTD.flagsAt];
  const isSingleSegment = (flags & ZSTD.singleSegment) !== 0;
  const sizeBytes = [Number(isSingleSegment), 2, 4, 8][flags >> 6];
  return ZSTD.windowAt + Number(!isSingleSegment) + [0, 1, 2, 4][flags & 3] + sizeBytes;
}

function mostThatZstdHolds(frame: Buffer): number {
  let bytes = 0;
  for (let at = zstdBlocksAt(frame), isLast = false; !isLast; ) {
    const head = frame.readUIntLE(at, 3);
    const [type, size] = [(head >> 1) & 3, head >> 3];
    isLast = (head & 1) === 1;
    bytes += type === ZSTD.compressed ? MAX_ZSTD_BLOCK_BYTES : size;
    at += 3 + (type === ZSTD.repeated ? 1 : size);
  }
  return bytes;
}

/**
 * Java's frames ask for a window of 2 MiB however little they hold, and fzstd allocates and shifts it for each one.
 * No frame can use more window than its blocks can hold.
 */
function withSmallWindow(frame: Buffer, maxPlainBytes: number): Buffer {
  if (frame[ZSTD.flagsAt] & ZSTD.sizeOrDictionary) return frame;
  const window = Math.max(0, Math.ceil(Math.log2(maxPlainBytes)) - 10) << 3;
  return window < frame[ZSTD.windowAt] ? Buffer.from(frame).fill(window, ZSTD.windowAt, ZSTD.windowAt + 1) : frame;
}

function unzstd(frame: Buffer): Buffer {
  if (zstdInNode) return zstdInNode(frame, { maxOutputLength: MAX_PLAIN_BATCH_BYTES });
  const maxPlainBytes = mostThatZstdHolds(frame);
  if (maxPlainBytes > MAX_PLAIN_BATCH_BYTES) throw new BatchTooLarge();
  const plain = zstdInJavaScript(withSmallWindow(frame, maxPlainBytes));
  return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
}

export function decompress(codec: number, bytes: Buffer): Buffer {
  const name = COMPRESSIONS[codec];
  if (!name) throw new Error(`its compression codec, number ${codec}, is unknown`);
  try {
    if (name === 'gzip') return gunzip(bytes);
    return name === 'zstd' ? unzstd(bytes) : compressionsAlgorithms[name].decompressSync(bytes);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? new BatchTooLarge() : error;
  }
}
