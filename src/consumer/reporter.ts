import type { Clock } from '../clock.js';
import { KeylaneError } from '../errors.js';
import type { Logger } from '../logger.js';
import { escapeInvisible } from '../partitioning/key-text.js';
import type { ConsumerEvents } from './types.js';

const RECORD_LINES_PER_SECOND = 10;
const REPEAT_AFTER_MS = 30_000;
const MAX_CAUSE_CHARS = 300;

type Listener = (details: never) => void;

const housekeepers = new WeakSet<Listener>();

/** Marks one of keylane's own listeners, which does not mean that the application hears of the event. */
export function housekeeping(listener: () => void): () => void {
  housekeepers.add(listener);
  return listener;
}

/** JSON.parse quotes the text around the fault, which is a payload. */
const QUOTED_JSON = /(Unexpected token .*, )?(\.\.\.)?".*"(\.\.\.)? is not valid JSON/s;

/** A handler may throw anything. A refused connection to a host with two addresses has only a code. */
function textOf(thrown: unknown): string {
  if (typeof thrown !== 'object' || thrown === null) return String(thrown);
  const { message, code, name } = thrown as Record<string, unknown>;
  const text = [message, code, name].find((part) => typeof part === 'string' && part !== '') as string | undefined;
  return text?.replace(QUOTED_JSON, 'the text is not valid JSON') ?? 'an object without a message';
}

/** Users' text or error as one bounded line that cannot drive a terminal. */
export function oneLine(text: unknown): string {
  const message = textOf(text);
  return escapeInvisible(message.length > MAX_CAUSE_CHARS ? `${message.slice(0, MAX_CAUSE_CHARS)}…` : message);
}

/** Events, counters and log lines. Events are never dropped; log lines are thinned so that an incident stays readable. */
export class Reporter {
  readonly counts = {
    handled: 0,
    failed: 0,
    deadLettered: 0,
    conflated: 0,
    skipped: 0,
    expired: 0,
    late: 0,
    rereadBytes: 0,
  };
  readonly logger: Logger;

  readonly #clock: Clock;
  readonly #listeners = new Map<keyof ConsumerEvents, Set<Listener>>();
  readonly #troubleAtMs = new Map<string, number>();
  #second = 0;
  #lines = 0;
  #leftOut = 0;

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.logger = logger;
  }

  on<E extends keyof ConsumerEvents>(event: E, listener: (details: ConsumerEvents[E]) => void): () => void {
    const listeners = this.#listeners.get(event) ?? new Set();
    this.#listeners.set(event, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  isHeard(event: keyof ConsumerEvents): boolean {
    return [...(this.#listeners.get(event) ?? [])].some((listener) => !housekeepers.has(listener));
  }

  /** Listeners run after the current step, so one that calls back into the consumer finds it consistent. */
  emit<E extends keyof ConsumerEvents>(event: E, details: ConsumerEvents[E]): void {
    for (const listener of this.#listeners.get(event) ?? []) {
      Promise.resolve(details as never)
        .then(listener)
        .catch((error) => this.logger.error(`A listener for '${event}' threw: ${oneLine(error)}`));
    }
  }

  warnOfRecord(message: string): void {
    const second = Math.floor(this.#clock.monotonicMs() / 1000);
    if (second !== this.#second) {
      this.#second = second;
      this.#lines = 0;
    }
    if (++this.#lines > RECORD_LINES_PER_SECOND) {
      this.#leftOut++;
      return;
    }
    this.logger.warn(
      this.#leftOut > 0 ? `${message} (${this.#leftOut} lines about other records were left out.)` : message,
    );
    this.#leftOut = 0;
  }

  error(error: KeylaneError, fatal = false): void {
    this.logger.error(error.message);
    this.emit('error', { error, fatal });
  }

  /** For a fault that is being retried: reported once in a while, however often it recurs. */
  trouble(code: string, what: string, cause: unknown): void {
    const nowMs = this.#clock.monotonicMs();
    if (nowMs - (this.#troubleAtMs.get(code) ?? Number.NEGATIVE_INFINITY) < REPEAT_AFTER_MS) return;
    this.#troubleAtMs.set(code, nowMs);
    const error = new KeylaneError(`${what}, and will be tried again: ${oneLine(cause)}`, { code, cause });
    this.logger.warn(error.message);
    this.emit('error', { error, fatal: false });
  }
}
