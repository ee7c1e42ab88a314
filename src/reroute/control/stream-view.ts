import type { Clock, Timer } from '../../clock.js';
import type { Cluster } from '../../cluster/port.js';
import { hasCode, messageOf } from '../../errors.js';
import type { Logger } from '../../logger.js';
import type { StreamHistory } from '../history.js';
import { type Instant, instantOn, leaseCovers } from '../lease.js';
import { ControlLog } from './control-log.js';

const READS_PER_LEASE = 4;
/** While the outcome of a change is due, since held sends wait for it. */
const EAGER_READS_PER_LEASE = 25;
const EAGER_LEASES = 3;
/** A read that takes this many leases is probably stuck on a broker that no longer leads, so another one starts. */
const STUCK_LEASES = 2;
const LEASES_BEFORE_WARNING = 10;

/** A client's copy of a stream's history, and the lease on it, kept fresh in the background. */
export class StreamView {
  readonly history: StreamHistory;
  /** Called after every read, and only then can `covers` or the history be relied on to have changed. */
  onRead: () => void = () => {};
  readonly #log: ControlLog;
  readonly #clock: Clock;
  readonly #logger: Logger;
  /** When the latest complete read began. */
  #readBegan: Instant;
  /** The same for the latest read that found no change open. */
  #calmReadBegan: Instant | undefined;
  #attempts = 0;
  #timer: Timer | undefined;
  #failure: unknown;
  #hasWarned = false;
  #isClosed = false;

  static async open(cluster: Cluster, stream: string, logger: Logger): Promise<StreamView> {
    const log = new ControlLog(cluster, stream);
    const began = instantOn(cluster.clock);
    return new StreamView(log, await log.readExisting(), began, cluster.clock, logger);
  }

  private constructor(log: ControlLog, history: StreamHistory, began: Instant, clock: Clock, logger: Logger) {
    this.#log = log;
    this.history = history;
    this.#clock = clock;
    this.#logger = logger;
    this.#readBegan = began;
    this.#renew(began);
    this.#readAfter(this.#pauseMs(began));
  }

  /** Why the last read failed, if it did. */
  get failure(): unknown {
    return this.#failure;
  }

  /** Whether no change that the history lacks can have its cut before `seen`. */
  covers(seen: Instant): boolean {
    return leaseCovers(this.#readBegan, this.history.leaseMs, seen);
  }

  /** Whether even the open change must have its cut after `seen`. */
  precedesOpenCut(seen: Instant): boolean {
    return this.#calmReadBegan !== undefined && leaseCovers(this.#calmReadBegan, this.history.leaseMs, seen);
  }

  /** Whether the history holds every control record that was written before `seen`. */
  isNewerThan(seen: Instant): boolean {
    return this.#readBegan.monotonicMs > seen.monotonicMs;
  }

  /** Reads without waiting for the next turn. */
  hurry(): void {
    this.#readAfter(0);
  }

  close(): void {
    this.#isClosed = true;
    this.#timer?.cancel();
  }

  #readAfter(delayMs: number): void {
    this.#timer?.cancel();
    if (!this.#isClosed) this.#timer = this.#clock.after(delayMs, () => void this.#read());
  }

  async #read(): Promise<void> {
    const attempt = ++this.#attempts;
    const began = instantOn(this.#clock);
    this.#warnIfOutdated(began);
    this.#readAfter(this.history.leaseMs * STUCK_LEASES);
    try {
      await this.#log.readOnce();
      this.#renew(began);
    } catch (error) {
      this.#failure = error;
    }
    if (this.#isClosed) return;
    if (hasCode(this.#failure, 'CLUSTER_CLOSED')) this.close();
    if (attempt === this.#attempts) this.#readAfter(this.#pauseMs(began));
    this.onRead();
  }

  #renew(began: Instant): void {
    if (began.monotonicMs < this.#readBegan.monotonicMs) return;
    this.#readBegan = began;
    if (!this.history.open) this.#calmReadBegan = began;
    this.#failure = undefined;
    this.#hasWarned = false;
  }

  #pauseMs(began: Instant): number {
    const { leaseMs, open } = this.history;
    const nowMs = this.#clock.monotonicMs();
    const isOutcomeDue = open && nowMs - (this.#calmReadBegan?.monotonicMs ?? -Infinity) < leaseMs * EAGER_LEASES;
    const intervalMs = leaseMs / (isOutcomeDue ? EAGER_READS_PER_LEASE : READS_PER_LEASE);
    return Math.max(1, began.monotonicMs + intervalMs - nowMs);
  }

  #warnIfOutdated(now: Instant): void {
    const ageMs = now.monotonicMs - this.#readBegan.monotonicMs;
    if (this.#hasWarned || this.#attempts < 2 || ageMs < this.history.leaseMs * LEASES_BEFORE_WARNING) return;
    this.#hasWarned = true;
    this.#logger.warn(
      `The control log of stream "${this.#log.stream}" has not been read for ${Math.round(ageMs / 1000)} s, and its ` +
        `records wait until it is. ${this.#failure === undefined ? '' : messageOf(this.#failure)}`.trimEnd(),
    );
  }
}
