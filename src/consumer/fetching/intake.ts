import type { Timer } from '../../clock.js';
import type { FetchedRecords } from '../../cluster/port.js';
import type { ConsumerContext } from '../context.js';
import type { Dispatcher } from '../handling/dispatcher.js';
import { countOpenLanes, detachLingering, nextRereadOffset, parkOutgrownLanes } from '../lanes/parking.js';
import type { Pass } from '../lanes/partition-lanes.js';
import { bufferCost } from '../lanes/record-memory.js';
import { type OwnedPartition, plainPartition } from '../owned-partition.js';
import { FetchLoop, type Want } from './fetch-loop.js';
import { passFrom } from './pass-builder.js';

const LONG_POLL_MS = 500;
/** With this many parked keys a partition reads no further, since even a parked key takes some memory. */
export const MAX_PARKED_KEYS = 10_000;
/** Empty slots and a full buffer for this long mean that the short lanes are stuck too. */
const STALL_MS = 200;
/** A broker sends whole batches, however little was asked for. Up to this much waits for room rather than be read twice. */
const MAX_SURPLUS_BYTES = 4 * 2 ** 20;
/** Parking looks at every lane. Until new records come, it may look at this many for each call. */
const LANES_PER_ROUND = 64;
const MIN_REREAD_BYTES = 64 * 2 ** 10;

interface Surplus {
  readonly pass: Pass;
  readonly bytes: number;
}

/** Keeps the buffer filled: reads on, re-reads for parked lanes, and parks when a full buffer leaves slots empty. */
export class Intake {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  readonly #reads: FetchLoop;
  readonly #rereads: FetchLoop;
  readonly #surplus = new Map<OwnedPartition, Surplus>();
  readonly #rereadCounts = new WeakMap<OwnedPartition, number>();
  #wireBytesPerCost = 1;
  #bytesSinceSweep = 0;
  #needsRoom = false;
  #pollAtBytes = 0;
  #roundsUntilParking = 0;
  #stallTimer: Timer | undefined;

  constructor(context: ConsumerContext, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    const changed = (): void => this.poll();
    this.#reads = new FetchLoop(context, {
      maxWaitMs: LONG_POLL_MS,
      want: (partition) => this.#wantRead(partition),
      deliver: (partition, pass, fetched) => this.#takeRead(partition, pass, this.#weigh(fetched)),
      changed,
    });
    this.#rereads = new FetchLoop(context, {
      maxWaitMs: 0,
      want: (partition) => this.#wantReread(partition),
      deliver: (partition, pass, fetched) => this.#takeReread(partition, pass, fetched),
      changed,
    });
  }

  /** Requests go out before handlers start, so that the broker works meanwhile. */
  poll(): void {
    const { budget } = this.#context;
    this.#needsRoom = false;
    this.#roundsUntilParking = 0;
    this.#dispatcher.flow.wantsReread = false;
    for (const [partition, { pass, bytes }] of [...this.#surplus]) {
      if (partition.closed) this.#surplus.delete(partition);
      else if (partition.mayStart && this.#readRoom(partition) !== undefined) this.#takeRead(partition, pass, bytes);
    }
    if (budget.cursors > 0) this.#rereads.poll();
    this.#reads.poll();
    this.#pollAtBytes = budget.bytes - budget.limit / 64;
    this.#dispatcher.fill();
  }

  /** Runs after every call, so it does nothing unless something is waiting. */
  afterRound(isStarved: boolean): void {
    const { budget, clock } = this.#context;
    if (this.#needsRoom && isStarved) {
      if (--this.#roundsUntilParking < 0) this.#park(false);
      this.#stallTimer ??= clock.after(STALL_MS, () => {
        this.#stallTimer = undefined;
        if (this.#needsRoom && this.#dispatcher.isStarved) this.#park(true);
        this.poll();
      });
    }
    if (this.#needsRoom && budget.bytes <= this.#pollAtBytes) this.poll();
    else if (this.#dispatcher.flow.wantsReread) {
      this.#dispatcher.flow.wantsReread = false;
      this.#rereads.poll();
    }
  }

  close(): void {
    this.#stallTimer?.cancel();
    this.#surplus.clear();
    this.#needsRoom = false;
    this.#reads.close();
    this.#rereads.close();
  }

  #readRoom(partition: OwnedPartition): number | undefined {
    const { budget, ordering } = this.#context;
    const { lanes } = partition;
    // With one lane to a partition, reading past a parked record finds nothing else to do.
    if (partition.phase !== 'active' || lanes.parked.size >= (ordering.wholePartition ? 1 : MAX_PARKED_KEYS))
      return undefined;
    return this.#ifWorthFetching(budget.readRoom(lanes.bytes));
  }

  #ifWorthFetching(room: number): number | undefined {
    if (room >= this.#context.budget.worthFetching) return room;
    this.#needsRoom = true;
    return undefined;
  }

  #wantRead(partition: OwnedPartition): Want | 'soon' {
    const room = this.#readRoom(partition);
    if (room === undefined || this.#surplus.has(partition)) return 'soon';
    return { offset: partition.lanes.readOffset, maxBytes: room * this.#wireBytesPerCost };
  }

  #wantReread(partition: OwnedPartition): Want | undefined {
    const { budget } = this.#context;
    const offset = nextRereadOffset(partition.lanes, budget, this.#rereadCounts.get(partition) ?? 0);
    const room = offset === undefined ? undefined : this.#ifWorthFetching(budget.rereadRoom);
    if (offset === undefined || room === undefined) return undefined;
    const { parked, restored } = partition.lanes;
    const wanted = Math.min(room, (budget.parkedLaneShare * (parked.size + restored.size)) / 2);
    return { offset, maxBytes: Math.max(MIN_REREAD_BYTES, wanted * this.#wireBytesPerCost) };
  }

  #takeRead(partition: OwnedPartition, pass: Pass, bytes: number): void {
    const { flow } = this.#dispatcher;
    this.#surplus.delete(partition);
    if (pass.from !== partition.lanes.readOffset) return;
    const { to, fed } = partition.lanes.accept(pass, flow.scheduler.servedRank);
    flow.fed(fed);
    partition.lastReadTimestamp =
      pass.records.findLast(({ offset }) => offset < to)?.timestamp ?? partition.lastReadTimestamp;
    if (to > pass.from) {
      this.#stallTimer?.cancel();
      this.#stallTimer = undefined;
    }
    if (to === pass.to) return;
    let surplusBytes = 0;
    for (const surplus of this.#surplus.values()) surplusBytes += surplus.bytes;
    if (surplusBytes < MAX_SURPLUS_BYTES) this.#surplus.set(partition, { pass: passFrom(pass, to), bytes });
    this.#needsRoom = true;
  }

  #takeReread(partition: OwnedPartition, pass: Pass, fetched: FetchedRecords): void {
    const { flow } = this.#dispatcher;
    this.#weigh(fetched);
    this.#context.reporter.counts.rereadBytes += fetched.wireBytes;
    this.#rereadCounts.set(partition, (this.#rereadCounts.get(partition) ?? 0) + 1);
    flow.fed(partition.lanes.accept(pass, flow.scheduler.servedRank).fed);
  }

  /** Estimates the memory that a reply takes, from its middle record. */
  #weigh({ records, wireBytes }: FetchedRecords): number {
    if (records.length === 0) return 0;
    const cost = bufferCost(records[records.length >> 1]) * records.length;
    const bytes = Math.max(cost, wireBytes);
    this.#wireBytesPerCost = wireBytes / bytes;
    this.#bytesSinceSweep += bytes;
    if (this.#bytesSinceSweep > Math.max(this.#context.budget.limit, MAX_SURPLUS_BYTES)) {
      this.#bytesSinceSweep = 0;
      detachLingering(this.#context.partitions.values());
    }
    return bytes;
  }

  #park(isStalled: boolean): void {
    const { partitions, budget, reporter } = this.#context;
    this.#dispatcher.retryLine.shed();
    this.#roundsUntilParking = Math.floor(countOpenLanes(partitions.values()) / LANES_PER_ROUND);
    for (const lane of parkOutgrownLanes([...partitions.values()], budget, isStalled)) {
      const key = lane.firstParked?.key ?? null;
      reporter.emit('parked', { ...plainPartition(lane.partition), key, fromOffset: lane.parkedFrom });
    }
  }
}
