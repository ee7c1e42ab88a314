/** Up to here a loop encodes text faster than a call into the runtime. */
const SHORT_TEXT = 40;
/** Node's own pool serves smaller copies well, and larger ones are worth an allocation each. */
const MIN_POOLED_BYTES = 512;
const MAX_POOLED_BYTES = 16 * 1024;
/** A record that waits for long keeps its whole slab alive, so a slab holds only so many. */
const COPIES_PER_SLAB = 16;

let slab = Buffer.alloc(0);
let slabUsed = 0;

function allocate(length: number): Buffer {
  if (length < MIN_POOLED_BYTES || length > MAX_POOLED_BYTES) return Buffer.allocUnsafe(length);
  if (slabUsed + length > slab.length) {
    slab = Buffer.allocUnsafeSlow(length * COPIES_PER_SLAB);
    slabUsed = 0;
  }
  slabUsed += length;
  return slab.subarray(slabUsed - length, slabUsed);
}

function textBytes(text: string): Buffer {
  if (text.length > SHORT_TEXT) return Buffer.from(text);
  const bytes = Buffer.allocUnsafe(text.length);
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 0x7f) return Buffer.from(text);
    bytes[at] = unit;
  }
  return bytes;
}

/** Always a copy: the caller may reuse its buffer, and a small view must not keep a large one alive. */
export function copyBytes(data: unknown): Buffer | undefined {
  if (typeof data === 'string') return textBytes(data);
  if (!(data instanceof Uint8Array)) return undefined;
  const copy = allocate(data.length);
  copy.set(data);
  return copy;
}
