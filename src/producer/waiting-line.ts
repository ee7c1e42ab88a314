import type { Clock, Timer } from '../clock.js';
import type { KeylaneError } from '../errors.js';
import { Fifo } from './fifo.js';
import type { Delivery } from './routing.js';

/** Deadlines that fall within this time are served by one timer. */
export const EXPIRY_STEP_MS = 50;

/** Records that are held back, oldest first. One that is still here at its deadline fails. */
export class WaitingLine<T extends Pick<Delivery, 'deadlineMs' | 'failed'>> {
  readonly #clock: Clock;
  readonly #timeoutError: (item: T) => KeylaneError;
  readonly #items = new Fifo<T>();
  #timer: Timer | undefined;

  constructor(clock: Clock, timeoutError: (item: T) => KeylaneError) {
    this.#clock = clock;
    this.#timeoutError = timeoutError;
  }

  get length(): number {
    return this.#items.length;
  }

  push(item: T): void {
    this.#items.push(item);
    this.#watchHead();
  }

  peek(): T | undefined {
    return this.#items.peek();
  }

  shift(): T | undefined {
    const item = this.#items.shift();
    if (this.#items.length === 0) {
      this.#timer?.cancel();
      this.#timer = undefined;
    }
    return item;
  }

  failAll(error: KeylaneError): void {
    while (this.length > 0) this.shift()?.failed(error);
  }

  #watchHead(): void {
    const head = this.#items.peek();
    if (!head || this.#timer) return;
    const delayMs = Math.max(EXPIRY_STEP_MS, head.deadlineMs - this.#clock.monotonicMs());
    this.#timer = this.#clock.after(delayMs, () => this.#expire());
  }

  #expire(): void {
    this.#timer = undefined;
    const nowMs = this.#clock.monotonicMs();
    for (let head = this.peek(); head && head.deadlineMs <= nowMs; head = this.peek()) {
      this.shift();
      head.failed(this.#timeoutError(head));
    }
    this.#watchHead();
  }
}
