import type { Clock, Timer } from '../../clock.js';
import { KeylaneError } from '../../errors.js';
import { type DueTimer, TimerHeap } from './timer-heap.js';

/** Time that jumps from one timer to the next, and only inside `run`. */
export interface VirtualClock extends Clock {
  /**
   * Fires timers in order until `work` settles, letting every promise callback run between two of them. Rejects with
   * DEADLOCK when nothing is left to wake `work`, and with TIME_LIMIT after `limitMs` of virtual time (default: a day).
   */
  run<T>(work: () => T | Promise<T>, options?: { readonly limitMs?: number }): Promise<T>;
  /** Stops time until `work` settles. Wrap real I/O in it, or virtual time races ahead meanwhile. */
  hold<T>(work: Promise<T>): Promise<T>;
}

const DEFAULT_START_MS = Date.UTC(2025, 0, 1);
const DEFAULT_LIMIT_MS = 24 * 3_600_000;
/** How often the event loop gets a turn, for signals and output. */
const TIMERS_PER_TURN = 2_048;
const MAX_TIMERS_PER_INSTANT = 5_000_000;
/** Real time that I/O outside `hold`, such as a first import, gets before an empty queue counts as a deadlock. */
const DEADLOCK_GRACE_MS = 2_000;

const resolved = Promise.resolve();

class SteppingClock implements VirtualClock {
  readonly #startMs: number;
  readonly #timers = new TimerHeap();
  #elapsedMs = 0;
  #holds = 0;
  #running = false;
  #wake: (() => void) | undefined;

  constructor(startMs: number) {
    this.#startMs = startMs;
  }

  nowMs(): number {
    return Math.floor(this.#startMs + this.#elapsedMs);
  }

  monotonicMs(): number {
    return this.#elapsedMs;
  }

  after(delayMs: number, callback: () => void): Timer {
    this.#wake?.();
    // A remainder too small to change the sum would make "sleep for what is left" loop for ever.
    return this.#timers.add(this.#elapsedMs + (delayMs > 0 ? Math.max(delayMs, 1e-4) : 0), callback);
  }

  async hold<T>(work: Promise<T>): Promise<T> {
    this.#holds++;
    try {
      return await work;
    } finally {
      this.#holds--;
      this.#wake?.();
    }
  }

  async run<T>(work: () => T | Promise<T>, { limitMs = DEFAULT_LIMIT_MS } = {}): Promise<T> {
    if (this.#running) {
      throw new KeylaneError('This virtual clock is already running; await one run before the next.', {
        code: 'CLOCK_RUNNING',
      });
    }
    this.#running = true;
    try {
      const outcome = resolved.then(work);
      await this.#fireUntil(outcome, limitMs);
      return await outcome;
    } finally {
      this.#running = false;
    }
  }

  #fireUntil(outcome: Promise<unknown>, limitMs: number): Promise<void> {
    const deadlineMs = this.#elapsedMs + limitMs;
    let settled = false;
    let fired = 0;
    let firedAtThisInstant = 0;
    const settle = (): void => {
      settled = true;
      this.#wake?.();
    };
    outcome.then(settle, settle);

    return new Promise((resolve, reject) => {
      const fire = (timer: DueTimer): void => {
        if (timer.atMs > deadlineMs) {
          throw new KeylaneError(`The work outlasted ${limitMs} ms of virtual time.`, { code: 'TIME_LIMIT' });
        }
        firedAtThisInstant = timer.atMs === this.#elapsedMs ? firedAtThisInstant + 1 : 0;
        if (firedAtThisInstant > MAX_TIMERS_PER_INSTANT) throw this.#deadlock('spins on timers without a delay');
        this.#timers.removeFirst();
        this.#elapsedMs = timer.atMs;
        timer.callback?.();
        if (++fired % TIMERS_PER_TURN === 0) setImmediate(step);
        else resolved.then(stepWhenQuiet);
      };
      // A tick that is queued from a promise callback runs only when no promise callback is left.
      const stepWhenQuiet = (): void => process.nextTick(step);
      const step = (): void => {
        const timer = this.#holds > 0 ? undefined : this.#timers.peek();
        try {
          if (settled) resolve();
          else if (timer) fire(timer);
          else this.#idle(step, () => reject(this.#deadlock('still waits, and no timer is left')));
        } catch (error) {
          reject(error);
        }
      };
      setImmediate(step);
    });
  }

  #deadlock(symptom: string): KeylaneError {
    return new KeylaneError(`At ${this.#elapsedMs} ms of virtual time the work ${symptom}.`, { code: 'DEADLOCK' });
  }

  #idle(resume: () => void, giveUp: () => void): void {
    const expire = (): void => {
      this.#wake = undefined;
      giveUp();
    };
    const grace = this.#holds > 0 ? undefined : setTimeout(expire, DEADLOCK_GRACE_MS);
    this.#wake = () => {
      this.#wake = undefined;
      clearTimeout(grace);
      setImmediate(resume);
    };
  }
}

/** `startMs` is what `nowMs` returns at first. */
export function virtualClock({ startMs = DEFAULT_START_MS }: { readonly startMs?: number } = {}): VirtualClock {
  return new SteppingClock(startMs);
}
