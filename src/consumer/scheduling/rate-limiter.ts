/** Timers are coarse, so starts may bunch within this time. */
const BURST_MS = 20;

/** Spaces out starts to an average rate. */
export class RateLimiter {
  readonly #msPerRecord: number;
  #nextMs = Number.NEGATIVE_INFINITY;

  constructor(recordsPerSecond: number) {
    this.#msPerRecord = 1000 / recordsPerSecond;
  }

  delayMs(nowMs: number): number {
    return Math.max(0, this.#nextMs - nowMs);
  }

  spend(records: number, nowMs: number): void {
    this.#nextMs =
      Math.max(this.#nextMs, nowMs - Math.max(0, BURST_MS - this.#msPerRecord)) + records * this.#msPerRecord;
  }
}
