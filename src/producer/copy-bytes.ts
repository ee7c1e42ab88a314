import { returnBlock, takeBlock } from '../spare-blocks.js';

/** Up to here a loop encodes text faster than a call into the runtime. */
const SHORT_TEXT = 40;
/** Node's own pool serves smaller copies well. */
const MIN_SLAB_COPY_BYTES = 512;
/** A larger copy has a slab to itself. */
const MAX_SHARING_BYTES = 16 * 1024;
/** A record that waits for long keeps its whole slab alive, so a slab holds only so many. */
const COPIES_PER_SLAB = 16;

/** Memory for copies. It is used again once all are released, and otherwise left to the garbage collector. */
export class Slab {
  readonly #block: Buffer;
  #usedBytes = 0;
  /** One for each copy, and one for whoever fills the slab. */
  #holds = 1;

  constructor(length: number) {
    this.#block = takeBlock(length);
  }

  hasRoom(length: number): boolean {
    return this.#usedBytes + length <= this.#block.length;
  }

  take(length: number): Buffer {
    this.#holds++;
    this.#usedBytes += length;
    return this.#block.subarray(this.#usedBytes - length, this.#usedBytes);
  }

  release(): void {
    if (--this.#holds === 0) returnBlock(this.#block);
  }
}

/** Is told the slab of its copy, which it may release once. */
export interface SlabHolder {
  slab: Slab | undefined;
}

let shared: Slab | undefined;

function sharedSlab(length: number): Slab {
  if (shared?.hasRoom(length)) return shared;
  const full = shared;
  shared = new Slab(length * COPIES_PER_SLAB);
  full?.release();
  return shared;
}

function allocate(length: number, holder: SlabHolder | undefined): Buffer {
  if (length < MIN_SLAB_COPY_BYTES) return Buffer.allocUnsafe(length);
  const slab = length > MAX_SHARING_BYTES ? new Slab(length) : sharedSlab(length);
  const bytes = slab.take(length);
  if (slab !== shared) slab.release();
  if (holder) holder.slab = slab;
  return bytes;
}

function shortTextBytes(text: string): Buffer {
  const bytes = Buffer.allocUnsafe(text.length);
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 0x7f) return Buffer.from(text);
    bytes[at] = unit;
  }
  return bytes;
}

function textBytes(text: string, holder: SlabHolder | undefined): Buffer {
  if (text.length <= SHORT_TEXT) return shortTextBytes(text);
  if (text.length < MIN_SLAB_COPY_BYTES) return Buffer.from(text);
  const bytes = allocate(Buffer.byteLength(text), holder);
  bytes.write(text);
  return bytes;
}

/** Always a copy: the caller may reuse its buffer, and a small view must not keep a large one alive. */
export function copyBytes(data: unknown, holder?: SlabHolder): Buffer | undefined {
  if (typeof data === 'string') return textBytes(data, holder);
  if (!(data instanceof Uint8Array)) return undefined;
  const copy = allocate(data.length, holder);
  copy.set(data);
  return copy;
}
