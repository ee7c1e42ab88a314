import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { decompress as zstdInJavaScript } from 'fzstd';
import { KeylaneError } from '../../errors.js';
import { invalidOption } from '../../option-checks.js';
import { COMPRESSIONS, type Compression } from '../port.js';
import { compressionsAlgorithms } from './library.js';

export interface Compressor {
  readonly codec: number;
  compress(bytes: Buffer): Buffer | Promise<Buffer>;
}

export function compressorFor(name: Compression): Compressor {
  const codec = COMPRESSIONS.indexOf(name);
  if (codec < 0) throw invalidOption('compression', `one of ${COMPRESSIONS.join(', ')}`, name);
  const algorithm = compressionsAlgorithms[name];
  if (!algorithm.available) {
    const message = `Writing ${name} needs Node 22.15 or later, and this is ${process.version}. Use lz4, snappy or gzip.`;
    throw new KeylaneError(message, { code: 'UNSUPPORTED_COMPRESSION_TYPE' });
  }
  // gzip is slow enough to be worth a thread.
  return { codec, compress: name === 'gzip' ? promisify(gzip) : (bytes) => algorithm.compressSync(bytes) };
}

const ZSTD = { flagsAt: 4, windowAt: 5, blocksAt: 6, sizeOrDictionary: 0xe3, compressed: 2, repeated: 1 } as const;
const MAX_ZSTD_BLOCK_BYTES = 2 ** 17;

/**
 * Java's frames ask for a window of 2 MiB however little they hold, and fzstd allocates and shifts it for each one.
 * No frame can use more window than its blocks can hold.
 */
function withSmallWindow(frame: Buffer): Buffer {
  if (frame[ZSTD.flagsAt] & ZSTD.sizeOrDictionary) return frame;
  let maxPlainBytes = 0;
  for (let at: number = ZSTD.blocksAt, isLast = false; !isLast; ) {
    const head = frame.readUIntLE(at, 3);
    const [type, size] = [(head >> 1) & 3, head >> 3];
    isLast = (head & 1) === 1;
    maxPlainBytes += type === ZSTD.compressed ? MAX_ZSTD_BLOCK_BYTES : size;
    at += 3 + (type === ZSTD.repeated ? 1 : size);
  }
  const window = Math.max(0, Math.ceil(Math.log2(maxPlainBytes)) - 10) << 3;
  return window < frame[ZSTD.windowAt] ? Buffer.from(frame).fill(window, ZSTD.windowAt, ZSTD.blocksAt) : frame;
}

export function decompress(codec: number, bytes: Buffer): Buffer {
  const name = COMPRESSIONS[codec];
  if (!name) throw new Error(`its compression codec, number ${codec}, is unknown`);
  const algorithm = compressionsAlgorithms[name];
  if (algorithm.available) return algorithm.decompressSync(bytes);
  const plain = zstdInJavaScript(withSmallWindow(bytes));
  return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
}
