import type { Clock } from '../clock.js';
import { messageOf } from '../errors.js';
import type { Logger } from '../logger.js';

/** About two seconds of retries, which a change of leader rarely needs. */
const FAILURES_BEFORE_WARNING = 7;
const WARNING_GAP_MS = 30_000;

/** Says why sends are waiting once a fault lasts, long before they time out. */
export class StallWarning {
  readonly #clock: Clock;
  readonly #logger: Logger;
  #quietUntilMs = Number.NEGATIVE_INFINITY;

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  attemptFailed(place: string, failuresInARow: number, error: unknown): void {
    const nowMs = this.#clock.monotonicMs();
    if (failuresInARow < FAILURES_BEFORE_WARNING || nowMs < this.#quietUntilMs) return;
    this.#quietUntilMs = nowMs + WARNING_GAP_MS;
    this.#logger.warn(`Sends to ${place} are waiting, and are retried until deliveryTimeoutMs: ${messageOf(error)}`);
  }
}
