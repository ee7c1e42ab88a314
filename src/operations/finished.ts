import type { Commit } from '../cluster/group-port.js';
import type { StoredRecord } from '../cluster/port.js';
import { type Checkpoint, finishedBelow, plainCheckpoint } from '../consumer/checkpoint/checkpoint.js';
import { readCheckpoint } from '../consumer/checkpoint/format.js';
import { type Ordering, orderingOf } from '../consumer/ordering.js';
import { originalKey } from '../partitioning/plan/salt.js';

/** The record as a stream's consumer sees it. */
export function unsalted(record: StoredRecord): StoredRecord {
  const key = record.headers.length > 0 ? originalKey(record.key, record.headers) : record.key;
  return key === record.key ? record : { ...record, key };
}

/** What one commit, by any client, says is finished. */
export class Finished {
  readonly checkpoint: Checkpoint;
  /** False for a bare offset. */
  readonly isKeylane: boolean;
  readonly #ordering: Ordering;

  constructor(commit: Pick<Commit, 'offset' | 'metadata'>) {
    const stored = readCheckpoint(commit);
    this.isKeylane = stored !== undefined;
    this.checkpoint = stored ?? plainCheckpoint(commit.offset, 'key');
    this.#ordering = orderingOf(this.checkpoint.identity);
  }

  /** Nothing from here on is finished. */
  get reach(): number {
    return Math.max(this.checkpoint.end, ...this.checkpoint.cursors.values());
  }

  hashOf(record: StoredRecord): number {
    return this.#ordering.hash(record, this.#ordering.storedValue(record));
  }

  /** The record's lane is finished below the returned offset. */
  cursorOf(record: StoredRecord): number {
    const { checkpoint } = this;
    return checkpoint.cursors.size === 0 ? checkpoint.end : finishedBelow(checkpoint, this.hashOf(record));
  }

  has(record: StoredRecord): boolean {
    return record.offset < this.cursorOf(record);
  }
}
