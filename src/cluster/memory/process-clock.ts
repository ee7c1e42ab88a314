import type { Clock, Timer } from '../../clock.js';

/** One process's view of time. Everything that wakes the process goes through it, so stopping it stops the process. */
export class ProcessClock implements Clock {
  readonly #base: Clock;
  readonly #timers = new Set<Timer>();
  #missedWhileFrozen: (() => void)[] | undefined;
  #halted = false;
  #rate = 1;
  #baseAnchorMs = 0;
  #ownAnchorMs = 0;
  #wallShiftMs = 0;

  constructor(base: Clock) {
    this.#base = base;
  }

  get halted(): boolean {
    return this.#halted;
  }

  nowMs(): number {
    const baseMs = this.#base.monotonicMs();
    return this.#base.nowMs() + Math.round(this.#ownTime(baseMs) - baseMs + this.#wallShiftMs);
  }

  monotonicMs(): number {
    return this.#ownTime(this.#base.monotonicMs());
  }

  after(delayMs: number, callback: () => void): Timer {
    const fire = (): void => {
      if (this.#timers.delete(timer)) callback();
    };
    const timer: Timer = {
      cancel: () => {
        this.#timers.delete(timer);
        underlying.cancel();
      },
    };
    const underlying = this.#base.after(delayMs / this.#rate, () => this.deliver(fire));
    this.#timers.add(timer);
    if (this.#halted) timer.cancel();
    return timer;
  }

  /** Runs `event` now, after a thaw, or never. */
  deliver(event: () => void): void {
    if (this.#halted) return;
    if (this.#missedWhileFrozen) this.#missedWhileFrozen.push(event);
    else event();
  }

  halt(): void {
    this.#halted = true;
    for (const timer of this.#timers) timer.cancel();
  }

  freeze(): void {
    this.#missedWhileFrozen ??= [];
  }

  thaw(): void {
    const missed = this.#missedWhileFrozen ?? [];
    this.#missedWhileFrozen = undefined;
    for (const event of missed) this.#base.after(0, () => this.deliver(event));
  }

  setRate(rate: number): void {
    const baseMs = this.#base.monotonicMs();
    this.#ownAnchorMs = this.#ownTime(baseMs);
    this.#baseAnchorMs = baseMs;
    this.#rate = rate;
  }

  shiftWallTime(byMs: number): void {
    this.#wallShiftMs += byMs;
  }

  #ownTime(baseMs: number): number {
    return this.#ownAnchorMs + (baseMs - this.#baseAnchorMs) * this.#rate;
  }
}
