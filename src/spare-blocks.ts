/** Sizes are rounded up by at most an eighth, so that blocks fit later requests of about the same size. */
function roundUp(length: number): number {
  const step = 2 ** Math.max(0, 28 - Math.clz32(length));
  return Math.ceil(length / step) * step;
}

/** Held weakly, so that a full collection frees what a burst left behind. */
let spares = new WeakRef(new Map<number, Buffer[]>());

/**
 * At least `length` bytes, with whatever they last held. Using a block again is much cheaper than allocating one,
 * which faults in every page and soon forces a full collection.
 */
export function takeBlock(length: number): Buffer {
  const size = roundUp(length);
  return spares.deref()?.get(size)?.pop() ?? Buffer.allocUnsafeSlow(size);
}

/** Only once nothing can read the block any more. When in doubt, leave it to the garbage collector. */
export function returnBlock(block: Buffer): void {
  let bySize = spares.deref();
  if (!bySize) {
    bySize = new Map();
    spares = new WeakRef(bySize);
  }
  const blocks = bySize.get(block.length);
  if (blocks) blocks.push(block);
  else bySize.set(block.length, [block]);
}
