import type { Timer } from '../../clock.js';
import type { ConsumerContext } from '../context.js';
import type { Failure, Lane } from '../lanes/lane.js';
import type { Dispatcher } from './dispatcher.js';

const ADMIT_EVERY_MS = 10;
/** Lanes that are not read again by then, as when their leader is down, no longer hold up the line. */
const MAX_REREAD_MS = 500;

const failedCost = (lane: Lane): number => lane.failure?.cost ?? 0;

/**
 * A ready lane keeps its first record, so retries that are due faster than they run would fill the buffer and stop the
 * reading of healthy keys. Those beyond a share of the buffer wait their turn here, where they can be parked whole.
 */
export class RetryLine {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  readonly #waiting = new Set<Lane>();
  #admitted: Lane[] = [];
  #admittedAtMs = 0;
  #timer: Timer | undefined;

  constructor(context: ConsumerContext, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
  }

  /** For a lane whose back-off is over. It does not pass those that wait. */
  due(lane: Lane): void {
    if (this.#waiting.size > 0) this.#join(lane);
    else this.#dispatcher.flow.release(lane);
  }

  /** Sends the newest ready retries back into the line until the rest fit their share. One always stays. */
  shed(): void {
    const { flow } = this.#dispatcher;
    const { retryShare } = this.#context.budget;
    let bytes = this.#readyBytes();
    if (bytes <= retryShare) return;
    const ready = flow.scheduler.retries.toSorted((a, b) => a.priority - b.priority);
    let kept = ready.length;
    while (kept > 1 && bytes > retryShare) bytes -= failedCost(ready[--kept]);
    for (const lane of ready.slice(kept)) {
      flow.withdraw(lane);
      this.#join(lane);
    }
  }

  close(): void {
    this.#timer?.cancel();
  }

  #readyBytes(): number {
    return this.#dispatcher.flow.scheduler.retries.reduce((sum, lane) => sum + failedCost(lane), 0);
  }

  #join(lane: Lane): void {
    lane.state = 'failing';
    // Whatever ends a back-off early, such as a lever or a rebalance, ends this wait too.
    (lane.failure as Failure).timer = { cancel: () => this.#waiting.delete(lane) };
    this.#waiting.add(lane);
    this.#admitLater();
  }

  #admitLater(): void {
    this.#timer ??= this.#context.clock.after(ADMIT_EVERY_MS, () => {
      this.#timer = undefined;
      if (!this.#awaitsReread()) this.#admit();
      if (this.#waiting.size > 0) this.#admitLater();
      this.#dispatcher.fill();
    });
  }

  #awaitsReread(): boolean {
    if (this.#context.clock.monotonicMs() - this.#admittedAtMs > MAX_REREAD_MS) return false;
    return this.#admitted.some((lane) => lane.state === 'idle' && lane.parked && lane.failure);
  }

  /** Fills half of the share, which leaves room for re-reads that come late and for levers. */
  #admit(): void {
    this.#admitted = [];
    this.#admittedAtMs = this.#context.clock.monotonicMs();
    let bytes = this.#readyBytes();
    for (const lane of this.#waiting) {
      if (bytes > 0 && bytes + failedCost(lane) > this.#context.budget.retryShare / 2) return;
      bytes += failedCost(lane);
      this.#waiting.delete(lane);
      this.#admitted.push(lane);
      this.#dispatcher.flow.release(lane);
    }
  }
}
