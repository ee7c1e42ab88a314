import type { Clock } from '../clock.js';
import { seededRandom } from '../random.js';

/** The weight of the latest wait in the mean lateness. */
const LATENESS_WEIGHT = 1 / 64;

/** Waits in place of the user's handler. */
export class StandIn {
  readonly #clock: Clock;
  /** Real timers fire late, which would make a handler slower on average than the user said. */
  #latenessMs = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes from half to one and a half times the mean, and the same for a record in every run. */
  wait(id: number, meanMs: number, done: () => void): void {
    const random = seededRandom(id * 7_919);
    // Node's timers drop fractions of a millisecond; rounding at random keeps the mean.
    const delayMs = Math.floor(meanMs * (0.5 + random()) - Math.min(this.#latenessMs, meanMs / 2) + random());
    const dueMs = this.#clock.monotonicMs() + delayMs;
    this.#clock.after(delayMs, () => {
      this.#latenessMs += (this.#clock.monotonicMs() - dueMs - this.#latenessMs) * LATENESS_WEIGHT;
      done();
    });
  }
}
