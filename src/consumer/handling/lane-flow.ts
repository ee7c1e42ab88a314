import type { StoredRecord } from '../../cluster/port.js';
import { KeylaneError } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import type { Entry, Lane } from '../lanes/lane.js';
import { isHungry } from '../lanes/parking.js';
import { withoutValue } from '../lanes/record-memory.js';
import type { OwnedPartition } from '../owned-partition.js';
import { Scheduler } from '../scheduling/scheduler.js';
import { redriveNote } from './redriven.js';

/** Moves lanes between waiting and ready, and decides which of a lane's records go into a call. */
export class LaneFlow {
  readonly scheduler: Scheduler;
  /** Set when a parked lane may want a re-read. */
  wantsReread = false;

  readonly #context: ConsumerContext;
  /** With what the gate needs of the record, since the record itself may be parked. */
  readonly #gated = new Map<Lane, StoredRecord>();

  constructor(context: ConsumerContext) {
    this.#context = context;
    this.scheduler = new Scheduler(context.settings.concurrency, context.budget);
  }

  /** For a lane that nothing holds back any more: it becomes ready, waits for a re-read, or closes. */
  release(lane: Lane): void {
    lane.state = 'idle';
    if (lane.head) this.scheduler.offer(lane);
    else lane.partition.lanes.closeIfDone(lane);
    if (!lane.parked) return;
    lane.partition.lanes.unblocked.add(lane);
    if (isHungry(lane, this.#context.budget)) this.wantsReread = true;
  }

  fed(lanes: readonly Lane[]): void {
    for (const lane of lanes) {
      if (lane.state === 'idle') this.scheduler.offer(lane);
      else if (lane.state === 'ready') this.scheduler.grew(lane);
    }
  }

  hold(lane: Lane): void {
    lane.state = 'held';
    lane.partition.held.push(lane);
  }

  releaseHeld(partition: OwnedPartition): void {
    for (const lane of partition.held.splice(0)) if (lane.state === 'held') this.release(lane);
  }

  /** Takes a lane that has no handler out of whatever it waits for. */
  withdraw(lane: Lane): void {
    if (lane.state === 'ready') this.scheduler.remove(lane);
    lane.failure?.timer?.cancel();
    this.#gated.delete(lane);
    lane.state = 'idle';
  }

  reviewGates(): void {
    for (const [lane, record] of this.#gated) {
      if (lane.state === 'gated' && this.#admit(lane, record) === 'gated') continue;
      this.#gated.delete(lane);
      if (lane.state === 'gated') this.release(lane);
    }
  }

  /** How many entries at the head may run now. With 0 the lane has been dealt with; an error must block it. */
  claim(lane: Lane, maxRecords: number): number | KeylaneError {
    const head = lane.head as Entry;
    const verdict = this.#admit(lane, head.record);
    if (verdict instanceof KeylaneError) return verdict;
    if (verdict === 'gated') {
      lane.state = 'gated';
      this.#gated.set(lane, withoutValue(head.record));
      return 0;
    }
    if (verdict === 'late') {
      this.#reportLate(lane.partition, head.record);
      lane.partition.lanes.finishHead(lane);
      this.release(lane);
      return 0;
    }
    if (!this.#context.settings.conflate) return this.#openRun(lane, maxRecords);
    for (let older = this.#openRun(lane, lane.count) - 1; older > 0; older--) {
      // Records that orderBy could not place share a lane, but need not be about the same thing.
      if ((lane.head as Entry).fault !== undefined) break;
      // A dead letter that was sent back is older than the records before it, and must not replace them.
      if (redriveNote(this.#context.settings, lane.partition, ((lane.head as Entry).next as Entry).record)) break;
      lane.partition.lanes.finishHead(lane);
      this.#context.reporter.counts.conflated++;
    }
    return 1;
  }

  #reportLate(partition: OwnedPartition, record: StoredRecord): void {
    const { reporter, decoder } = this.#context;
    reporter.counts.late++;
    reporter.emit('late', decoder.describe(partition, record));
  }

  #admit(lane: Lane, record: StoredRecord): 'open' | 'gated' | 'late' | KeylaneError {
    const { rules } = this.#context;
    return rules ? rules.admit(lane.partition, record, lane.hash) : 'open';
  }

  #openRun(lane: Lane, maxRecords: number): number {
    let count = 1;
    for (let entry = lane.head?.next; entry && count < maxRecords; entry = entry.next) {
      if (this.#admit(lane, entry.record) !== 'open') break;
      count++;
    }
    return count;
  }
}
