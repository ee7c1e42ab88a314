import type { Failure } from '../lanes/lane.js';

const PROBE_INTERVAL_MS = 100;
const MAX_PROBES_RUNNING = 4;
/** Calls that hang must not keep a throttled consumer from ever starting another. */
const MAX_QUIET_MS = 1000;
/** From this many failing keys on, lanes are picked from all over the buffer. */
const SUSPICIOUS_KEYS = 4;
const FAILED_PROBES_FOR_OUTAGE = 2;

/** Tells a service that is down from records that are bad, and paces the calls until it is back. */
export class OutageDetector {
  /** Handlers started so far; each is known by the count at its start. */
  starts = 0;
  /** How many times failures have spanned enough keys. */
  outages = 0;
  successes = 0;
  active = false;

  readonly #keysForOutage: number;
  readonly #concurrency: number;
  readonly #failingKeys = new Set<unknown>();
  #newestSuccess = 0;
  #failedProbes = 0;
  #lastStartMs = 0;
  #slots: number;

  constructor(keysForOutage: number, concurrency: number) {
    this.#keysForOutage = keysForOutage;
    this.#concurrency = concurrency;
    this.#slots = concurrency;
  }

  get probing(): boolean {
    return this.#failingKeys.size >= Math.min(SUSPICIOUS_KEYS, this.#keysForOutage);
  }

  /** While true, failures say nothing about their records. */
  get spansManyKeys(): boolean {
    return this.#failingKeys.size >= this.#keysForOutage;
  }

  /** Whether calls are being held below the configured concurrency. */
  get throttling(): boolean {
    return this.active || this.#slots < this.#concurrency;
  }

  /** How long until the next handler may start, unless one ends first. */
  delayMs(nowMs: number, running: number, probesRunning: number): number {
    if (running >= this.#concurrency) return Number.POSITIVE_INFINITY;
    const isFull = this.active ? probesRunning >= MAX_PROBES_RUNNING : running >= this.#slots;
    const gapMs = isFull ? MAX_QUIET_MS : this.active ? PROBE_INTERVAL_MS : 0;
    return Math.max(0, this.#lastStartMs + gapMs - nowMs);
  }

  started(nowMs: number): number {
    this.#lastStartMs = nowMs;
    return ++this.starts;
  }

  /**
   * Whether the service has shown itself up since a record first failed, which leaves the record to blame. A few
   * successes amid an outage do not show that: they would condemn every record that was waiting for its end.
   */
  wasUpSince({ firstFailedAt, successesBefore, sawOutage }: Failure): boolean {
    if (sawOutage && this.successes - successesBefore < this.#keysForOutage) return false;
    return this.#newestSuccess > firstFailedAt;
  }

  succeeded(start: number, stillRunning: number): void {
    this.successes++;
    if (start > this.#newestSuccess) this.#newestSuccess = start;
    if (this.#failingKeys.size > 0) this.#failingKeys.clear();
    this.#failedProbes = 0;
    // One more slot for each success doubles the calls every round, so a service that just came back is not flooded.
    if (this.active) this.#slots = Math.min(stillRunning + MAX_PROBES_RUNNING, this.#concurrency);
    else if (this.#slots < this.#concurrency) this.#slots++;
    this.active = false;
  }

  failed(key: unknown, wasProbe: boolean): void {
    if (this.#keysForOutage === Number.POSITIVE_INFINITY) return;
    if (wasProbe) this.#failedProbes++;
    if (!this.spansManyKeys) {
      this.#failingKeys.add(key);
      if (this.spansManyKeys) this.outages++;
    }
    if (this.spansManyKeys && this.#failedProbes >= FAILED_PROBES_FOR_OUTAGE) this.active = true;
  }
}
