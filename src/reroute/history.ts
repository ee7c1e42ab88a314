import type { StoredRecord, TopicPartition } from '../cluster/port.js';
import { type CheckedPlan, keyFieldsChanged, keyMoves, PlanRouter } from '../partitioning/plan/index.js';
import type { InitRecord, OutcomeRecord, PrepareRecord } from './control/records.js';
import { type Cut, cutAt, EMPTY_CUT } from './cut.js';
import { NO_HEADER, readEpochHeader } from './epoch-header.js';
import { MoveIndex } from './move-index.js';

export interface Epoch {
  readonly number: number;
  readonly router: PlanRouter;
  /** Where the epoch before ended. Empty for epoch 0. */
  readonly cut: Cut;
  /** Whether it makes keys from other fields than the epoch before. */
  readonly changesKey: boolean;
  readonly startedAtMs: number;
}

export interface OpenChange {
  readonly router: PlanRouter;
  readonly floor: Cut;
  readonly changesKey: boolean;
  readonly openedAtMs: number;
}

type Position = Pick<StoredRecord, 'offset' | 'timestamp'>;

/** What a control log says. Every client that has read the same records holds the same history. */
export class StreamHistory {
  readonly leaseMs: number;
  /** The ends of the topic when it was adopted. */
  readonly adopted: Cut;
  readonly #epochs: Epoch[] = [];
  readonly #extents = new Map<string, number>();
  readonly #outcomes = new Map<number, OutcomeRecord['type']>();
  readonly #moves = new MoveIndex();
  #open: OpenChange | undefined;
  #revision: number;
  #hasUsedSalt = false;

  constructor({ plan, leaseMs, adopted }: InitRecord, { offset, timestamp }: Position) {
    this.leaseMs = leaseMs;
    this.adopted = adopted;
    this.#revision = offset;
    this.#startEpoch({ router: new PlanRouter(plan), cut: EMPTY_CUT, changesKey: false, startedAtMs: timestamp });
  }

  get epochs(): readonly Epoch[] {
    return this.#epochs;
  }

  get current(): Epoch {
    return this.#epochs[this.#epochs.length - 1];
  }

  get plan(): CheckedPlan {
    return this.current.router.plan;
  }

  get open(): OpenChange | undefined {
    return this.#open;
  }

  /** The offset of the last record that took effect. While a change is open, that is its PREPARE. */
  get revision(): number {
    return this.#revision;
  }

  /** Every topic that an epoch has used, with the most partitions that it had. */
  get extents(): ReadonlyMap<string, number> {
    return this.#extents;
  }

  get hasUsedSalt(): boolean {
    return this.#hasUsedSalt;
  }

  outcomeOf(prepareOffset: number): OutcomeRecord['type'] | undefined {
    return this.#outcomes.get(prepareOffset);
  }

  /** A record takes effect only on top of the one that its writer saw last, so of two rivals the first one wins. */
  append(record: PrepareRecord | OutcomeRecord, { offset, timestamp }: Position): void {
    if (record.after !== this.#revision) return;
    const open = this.#open;
    if (record.type === 'PREPARE') {
      if (open) return;
      const changesKey = keyFieldsChanged(this.plan, record.plan);
      this.#open = { router: new PlanRouter(record.plan), floor: record.floor, changesKey, openedAtMs: timestamp };
    } else {
      if (!open) return;
      this.#open = undefined;
      this.#outcomes.set(record.after, record.type);
      if (record.type === 'COMMIT') {
        this.#moves.add(this.#epochs.length, this.plan, open.router.plan);
        this.#startEpoch({ router: open.router, cut: record.cut, changesKey: open.changesKey, startedAtMs: timestamp });
      }
    }
    this.#revision = offset;
  }

  /** The epoch in the record's header, which may be unknown here. A record without one is of epoch 0. */
  epochOf(at: TopicPartition, record: StoredRecord): number {
    const epoch = readEpochHeader(record.headers);
    return epoch === NO_HEADER || (epoch > 0 && this.predatesStream(at, record)) ? 0 : epoch;
  }

  predatesStream(at: TopicPartition, record: StoredRecord): boolean {
    return record.offset < cutAt(this.adopted, at);
  }

  /** Whether the change that started this epoch moved the key. */
  #movedInto(epoch: number, key: Uint8Array): boolean {
    return keyMoves(key, this.#epochs[epoch - 1].router, this.#epochs[epoch].router);
  }

  /** The first epoch after `epoch` that put the key elsewhere. */
  nextMove(key: Uint8Array, epoch: number): Epoch | undefined {
    if (epoch === this.#epochs.length - 1) return undefined;
    for (const later of this.#moves.candidates(key)) {
      if (later > epoch && this.#movedInto(later, key)) return this.#epochs[later];
    }
    return undefined;
  }

  /** The last epoch up to `epoch` in which the key moved, or 0. */
  lastMove(key: Uint8Array, epoch: number): number {
    const candidates = this.#moves.candidates(key);
    for (let index = candidates.length - 1; index >= 0; index--) {
      if (candidates[index] <= epoch && this.#movedInto(candidates[index], key)) return candidates[index];
    }
    return 0;
  }

  /** Whether the open change moves the key. */
  isMoving(key: Uint8Array): boolean {
    return this.#open !== undefined && keyMoves(key, this.current.router, this.#open.router);
  }

  #startEpoch(epoch: Omit<Epoch, 'number'>): void {
    this.#epochs.push({ ...epoch, number: this.#epochs.length });
    this.#hasUsedSalt ||= Object.keys(epoch.router.plan.salt).length > 0;
    for (const { topic, partitions } of epoch.router.topics) {
      this.#extents.set(topic, Math.max(partitions, this.#extents.get(topic) ?? 0));
    }
  }
}
