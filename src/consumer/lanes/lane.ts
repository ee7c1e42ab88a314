import type { Timer } from '../../clock.js';
import type { StoredRecord } from '../../cluster/port.js';
import type { LaneId } from '../ordering.js';
import type { OwnedPartition } from '../owned-partition.js';
import type { LaneHeap } from '../scheduling/lane-heap.js';
import type { VersionMemo } from '../stream-rules.js';

/** A buffered record. */
export interface Entry {
  record: StoredRecord;
  readonly cost: number;
  /** Lower is older, comparable across partitions. */
  readonly rank: number;
  /** Why `orderBy` could not place the record, which then fails instead of running. */
  readonly fault: unknown;
  /** How many sweeps for pinned fetch replies it has lived through. */
  sweeps: number;
  next: Entry | undefined;
}

/** The failures of the record at the head of a lane. */
export interface Failure {
  readonly offset: number;
  /** What the record takes of the buffer, which must be known while it is parked. */
  readonly cost: number;
  attempts: number;
  /** Attempts that count towards a dead letter; those made in an outage do not. */
  strikes: number;
  /** The outage count when `strikes` was last reset. */
  outages: number;
  /** How many handlers had started when the record first failed. */
  readonly firstFailedAt: number;
  /** How many had succeeded by then. */
  readonly successesBefore: number;
  /** Whether an outage has come or gone on since. */
  sawOutage: boolean;
  cause: unknown;
  timer: Timer | undefined;
}

/** `idle` lanes wait for a re-read; `held` ones for their partition, or for an abandoned handler of the same key. */
export type LaneState = 'idle' | 'ready' | 'running' | 'failing' | 'gated' | 'held';

export const NOT_PARKED = -1;

/** The unfinished records of one key: a buffered queue, then perhaps a parked range that is only in the log. */
export class Lane implements VersionMemo {
  readonly partition: OwnedPartition;
  readonly id: LaneId;
  readonly hash: number;
  state: LaneState = 'idle';

  head: Entry | undefined = undefined;
  tail: Entry | undefined = undefined;
  count = 0;
  bytes = 0;
  /** Entries at the head that a handler has. */
  inHandler = 0;
  /** Drops to 1 when a call fails and doubles with each success, which singles out a bad record in a batch. */
  batchLimit = 2 ** 30;
  failure: Failure | undefined = undefined;

  /** Where the next re-read for this lane starts. */
  parkedFrom = NOT_PARKED;
  /** No parked record lies at or beyond this. */
  parkedTo = 0;
  parkedCount = 0;
  /** The first record dropped, without its value. */
  firstParked: StoredRecord | undefined = undefined;
  /** The number of the last pass that had no room for this lane. */
  fullInPass = 0;
  /** The number of the last pass that reached its cursor. */
  servedInPass = 0;

  recordEpoch = 0;
  versionEpoch = 0;

  long = false;
  /** Where it waits, or last waited, for a slot. */
  queue: LaneHeap | undefined = undefined;
  priority = 0;
  heapIndex = -1;

  constructor(partition: OwnedPartition, id: LaneId, hash: number) {
    this.partition = partition;
    this.id = id;
    this.hash = hash;
  }

  get parked(): boolean {
    return this.parkedFrom !== NOT_PARKED;
  }

  get blocked(): boolean {
    return this.state === 'failing' || this.state === 'gated' || this.state === 'held';
  }

  get firstUnfinished(): number {
    return this.head ? this.head.record.offset : this.parkedFrom;
  }

  /** Compaction can remove a failing record while it is parked, so the offsets are compared. */
  get failedAttempts(): number {
    return this.failure?.offset === this.firstUnfinished ? this.failure.attempts : 0;
  }

  /** The head, or what is remembered of it while it is parked. */
  get front(): StoredRecord | undefined {
    return this.head ? this.head.record : this.firstParked;
  }

  push(entry: Entry): void {
    if (this.tail) this.tail.next = entry;
    else this.head = entry;
    this.tail = entry;
    this.count++;
    this.bytes += entry.cost;
  }

  shift(): Entry {
    const entry = this.head as Entry;
    this.head = entry.next;
    if (!this.head) this.tail = undefined;
    // A dead entry in the old generation would otherwise keep every later one alive through minor collections.
    entry.next = undefined;
    this.count--;
    this.bytes -= entry.cost;
    return entry;
  }

  /** Keeps what a handler has and what fits in `keepBytes`. Returns the first entry dropped. */
  truncate(keepBytes: number): Entry | undefined {
    let last: Entry | undefined;
    let entry = this.head;
    let count = 0;
    let bytes = 0;
    for (; entry && (count < this.inHandler || bytes + entry.cost <= keepBytes); entry = entry.next) {
      last = entry;
      count++;
      bytes += entry.cost;
    }
    if (last) last.next = undefined;
    else this.head = undefined;
    this.tail = last;
    this.count = count;
    this.bytes = bytes;
    return entry;
  }
}
