const INDEX_BITS = 16;
const REGISTERS = 2 ** INDEX_BITS;
const HASHES = 2 ** 32;

/** HyperLogLog over 32-bit hashes, with a standard error of 0.4%. */
export class DistinctEstimate {
  readonly #ranks = new Uint8Array(REGISTERS);

  add(hash: number): void {
    const register = hash >>> (32 - INDEX_BITS);
    const rank = Math.clz32((hash << INDEX_BITS) | (1 << (INDEX_BITS - 1))) + 1;
    if (rank > this.#ranks[register]) this.#ranks[register] = rank;
  }

  get value(): number {
    let [sum, empty] = [0, 0];
    for (const rank of this.#ranks) {
      sum += 2 ** -rank;
      if (rank === 0) empty++;
    }
    const raw = (0.7213 * REGISTERS ** 2) / sum;
    // The raw figure runs high while registers are still empty, and low once hashes start to collide.
    if (raw < 4 * REGISTERS && empty > 0) return Math.round(REGISTERS * Math.log(REGISTERS / empty));
    return Math.round(-HASHES * Math.log1p(-Math.min(0.99, raw / HASHES)));
  }
}
