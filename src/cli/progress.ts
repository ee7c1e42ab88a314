import { escapeInvisible } from '../partitioning/key-text.js';

export interface Progress {
  /** Cheap to call often: a function is called only when the line is due to be drawn. */
  update(text: string | (() => string)): void;
  stop(): void;
}

/** A terminal redraws one line. A log gets a new line now and then, so that a long run does not look hung. */
const TERMINAL = { firstMs: 300, everyMs: 100 };
const LOG = { firstMs: 10_000, everyMs: 10_000 };
const ERASE_LINE = '\r\x1b[2K';

let isDrawn = false;

export function clearProgress(): void {
  if (isDrawn) process.stderr.write(ERASE_LINE);
  isDrawn = false;
}

/** A progress line on standard error. It draws from `update` rather than a timer, so it also moves during busy loops. */
export function startProgress(): Progress {
  const redraws = process.stderr.isTTY && process.env.TERM !== 'dumb';
  const pace = redraws ? TERMINAL : LOG;
  let dueMs = performance.now() + pace.firstMs;
  return {
    update(text) {
      if (performance.now() < dueMs) return;
      dueMs = performance.now() + pace.everyMs;
      const line = escapeInvisible(typeof text === 'string' ? text : text());
      // Wrapping is off while the line is written, since a wrapped line could not be erased.
      process.stderr.write(redraws ? `${ERASE_LINE}\x1b[?7l${line}\x1b[?7h` : `${line}\n`);
      isDrawn = redraws;
    },
    stop() {
      dueMs = Number.POSITIVE_INFINITY;
      clearProgress();
    },
  };
}
