import type { Clock } from '../clock.js';

export interface Instant {
  readonly monotonicMs: number;
  readonly wallMs: number;
}

export function instantOn(clock: Clock): Instant {
  return { monotonicMs: clock.monotonicMs(), wallMs: clock.nowMs() };
}

export const DEFAULT_LEASE_MS = 1000;

/** Clocks may run this much too fast or too slow. */
export const MAX_CLOCK_DRIFT = 0.05;

/** How long an operator waits for every lease to end: its own clock may be fast while a client's is slow. */
export function leaseWaitMs(leaseMs: number): number {
  const timerSlackMs = 10;
  return Math.ceil((leaseMs * (1 + MAX_CLOCK_DRIFT)) / (1 - MAX_CLOCK_DRIFT)) + timerSlackMs;
}

/** Whether a read of the control log that began at `began` still held at `seen`. */
export function leaseCovers(began: Instant, leaseMs: number, seen: Instant): boolean {
  if (seen.monotonicMs < began.monotonicMs) return true;
  // The monotonic clock stands still while a machine is suspended, and the wall clock shows that.
  return seen.monotonicMs < began.monotonicMs + leaseMs && seen.wallMs < began.wallMs + leaseMs;
}
