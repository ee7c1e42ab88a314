import type { Timer } from '../../clock.js';

export class DueTimer implements Timer {
  constructor(
    readonly atMs: number,
    readonly order: number,
    public callback: (() => void) | undefined,
  ) {}

  cancel(): void {
    this.callback = undefined;
  }
}

function isBefore(a: DueTimer, b: DueTimer): boolean {
  return a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);
}

/** Timers by due time, and in the order of their creation where that is equal. */
export class TimerHeap {
  readonly #timers: DueTimer[] = [];
  #created = 0;

  add(atMs: number, callback: () => void): DueTimer {
    const timers = this.#timers;
    const timer = new DueTimer(atMs, this.#created++, callback);
    let index = timers.length;
    while (index > 0 && isBefore(timer, timers[(index - 1) >> 1])) {
      timers[index] = timers[(index - 1) >> 1];
      index = (index - 1) >> 1;
    }
    timers[index] = timer;
    return timer;
  }

  /** The earliest timer that was not cancelled. */
  peek(): DueTimer | undefined {
    while (this.#timers.length > 0 && !this.#timers[0].callback) this.removeFirst();
    return this.#timers[0];
  }

  removeFirst(): void {
    const timers = this.#timers;
    const last = timers.pop();
    if (!last || timers.length === 0) return;
    let index = 0;
    for (let child = 1; child < timers.length; child = 2 * index + 1) {
      if (child + 1 < timers.length && isBefore(timers[child + 1], timers[child])) child++;
      if (!isBefore(timers[child], last)) break;
      timers[index] = timers[child];
      index = child;
    }
    timers[index] = last;
  }
}
