import type { OwnedPartition } from '../owned-partition.js';
import type { BufferBudget } from './buffer-budget.js';
import type { Lane } from './lane.js';
import type { PartitionLanes } from './partition-lanes.js';
import { detach } from './record-memory.js';

/** A running lane this short is not what fills the buffer, unless it turns out to be stuck. */
const SHORT_LANE_RECORDS = 4;
/** One pick in this many goes to the cursor that has waited longest, so that a long scan delays no other. */
const FAIR_PICK_EVERY = 4;

export function countOpenLanes(partitions: Iterable<OwnedPartition>): number {
  return [...partitions].reduce((sum, { lanes }) => sum + lanes.open.size, 0);
}

/** Cuts every lane down to its share, and returns those that it newly parked. A ready lane keeps its head. */
export function parkOutgrownLanes(
  partitions: readonly OwnedPartition[],
  budget: BufferBudget,
  isStalled: boolean,
): Lane[] {
  const share = budget.shareAfterParking(countOpenLanes(partitions));
  const parked: Lane[] = [];
  for (const { lanes } of partitions) {
    for (const lane of lanes.open.values()) {
      if (lane.bytes <= share || !(isStalled || lane.blocked || lane.count > SHORT_LANE_RECORDS)) continue;
      const keepBytes = lane.state === 'ready' ? Math.max(share, lane.head?.cost ?? 0) : share;
      if (lanes.trim(lane, keepBytes)) parked.push(lane);
    }
  }
  return parked;
}

export function isHungry(lane: Lane, budget: BufferBudget): boolean {
  return lane.parked && !lane.blocked && lane.bytes * 2 <= budget.parkedLaneShare;
}

/** Where to re-read next. Mostly the lowest cursor: it picks up the others on its way, and they share the rest of the scan. */
export function nextRereadOffset(lanes: PartitionLanes, budget: BufferBudget, rereads: number): number | undefined {
  let lowest = lanes.readOffset;
  let longestWaiting: Lane | undefined;
  for (const cursor of lanes.restored.values()) lowest = Math.min(lowest, cursor);
  for (const lane of lanes.unblocked) {
    if (lane.blocked) lanes.unblocked.delete(lane);
    if (!isHungry(lane, budget) || lane.parkedFrom >= lanes.readOffset) continue;
    lowest = Math.min(lowest, lane.parkedFrom);
    if (!longestWaiting || lane.servedInPass < longestWaiting.servedInPass) longestWaiting = lane;
  }
  if (longestWaiting && rereads % FAIR_PICK_EVERY === FAIR_PICK_EVERY - 1) return longestWaiting.parkedFrom;
  return lowest < lanes.readOffset ? lowest : undefined;
}

/** Copies the records that were already here at the last sweep, so that a few slow ones do not pin many replies. */
export function detachLingering(partitions: Iterable<OwnedPartition>): void {
  for (const { lanes } of partitions) {
    for (const lane of lanes.open.values()) {
      for (let entry = lane.head; entry; entry = entry.next) {
        if (++entry.sweeps === 2) entry.record = detach(entry.record);
      }
    }
  }
}
