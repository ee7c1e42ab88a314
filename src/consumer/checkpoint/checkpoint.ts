/** What a group has finished in one partition. */
export interface Checkpoint {
  /** The committed offset: nothing below it is unfinished. */
  readonly offset: number;
  /** Records below it are finished, unless their hash has a cursor. */
  readonly end: number;
  /** By hash. A cursor is never above the first unfinished record with that hash. */
  readonly cursors: ReadonlyMap<number, number>;
  /** What was hashed: `key`, `partition`, `header:NAME` or `field:PATH`. */
  readonly identity: string;
}

const NO_CURSORS: ReadonlyMap<number, number> = new Map();

/** All that a bare committed offset tells. */
export function plainCheckpoint(offset: number, identity: string): Checkpoint {
  return { offset, end: offset, cursors: NO_CURSORS, identity };
}

/** Records with this hash are finished below the returned offset. */
export function finishedBelow(checkpoint: Checkpoint, hash: number): number {
  return checkpoint.cursors.get(hash) ?? checkpoint.end;
}

/** Like `finishedBelow`, but no later commit takes it back: cursors beyond `end` are dropped when room runs out. */
export function settledBelow(checkpoint: Checkpoint, hash: number): number {
  return Math.min(finishedBelow(checkpoint, hash), checkpoint.end);
}
