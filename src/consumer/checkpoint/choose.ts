import type { Checkpoint } from './checkpoint.js';
import { encodeCheckpoint } from './format.js';

/** What a member knows of one partition. */
export interface Progress {
  readonly identity: string;
  /** Nothing from here on has been read. */
  readonly readOffset: number;
  /** By hash. Records below `readOffset` whose hash is absent are all finished. */
  readonly firstUnfinished: ReadonlyMap<number, number>;
  /** From here on, every finished record is in `ranAhead`. */
  readonly frontier: number;
  /** By hash: the offset after its last finished record. */
  readonly ranAhead: ReadonlyMap<number, number>;
}

export interface ChosenCheckpoint {
  readonly checkpoint: Checkpoint;
  readonly metadata: string;
  /** Whether it had room for all finished work, so that a restart from it repeats nothing. */
  readonly complete: boolean;
}

type Cursor = readonly [hash: number, offset: number];

/** An entry takes at least five bytes, at four characters to three bytes. */
const MIN_ENTRY_CHARS = 20 / 3;
/** A list may be this much longer than the shortest for the sake of a higher `end`, which opens gates sooner. */
const SPARE_ENTRIES = 64;

/**
 * Picks the `end` that describes the progress in the fewest entries: hashes that lag behind it, and hashes that ran
 * ahead of it. Undefined when even `minEnd` needs more room than there is.
 */
export function chooseCheckpoint(progress: Progress, minEnd: number, maxChars: number): ChosenCheckpoint | undefined {
  const { identity, readOffset, firstUnfinished } = progress;
  const heads = Float64Array.from(firstUnfinished.values()).sort();
  const offset = Math.min(heads[0] ?? readOffset, readOffset);
  const ahead = [...progress.ranAhead]
    .map(([hash, after]): Cursor => [hash, Math.min(after, firstUnfinished.get(hash) ?? readOffset)])
    .sort((a, b) => b[1] - a[1]);

  for (let capacity = Math.floor(maxChars / MIN_ENTRY_CHARS); ; capacity = Math.floor(capacity * 0.95)) {
    const { end, complete } = chooseEnd(progress, heads, ahead, minEnd, capacity);
    if (end < minEnd) return undefined;
    const cursors = new Map<number, number>();
    if (end > offset) for (const [hash, head] of firstUnfinished) if (head < end) cursors.set(hash, head);
    for (const [hash, cursor] of ahead) if (cursor > end && cursors.size < capacity) cursors.set(hash, cursor);
    const checkpoint = { offset, end, cursors, identity };
    const metadata = encodeCheckpoint(checkpoint);
    if (metadata.length <= maxChars) return { checkpoint, metadata, complete };
    if (capacity === 0) return { checkpoint, metadata: '', complete };
  }
}

function chooseEnd(
  { readOffset, frontier }: Progress,
  heads: Float64Array,
  ahead: readonly Cursor[],
  minEnd: number,
  capacity: number,
): { end: number; complete: boolean } {
  const candidates: { end: number; entries: number }[] = [];
  let end = 0;
  let aheadCount = ahead.length;
  for (let behindCount = 0; behindCount <= Math.min(capacity, heads.length); behindCount++) {
    end = Math.min(heads[behindCount] ?? readOffset, readOffset);
    while (aheadCount > 0 && ahead[aheadCount - 1][1] <= end) aheadCount--;
    if (end >= Math.max(frontier, minEnd)) candidates.push({ end, entries: behindCount + aheadCount });
  }
  if (candidates.length === 0) return { end, complete: false };
  const allowed = Math.min(capacity, Math.min(...candidates.map(({ entries }) => entries)) + SPARE_ENTRIES);
  const fitting = candidates.findLast(({ entries }) => entries <= allowed);
  return { end: (fitting ?? candidates[0]).end, complete: fitting !== undefined };
}
