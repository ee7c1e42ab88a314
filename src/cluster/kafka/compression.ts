import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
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
