import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { decompress as zstdInJavaScript } from 'fzstd';
import { KeylaneError } from '../../errors.js';
import { invalidOption } from '../../option-checks.js';
import type { Compression } from '../port.js';
import { compressionsAlgorithms } from './library.js';

/** In the order of their numbers in a batch's attributes. */
const CODECS: readonly Compression[] = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

export interface Compressor {
  readonly codec: number;
  compress(bytes: Buffer): Buffer | Promise<Buffer>;
}

export function compressorFor(name: Compression): Compressor {
  const codec = CODECS.indexOf(name);
  if (codec < 0) throw invalidOption('compression', `one of ${CODECS.join(', ')}`, name);
  const algorithm = compressionsAlgorithms[name];
  if (!algorithm.available) {
    const message = `Writing ${name} needs Node 22.15 or later, and this is ${process.version}. Use lz4, snappy or gzip.`;
    throw new KeylaneError(message, { code: 'UNSUPPORTED_COMPRESSION_TYPE' });
  }
  // gzip is slow enough to be worth a thread.
  return { codec, compress: name === 'gzip' ? promisify(gzip) : (bytes) => algorithm.compressSync(bytes) };
}

export function decompress(codec: number, bytes: Buffer): Buffer {
  const name = CODECS[codec];
  if (!name) throw new Error(`its compression codec, number ${codec}, is unknown`);
  const algorithm = compressionsAlgorithms[name];
  if (algorithm.available) return algorithm.decompressSync(bytes);
  const plain = zstdInJavaScript(bytes);
  return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
}
