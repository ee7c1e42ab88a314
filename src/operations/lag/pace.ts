import type { Trend } from './types.js';

/** How far a cursor and the end of its log moved between two looks, in offsets. */
export interface Pace {
  readonly intervalMs: number;
  readonly finished: number;
  readonly written: number;
}

export interface Retention {
  /** Infinite without a limit. */
  readonly ms: number;
  readonly bytes: number;
}

/** Commits come in steps, so the two distances differ by this much even when a group keeps up. */
const TOLERANCE = 0.35;

/** `gap` is from the cursor to the end, at the second look. */
export function trendOf(pace: Pace | undefined, gap: number): Trend {
  if (!pace) return 'unknown';
  const { finished, written } = pace;
  // A backlog no older than the first look may only be waiting for the next commit.
  if (gap <= written) return finished > written * (1 + TOLERANCE) ? 'catching-up' : 'steady';
  if (finished <= 0) return 'stuck';
  if (finished < written * (1 - TOLERANCE)) return 'falling-behind';
  return finished > written * (1 + TOLERANCE) ? 'catching-up' : 'steady';
}

export function retentionOf(config: Readonly<Record<string, string>>): Retention {
  const deletes = config['cleanup.policy']?.includes('delete') ?? true;
  const limit = (name: string): number =>
    deletes && Number(config[name]) >= 0 ? Number(config[name]) : Number.POSITIVE_INFINITY;
  return { ms: limit('retention.ms'), bytes: limit('retention.bytes') };
}

export interface Head {
  readonly ageMs: number;
  /** Offsets from it to the end. */
  readonly gap: number;
  /** Uncompressed, which errs towards an early warning. */
  readonly bytesPerOffset: number;
}

/** When a cursor's record may be deleted, if both keep their pace. Without a pace, if it does not move at all. */
export function retentionInMs(
  retention: Retention,
  { ageMs, gap, bytesPerOffset }: Head,
  pace: Pace | undefined,
): number | null {
  if (pace && gap <= pace.written && ageMs < retention.ms / 2) return null;
  const finishedPerMs = pace ? Math.max(0, pace.finished) / pace.intervalMs : 0;
  const writtenPerMs = pace ? pace.written / pace.intervalMs : 0;
  const until = (room: number, usedPerMs: number): number =>
    room <= 0 ? 0 : usedPerMs > 0 ? room / usedPerMs : Number.POSITIVE_INFINITY;
  // Each offset that the cursor passes makes its record younger by the backlog's mean spacing.
  const byAge = until(retention.ms - ageMs, 1 - (finishedPerMs * ageMs) / gap);
  const bySize = until(retention.bytes - gap * bytesPerOffset, (writtenPerMs - finishedPerMs) * bytesPerOffset);
  const inMs = Math.min(byAge, bySize);
  const untilDoneMs = until(gap, finishedPerMs - writtenPerMs);
  return inMs < untilDoneMs ? Math.round(inMs) : null;
}
