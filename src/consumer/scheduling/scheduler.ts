import { seededRandom } from '../../random.js';
import type { Entry, Lane } from '../lanes/lane.js';
import { LaneHeap } from './lane-heap.js';

/** Long lanes come first only while they hold less than this share of the slots. */
const LONG_SLOT_SHARE = 0.75;
/** Short lanes are looked over again each time the backlog shrinks to this share. */
const REVIEW_SHARE = 0.8;

/**
 * Picks the next lane. A backlog ends when its longest lane ends, so a lane that is long enough to decide that goes first.
 * All others go oldest record first, which starves none and keeps the checkpoint short.
 */
export class Scheduler {
  /** The rank of the newest record that has started in turn. */
  servedRank = 0;

  readonly #slots: number;
  readonly #longSlots: number;
  readonly #backlog: { readonly records: number };
  readonly #long = new LaneHeap();
  readonly #short = new LaneHeap();
  readonly #random = seededRandom(1);
  #taken = 0;
  #probes = 0;
  #reviewedBacklog = 0;

  constructor(slots: number, backlog: { readonly records: number }) {
    this.#slots = slots;
    this.#longSlots = Math.floor(slots * LONG_SLOT_SHARE);
    this.#backlog = backlog;
  }

  get size(): number {
    return this.#long.lanes.length + this.#short.lanes.length;
  }

  offer(lane: Lane): void {
    lane.state = 'ready';
    lane.long = this.#isLong(lane);
    // Ageing: each round of the slots that a long lane waits is worth one more record.
    lane.priority = lane.long ? this.#taken / this.#slots - lane.count - lane.parkedCount : (lane.head as Entry).rank;
    (lane.long ? this.#long : this.#short).push(lane);
  }

  /** For a ready lane that gained records. */
  grew(lane: Lane): void {
    if (!lane.long && this.#isLong(lane)) this.#reclassify(lane);
  }

  remove(lane: Lane): void {
    (lane.long ? this.#long : this.#short).remove(lane);
    lane.state = 'idle';
  }

  /** There must be a ready lane. */
  take(longRunning: number): Lane {
    this.#review();
    const longs = this.#long.lanes;
    while (longs.length > 0 && !this.#isLong(longs[0])) this.#reclassify(longs[0]);
    const isLongsTurn = this.#longSlots === 0 ? this.#taken % 2 === 0 : longRunning < this.#longSlots;
    const shorts = this.#short.lanes;
    const lane = longs.length > 0 && (isLongsTurn || shorts.length === 0) ? longs[0] : shorts[0];
    if (!lane.long && lane.priority > this.servedRank) this.servedRank = lane.priority;
    this.#taken++;
    this.remove(lane);
    return lane;
  }

  /** By turns the newest lane that has not failed and a random one, so that a run of bad keys cannot hide healthy ones. */
  takeProbe(): Lane {
    const heaps = [this.#short.lanes, this.#long.lanes];
    let lane: Lane | undefined;
    if (this.#probes++ % 2 === 0) {
      let newestRank = Number.NEGATIVE_INFINITY;
      for (const heap of heaps) {
        for (const candidate of heap) {
          const { rank } = candidate.head as Entry;
          if (candidate.failure || rank <= newestRank) continue;
          lane = candidate;
          newestRank = rank;
        }
      }
    }
    const index = Math.floor(this.#random() * this.size);
    lane ??= heaps[0][index] ?? heaps[1][index - heaps[0].length];
    this.remove(lane);
    return lane;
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
    for (const lane of this.#short.lanes.filter((short) => this.#isLong(short))) this.#reclassify(lane);
  }
}
