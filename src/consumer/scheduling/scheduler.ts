import { seededRandom } from '../../random.js';
import type { Entry, Lane } from '../lanes/lane.js';
import { LaneHeap } from './lane-heap.js';

/** Long lanes and retries come first only while they hold less than these shares of the slots. */
const LONG_SLOT_SHARE = 0.75;
const RETRY_SLOT_SHARE = 0.125;
/** Short lanes are looked over again each time the backlog shrinks to this share. */
const REVIEW_SHARE = 0.8;

/**
 * Picks the next lane. A backlog ends when its longest lane ends, so a lane that is long enough to decide that goes first.
 * All others go oldest record first, which starves none and keeps the checkpoint short. Retries have a queue of their own,
 * so that many failing keys cannot crowd out the healthy ones.
 */
export class Scheduler {
  /** The rank of the newest record that has started in turn. */
  servedRank = 0;
  size = 0;
  readonly short: LaneHeap;

  readonly #long: LaneHeap;
  readonly #retries: LaneHeap;
  readonly #slots: number;
  readonly #backlog: { readonly records: number };
  readonly #random = seededRandom(1);
  #taken = 0;
  #tookRetry = false;
  #probes = 0;
  #reviewedBacklog = 0;

  constructor(slots: number, backlog: { readonly records: number }) {
    this.#slots = slots;
    this.#backlog = backlog;
    this.short = new LaneHeap(slots);
    this.#long = new LaneHeap(Math.floor(slots * LONG_SLOT_SHARE));
    this.#retries = new LaneHeap(Math.floor(slots * RETRY_SLOT_SHARE));
  }

  get retries(): readonly Lane[] {
    return this.#retries.lanes;
  }

  get hasOnlyRetries(): boolean {
    return this.size > 0 && this.size === this.#retries.lanes.length;
  }

  offer(lane: Lane): void {
    lane.state = 'ready';
    lane.long = !lane.failure && this.#isLong(lane);
    // Ageing: each round of the slots that a long lane waits is worth one more record.
    if (lane.long) lane.priority = this.#taken / this.#slots - lane.count - lane.parkedCount;
    else lane.priority = lane.failure ? this.#taken : (lane.head as Entry).rank;
    lane.queue = lane.long ? this.#long : lane.failure ? this.#retries : this.short;
    lane.queue.push(lane);
    this.size++;
  }

  /** For a ready lane that gained records. */
  grew(lane: Lane): void {
    if (lane.queue === this.short && this.#isLong(lane)) this.#reclassify(lane);
  }

  remove(lane: Lane): void {
    lane.queue?.remove(lane);
    lane.state = 'idle';
    this.size--;
  }

  /** There must be a ready lane. */
  take(): Lane {
    this.#review();
    const longs = this.#long.lanes;
    while (longs.length > 0 && !this.#isLong(longs[0])) this.#reclassify(longs[0]);
    const lane = this.#nextQueue().lanes[0];
    if (lane.queue === this.short && lane.priority > this.servedRank) this.servedRank = lane.priority;
    this.#tookRetry = lane.queue === this.#retries;
    this.#taken++;
    this.remove(lane);
    return lane;
  }

  /** By turns the newest lane that has not failed and a random one, so that a run of bad keys cannot hide healthy ones. */
  takeProbe(): Lane {
    const lane = (this.#probes++ % 2 === 0 ? this.#newestUntried() : undefined) ?? this.#anyLane();
    this.remove(lane);
    return lane;
  }

  #nextQueue(): LaneHeap {
    // Never twice in a row: when calls that hang leave few slots, retries would take them all.
    if (!this.#tookRetry && this.#hasTurn(this.#retries, 0)) return this.#retries;
    if (this.#hasTurn(this.#long, 1)) return this.#long;
    if (this.short.lanes.length > 0) return this.short;
    return this.#long.lanes.length > 0 ? this.#long : this.#retries;
  }

  /** With too few slots to have one of its own, a queue gets one pick in three. */
  #hasTurn(queue: LaneHeap, turn: number): boolean {
    if (queue.lanes.length === 0) return false;
    return queue.slots === 0 ? queue.running === 0 && this.#taken % 3 === turn : queue.running < queue.slots;
  }

  #newestUntried(): Lane | undefined {
    let newest: Lane | undefined;
    let newestRank = Number.NEGATIVE_INFINITY;
    for (const { lanes } of [this.short, this.#long]) {
      for (const lane of lanes) {
        const { rank } = lane.head as Entry;
        if (rank <= newestRank) continue;
        newest = lane;
        newestRank = rank;
      }
    }
    return newest;
  }

  #anyLane(): Lane {
    const shorts = this.short.lanes;
    const longs = this.#long.lanes;
    const index = Math.floor(this.#random() * this.size);
    return shorts[index] ?? longs[index - shorts.length] ?? this.#retries.lanes[index - shorts.length - longs.length];
  }

  /** Long means half of what each slot has to do. */
  #isLong(lane: Lane): boolean {
    const length = lane.count + lane.parkedCount;
    return length > 1 && length * this.#slots * 2 >= this.#backlog.records;
  }

  #reclassify(lane: Lane): void {
    this.remove(lane);
    this.offer(lane);
  }

  #review(): void {
    const { records } = this.#backlog;
    if (records > this.#reviewedBacklog) this.#reviewedBacklog = records;
    if (records >= this.#reviewedBacklog * REVIEW_SHARE) return;
    this.#reviewedBacklog = records;
    for (const lane of this.short.lanes.filter((short) => this.#isLong(short))) this.#reclassify(lane);
  }
}
