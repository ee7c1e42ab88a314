export interface Timer {
  cancel(): void;
}

/** The only source of time for producers, consumers and operators, so that a simulation can run them unchanged. */
export interface Clock {
  /** Milliseconds since 1970, for timestamps. It may jump. */
  nowMs(): number;
  /** Milliseconds from an arbitrary start, for intervals. It never goes back. */
  monotonicMs(): number;
  /** A delay of 0 runs `callback` once pending promise callbacks and I/O have had their turn. */
  after(delayMs: number, callback: () => void): Timer;
}

export const realClock: Clock = {
  nowMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, callback) {
    if (delayMs <= 0) {
      const immediate = setImmediate(callback);
      return { cancel: () => clearImmediate(immediate) };
    }
    const timeout = setTimeout(callback, delayMs);
    return { cancel: () => clearTimeout(timeout) };
  },
};

/** Resolves after the delay, or as soon as `signal` aborts. It never rejects. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      timer.cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = clock.after(delayMs, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** Whether `work` settled, either way, within the time. The work itself is not cancelled. */
export function settlesWithin(clock: Clock, timeoutMs: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = clock.after(timeoutMs, () => resolve(false));
    const settled = (): void => {
      timer.cancel();
      resolve(true);
    };
    work.then(settled, settled);
  });
}

/** Doubles from `firstMs` with each failure, up to `maxMs`. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** Math.min(failures - 1, 40));
}
