import { closeSync, createReadStream, openSync, readSync, statSync } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../errors.js';
import { fileError, unreadable } from '../problem.js';
import { copyInto } from '../table.js';
import { afterLastLine } from './characters.js';

const CHUNK_BYTES = 2 ** 19;
const PROBE = Buffer.alloc(2 ** 14);
const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);

/** A stretch of an open file, which any thread can read. */
export interface FileRange {
  readonly descriptor: number;
  readonly position: number;
}

interface Supply {
  /** Present for a regular file. */
  readonly descriptor?: number;
  /** Gives 0 at the end. A stream has no use for the position. */
  read(target: Buffer, at: number, length: number, position: number): number | Promise<number>;
  close(): void;
}

function fileSupply(path: string): Supply {
  const descriptor = openSync(path, 'r');
  return {
    descriptor,
    // A read from the page cache takes less time than handing it to another thread.
    read: (target, at, length, position) => readSync(descriptor, target, at, length, position),
    close: () => closeSync(descriptor),
  };
}

function streamSupply(stream: Readable, onClose?: () => void): Supply {
  const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]();
  let chunk: Buffer = Buffer.alloc(0);
  return {
    async read(target, at, length) {
      // The stream starts on its next chunk only at a turn of the event loop, which a busy reader would not give it.
      await setImmediate();
      while (chunk.length === 0) {
        const next = await chunks.next();
        if (next.done) return 0;
        chunk = next.value;
      }
      const copied = copyInto(target, at, chunk, length);
      chunk = chunk.subarray(copied);
      return copied;
    },
    close() {
      stream.destroy();
      onClose?.();
    },
  };
}

/** Bytes read in order, which can be put back. */
export class ByteSource {
  readonly #supply: Supply;
  /** The last comes next. */
  readonly #returned: Buffer[] = [];
  #isClosed = false;
  /** Bytes taken so far, less those put back. */
  position = 0;

  constructor(
    readonly name: string,
    supply: Supply,
    /** Known for a regular file, which can also be read again. */
    readonly size?: number,
    /** The file that these bytes are unpacked from. */
    readonly packed?: ByteSource,
  ) {
    this.#supply = supply;
  }

  get fraction(): number | undefined {
    return this.packed ? this.packed.fraction : this.size && Math.min(1, this.position / this.size);
  }

  get canReadAgain(): boolean {
    return (this.packed ?? this).size !== undefined;
  }

  /** Gives less than `length` only at the end. */
  async read(target: Buffer, length: number): Promise<number> {
    let filled = 0;
    while (filled < length && !this.#isClosed) {
      const returned = this.#returned.pop();
      const count = returned
        ? copyInto(target, filled, returned, length - filled)
        : await this.#readSupply(target, filled, length - filled);
      if (count === 0) break;
      if (returned && count < returned.length) this.#returned.push(returned.subarray(count));
      filled += count;
    }
    this.position += filled;
    return filled;
  }

  async take(length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, await this.read(bytes, length));
  }

  async peek(length: number): Promise<Buffer> {
    const bytes = await this.take(length);
    this.unread(bytes);
    return bytes;
  }

  /** Keeps `bytes`, which must not change afterwards. */
  unread(bytes: Buffer): void {
    if (bytes.length > 0 && this.#supply.descriptor === undefined) this.#returned.push(bytes);
    this.position -= bytes.length;
  }

  /** Passes about `length` bytes of a regular file, up to a line end, and leaves their reading to the caller. */
  passLines(length: number): (FileRange & { readonly length: number }) | undefined {
    const { position, size = 0 } = this;
    const { descriptor } = this.#supply;
    if (descriptor === undefined || position + length >= size || length < PROBE.length) return undefined;
    const probed = length - PROBE.length;
    const lineEnd = afterLastLine(PROBE, readSync(descriptor, PROBE, 0, PROBE.length, position + probed));
    if (lineEnd === 0) return undefined;
    this.position += probed + lineEnd;
    return { descriptor, position, length: probed + lineEnd };
  }

  async *chunks(): AsyncGenerator<Buffer> {
    for (let chunk = await this.take(CHUNK_BYTES); chunk.length > 0; chunk = await this.take(CHUNK_BYTES)) yield chunk;
  }

  close(): void {
    if (!this.#isClosed) this.#supply.close();
    this.#isClosed = true;
  }

  async #readSupply(target: Buffer, at: number, length: number): Promise<number> {
    try {
      return await this.#supply.read(target, at, length, this.position + at);
    } catch (error) {
      if (!this.packed) throw fileError(this.name, error);
      throw unreadable(this.name, `its gzip data is cut short or damaged (${messageOf(error)}). Copy it again.`, error);
    }
  }
}

/** The size of a regular file, or undefined for a pipe. Throws for anything that cannot be read. */
export function sizeOfFile(path: string): number | undefined {
  if (path === '-') return undefined;
  let stats: ReturnType<typeof statSync>;
  try {
    stats = statSync(path);
  } catch (error) {
    throw fileError(path, error);
  }
  if (stats.isDirectory())
    throw unreadable(path, `it is a directory. Name its files, as in ${path.replace(/\/$/, '')}/*.`);
  return stats.isFile() ? stats.size : undefined;
}

function openPacked(path: string): ByteSource {
  if (path === '-') return new ByteSource('standard input', streamSupply(process.stdin));
  const size = sizeOfFile(path);
  try {
    return new ByteSource(path, size === undefined ? streamSupply(createReadStream(path)) : fileSupply(path), size);
  } catch (error) {
    throw fileError(path, error);
  }
}

/** Opens a file, or standard input for `-`, and unpacks it if it is gzipped. */
export async function openBytes(path: string): Promise<ByteSource> {
  const source = openPacked(path);
  if (!GZIP_MAGIC.equals(await source.peek(GZIP_MAGIC.length))) return source;
  // The mark lets zlib's thread work some chunks ahead of the parser.
  const options = { chunkSize: 4 * CHUNK_BYTES, readableHighWaterMark: 8 * CHUNK_BYTES };
  const gunzip = createGunzip(options);
  // A failure also destroys `gunzip`, whose reader reports it.
  pipeline(Readable.from(source.chunks(), { highWaterMark: 1 }), gunzip, () => {});
  return new ByteSource(
    source.name,
    streamSupply(gunzip, () => source.close()),
    undefined,
    source,
  );
}
