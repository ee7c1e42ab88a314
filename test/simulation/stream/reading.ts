import { formatCoordinate } from '../../../src/errors.js';
import type { ConsumedRecord, RecordVersion } from '../../../src/index.js';
import { describeSent, type Sent, type World } from './world.js';

interface Handling {
  readonly firstStart: number;
  readonly version: RecordVersion;
  /** The records before it in its first call. */
  readonly firstBatchAhead: readonly number[];
  lastStart: number;
  firstFinish: number;
}

const isAt = (a: RecordVersion, b: Sent['at']): boolean =>
  b !== undefined && formatCoordinate(a) === formatCoordinate(b);
const sharePartition = (a: RecordVersion, b: RecordVersion): boolean =>
  a.topic === b.topic && a.partition === b.partition;

/**
 * Judges one pass over the stream, by one group or by groups that share it. It knows nothing of cuts and gates: only
 * what was sent, what was confirmed, and what handlers saw. It judges afterwards, as a handler can run before its send
 * is confirmed.
 */
export class Reading {
  readonly #world: World;
  readonly #name: string;
  /** Records that a reset passed over. */
  readonly #isSkipped: (record: Sent) => boolean;
  readonly #handlings = new Map<number, Handling>();

  constructor(world: World, name: string, isSkipped: (record: Sent) => boolean = () => false) {
    this.#world = world;
    this.#name = name;
    this.#isSkipped = isSkipped;
  }

  started(id: number, { version }: ConsumedRecord, firstBatchAhead: readonly number[]): void {
    const tick = this.#world.tick();
    const handling = this.#handlings.get(id) ?? {
      firstStart: tick,
      lastStart: tick,
      firstFinish: Infinity,
      version,
      firstBatchAhead,
    };
    this.#handlings.set(id, handling);
    handling.lastStart = tick;
    if (!isAt(version, handling.version)) this.#violated(this.#world.sent[id], 'was handled from two places');
  }

  finished(ids: readonly number[]): void {
    const tick = this.#world.tick();
    for (const id of ids) {
      const handling = this.#handlings.get(id) as Handling;
      handling.firstFinish = Math.min(handling.firstFinish, tick);
    }
  }

  /** The first confirmed record that must still be handled. */
  unfinished(): string | undefined {
    const record = this.#world.sent.find(
      (each) => each.outcome === 'confirmed' && !this.#isExcused(each) && !(this.#finishOf(each) < Infinity),
    );
    return record && `${this.#name} has not handled ${describeSent(record)}`;
  }

  judge(): void {
    const lanes = new Map<string | null, Sent[]>();
    for (const record of this.#world.sent) {
      const handling = this.#handlings.get(record.id);
      if (handling && record.outcome === 'notWritten') this.#violated(record, 'was handled, and refused to its sender');
      if (record.outcome !== 'confirmed') continue;
      if (handling && !isAt(handling.version, record.at)) this.#violated(record, 'was handled from a late copy');
      const earlier = lanes.get(record.lane) ?? [];
      if (record.lane !== null) for (const each of earlier) this.#judgePair(each, record);
      lanes.set(record.lane, [...earlier, record]);
    }
  }

  #judgePair(earlier: Sent, later: Sent): void {
    const isOrdered = earlier.producer === later.producer || (earlier.confirmedTick as number) < later.sentTick;
    if (!isOrdered || (earlier.wasSalted && later.wasSalted)) return;
    const first = this.#handlings.get(earlier.id);
    const second = this.#handlings.get(later.id);
    const broke = (how: string): void => this.#violated(later, `${how} ${describeSent(earlier)}`);
    if (!second) {
      if (first && this.#isSkipped(later) && !this.#hasExpired(later)) broke('was not replayed after');
      return;
    }
    const isOneQueue = first !== undefined && sharePartition(first.version, second.version);
    const wasOneBatch = second.firstBatchAhead.includes(earlier.id);
    if (this.#finishOf(earlier) > second.firstStart && !wasOneBatch && !this.#isExcused(earlier)) {
      broke('started before the end of');
    } else if (first && !isOneQueue && first.lastStart > second.firstStart) broke('was followed by a rewind to');
    else if (first && !isNewer(second.version, first.version)) broke('has no newer version than');
  }

  #finishOf({ id }: Sent): number {
    return this.#handlings.get(id)?.firstFinish ?? Infinity;
  }

  #hasExpired({ at }: Sent): boolean {
    return at !== undefined && at.offset < this.#world.cluster.offsets(at).start;
  }

  #isExcused(record: Sent): boolean {
    return this.#isSkipped(record) || this.#hasExpired(record);
  }

  #violated(record: Sent, what: string): void {
    this.#world.violated(`in ${this.#name}, ${describeSent(record)} ${what}`);
  }
}

function isNewer(a: RecordVersion, b: RecordVersion): boolean {
  return a.epoch > b.epoch || (a.epoch === b.epoch && sharePartition(a, b) && a.offset > b.offset);
}
