import type { StoredRecord } from '../../cluster/port.js';
import type { Checkpoint } from '../checkpoint/checkpoint.js';
import type { Progress } from '../checkpoint/choose.js';
import type { LaneId, LaneValue, Ordering } from '../ordering.js';
import type { OwnedPartition } from '../owned-partition.js';
import type { BufferBudget } from './buffer-budget.js';
import { type Entry, Lane, NOT_PARKED } from './lane.js';
import { bufferCost, withoutValue } from './record-memory.js';

/** Every record to handle in the offsets [from, to) of a partition. */
export interface Pass {
  readonly from: number;
  readonly to: number;
  readonly records: readonly StoredRecord[];
  /** By index, when there is an `orderBy` selector. */
  readonly values?: readonly LaneValue[];
  /** By offset: why `orderBy` failed. */
  readonly faults?: ReadonlyMap<number, unknown>;
}

export interface Accepted {
  /** Where the pass stopped: short of its end when the buffer filled. */
  readonly to: number;
  /** Lanes that gained records. */
  readonly fed: readonly Lane[];
}

/** Re-read records come before all others, in offset order. */
const REREAD_RANK = -(2 ** 52);
/** Far more than a checkpoint can list. */
const MAX_RAN_AHEAD = 8192;

/**
 * The unfinished work of one partition. A record below `readOffset` is finished unless it is buffered in a lane or lies at
 * or beyond its cursor: its lane's if that is parked, otherwise its hash's in the restored checkpoint.
 */
export class PartitionLanes {
  readonly open = new Map<LaneId, Lane>();
  readonly parked = new Set<Lane>();
  /** Holds every parked lane that is not blocked, so that thousands of failing ones do not slow each re-read. */
  readonly unblocked = new Set<Lane>();
  /** Cursors by hash from the checkpoint, until reading has brought each level with `readOffset`. */
  readonly restored: Map<number, number>;
  readOffset: number;
  bytes = 0;
  /** Rises whenever a new checkpoint could say more. */
  revision = 0;
  passes = 0;

  readonly #partition: OwnedPartition;
  readonly #ordering: Ordering;
  readonly #budget: BufferBudget;
  readonly #ranAhead = new Map<number, number>();
  #frontier: number;
  #nextRank = 0;

  constructor(partition: OwnedPartition, ordering: Ordering, budget: BufferBudget, start: Checkpoint) {
    this.#partition = partition;
    this.#ordering = ordering;
    this.#budget = budget;
    this.readOffset = start.end;
    this.#frontier = start.end;
    this.restored = new Map(start.cursors);
    for (const [hash, cursor] of start.cursors) if (cursor > start.end) this.#ranAhead.set(hash, cursor);
    budget.partitions++;
    budget.cursors += this.restored.size;
    this.#settleCursors();
  }

  /** Takes what fits of a read from `readOffset`, or of a re-read from below it. `minRank` is the rank now being served. */
  accept(pass: Pass, minRank: number): Accepted {
    const { from, records, values, faults } = pass;
    const isReread = from < this.readOffset;
    const number = ++this.passes;
    const laneShare = this.#budget.parkedLaneShare;
    const fed: Lane[] = [];
    let room = isReread ? this.#budget.rereadRoom : this.#budget.readRoom(this.bytes);
    let to = isReread ? Math.min(pass.to, this.readOffset) : pass.to;
    this.#nextRank = Math.max(this.#nextRank, minRank);

    for (let i = 0; i < records.length && records[i].offset < to; i++) {
      const record = records[i];
      const { offset } = record;
      if (room <= 0) {
        to = offset;
        break;
      }
      const value = values?.[i];
      const id = this.#ordering.laneId(record, value);
      let lane = this.open.get(id);
      const hash = lane ? lane.hash : this.#ordering.hash(record, value);
      const unreadFrom = (this.restored.size > 0 ? this.restored.get(hash) : undefined) ?? this.readOffset;
      const cursor = lane?.parked ? lane.parkedFrom : unreadFrom;
      if (offset < cursor) continue;

      const isFirstSight = from <= unreadFrom && unreadFrom <= offset;
      if (lane && isReread && cursor >= from && lane.fullInPass !== number) {
        if (lane.blocked || (lane.count > 0 && lane.bytes >= laneShare)) {
          lane.fullInPass = number;
          this.#park(lane, record);
        }
      }
      // A cursor below the pass has earlier records still to come, and a full lane must not skip the one it refused.
      if (cursor < from || lane?.fullInPass === number) {
        if (lane?.parked) {
          lane.parkedTo = Math.max(lane.parkedTo, offset + 1);
          if (isFirstSight) lane.parkedCount++;
        }
        continue;
      }

      if (!lane) {
        lane = new Lane(this.#partition, id, hash);
        this.open.set(id, lane);
      }
      if (lane.servedInPass !== number) fed.push(lane);
      lane.servedInPass = number;
      if (!isFirstSight && lane.parkedCount > 0) lane.parkedCount--;
      const cost = bufferCost(record);
      const rank = isReread ? REREAD_RANK + offset : lane.long ? this.#nextRank : this.#nextRank++;
      lane.push({ record, cost, rank, fault: faults?.get(offset), sweeps: 0, next: undefined });
      this.#account(cost, 1);
      room -= cost;
    }

    this.#advanceCursors(from, to);
    return { to, fed };
  }

  /** Gives up every offset below `offset` that is not in the buffer, and returns how many that spans. */
  skipUnreadBelow(offset: number): number {
    let lowest = Math.min(offset, this.readOffset, ...this.restored.values());
    for (const lane of this.parked) lowest = Math.min(lowest, lane.parkedFrom);
    this.passes++;
    this.#advanceCursors(0, offset);
    return offset - lowest;
  }

  /** Notes that the lane's head starts as the oldest ready record, so few lanes lag behind it. */
  startedInTurn(offset: number): void {
    if (offset >= this.#frontier) this.#frontier = offset + 1;
  }

  finishHead(lane: Lane): void {
    const { record, cost } = lane.shift();
    this.#account(-cost, -1);
    this.revision++;
    lane.failure = undefined;
    if (record.offset < this.#frontier) return;
    this.#ranAhead.set(lane.hash, Math.max(record.offset + 1, this.#ranAhead.get(lane.hash) ?? 0));
    if (this.#ranAhead.size > MAX_RAN_AHEAD) {
      this.#frontier = this.readOffset;
      this.#forgetBelow(this.readOffset);
    }
  }

  closeIfDone(lane: Lane): void {
    if (lane.count > 0 || lane.parked) return;
    lane.failure?.timer?.cancel();
    lane.state = 'idle';
    this.open.delete(lane.id);
  }

  /** Drops the lane's payloads beyond `keepBytes`, to be read again. Returns whether that newly parked it. */
  trim(lane: Lane, keepBytes: number): boolean {
    const { bytes, count, tail, parked } = lane;
    const dropped = lane.truncate(keepBytes);
    if (!dropped) return false;
    this.#account(lane.bytes - bytes, lane.count - count);
    this.#park(lane, dropped.record);
    lane.parkedTo = Math.max(lane.parkedTo, (tail as Entry).record.offset + 1);
    lane.parkedCount += count - lane.count;
    return !parked;
  }

  /** Finished work below `minEnd` is already covered by every checkpoint to come. */
  progress(minEnd: number): Progress {
    this.#forgetBelow(Math.max(minEnd, this.#frontier));
    const firstUnfinished = new Map(this.restored);
    for (const lane of this.open.values()) {
      const offset = lane.firstUnfinished;
      const earlier = firstUnfinished.get(lane.hash);
      // Lanes that share a hash share the lowest cursor: a collision repeats work and never skips it.
      if (earlier === undefined || offset < earlier) firstUnfinished.set(lane.hash, offset);
    }
    const { readOffset } = this;
    const { identity } = this.#ordering;
    return { identity, readOffset, firstUnfinished, frontier: this.#frontier, ranAhead: this.#ranAhead };
  }

  /** Returns everything to the budget. */
  close(): void {
    for (const lane of this.open.values()) {
      lane.failure?.timer?.cancel();
      this.#account(-lane.bytes, -lane.count);
    }
    this.#budget.partitions--;
    this.#budget.cursors -= this.parked.size + this.restored.size;
    this.open.clear();
    this.parked.clear();
    this.unblocked.clear();
    this.restored.clear();
  }

  #account(bytes: number, records: number): void {
    this.bytes += bytes;
    this.#budget.bytes += bytes;
    this.#budget.records += records;
  }

  #forgetBelow(offset: number): void {
    for (const [hash, after] of this.#ranAhead) if (after <= offset) this.#ranAhead.delete(hash);
  }

  #park(lane: Lane, first: StoredRecord): void {
    if (!lane.parked) {
      this.parked.add(lane);
      this.unblocked.add(lane);
      this.#budget.cursors++;
    }
    // Under a restored cursor, nobody has yet seen where this lane's records end.
    if (this.restored.has(lane.hash)) lane.parkedTo = this.readOffset;
    lane.parkedFrom = first.offset;
    if (lane.firstParked?.offset !== first.offset) lane.firstParked = withoutValue(first);
  }

  #advanceCursors(from: number, to: number): void {
    if (to <= from) return;
    for (const lane of this.parked) {
      if (lane.parkedFrom < from || lane.parkedFrom >= to) continue;
      lane.servedInPass = this.passes;
      if (lane.fullInPass !== this.passes) lane.parkedFrom = to;
    }
    for (const [hash, cursor] of this.restored) if (cursor >= from && cursor < to) this.restored.set(hash, to);
    this.readOffset = Math.max(this.readOffset, to);
    this.revision++;
    this.#settleCursors();
  }

  #settleCursors(): void {
    for (const [hash, cursor] of this.restored) {
      if (cursor !== this.readOffset) continue;
      this.restored.delete(hash);
      this.#budget.cursors--;
    }
    for (const lane of this.parked) {
      if (lane.parkedFrom < lane.parkedTo) continue;
      lane.parkedFrom = this.readOffset;
      lane.parkedCount = 0;
      // Without its own cursor the lane would fall back on the restored one, and take its records twice.
      if (this.restored.has(lane.hash)) continue;
      lane.parkedFrom = NOT_PARKED;
      lane.firstParked = undefined;
      this.parked.delete(lane);
      this.unblocked.delete(lane);
      this.#budget.cursors--;
      this.closeIfDone(lane);
    }
  }
}
