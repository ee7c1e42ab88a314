import type { Clock } from '../clock.js';

/** Lets loops sleep until a time passes or something changes. A wake with nobody waiting is not remembered. */
export class Wakeup {
  readonly #clock: Clock;
  readonly #waiters = new Set<() => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  wait(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        timer.cancel();
        this.#waiters.delete(waiter);
        resolve();
      };
      const timer = this.#clock.after(timeoutMs, waiter);
      this.#waiters.add(waiter);
    });
  }

  wake(): void {
    for (const waiter of this.#waiters) waiter();
  }
}
