/** Past this all spares are dropped, as they are probably of sizes that are no longer asked for. */
const MAX_SPARE_BYTES = 16 * 2 ** 20;

/** Sizes are rounded up by at most an eighth, so that blocks fit later requests of about the same size. */
function roundUp(length: number): number {
  const step = 2 ** Math.max(0, 28 - Math.clz32(length));
  return Math.ceil(length / step) * step;
}

interface Spares {
  readonly bySize: Map<number, Buffer[]>;
  bytes: number;
}

/** Held weakly, so that an idle process keeps none. */
let held: WeakRef<Spares> | undefined;

/**
 * At least `length` bytes, with whatever they last held. Using a block again is much cheaper than allocating one,
 * which faults in every page and soon forces a full collection.
 */
export function takeBlock(length: number): Buffer {
  const size = roundUp(length);
  const spares = held?.deref();
  const block = spares?.bySize.get(size)?.pop();
  if (!spares || !block) return Buffer.allocUnsafeSlow(size);
  spares.bytes -= size;
  return block;
}

/** Only once nothing can read the block any more. When in doubt, leave it to the garbage collector. */
export function returnBlock(block: Buffer): void {
  let spares = held?.deref();
  if (!spares || spares.bytes > MAX_SPARE_BYTES) {
    spares = { bySize: new Map(), bytes: 0 };
    held = new WeakRef(spares);
  }
  spares.bytes += block.length;
  const blocks = spares.bySize.get(block.length);
  if (blocks) blocks.push(block);
  else spares.bySize.set(block.length, [block]);
}
