import { KeylaneError, type RecordCoordinate } from '../../errors.js';
import { CommitSafety } from './commit-safety.js';
import { HandlingOrder } from './handling-order.js';
import { Ledger, Mark, NONE } from './ledger.js';
import { OneAtATime } from './one-at-a-time.js';
import { SendOrder } from './send-order.js';
import { type ViolationCounts, Violations } from './violations.js';

type Key = string | Uint8Array;
/** One record, or the records of one batch, in order. */
type Ids = number | readonly number[];

export interface GuaranteeCheckerOptions {
  /** The partition in which a key belongs. Without it, placement is not checked. */
  readonly placement?: (key: Key) => number | undefined;
  /** Starting a record excuses the earlier ones of its lane. */
  readonly conflating?: boolean;
}

export interface GuaranteeReport extends ViolationCounts {
  readonly sent: number;
  readonly confirmed: number;
  /** Distinct records that finished. */
  readonly handled: number;
  /** Times that a record finished again, needlessly or not. */
  readonly repeats: number;
  /** The first few violations of each kind, in words. Empty when every guarantee held. */
  readonly examples: readonly string[];
}

const listed = (ids: Ids): readonly number[] => (typeof ids === 'number' ? [ids] : ids);

/**
 * Judges the history of one consumer group. `member` names one member's hold on a partition: give it a new name after
 * each restart or reassignment, since only a new holder may rewind a lane.
 */
export class GuaranteeChecker {
  readonly #options: GuaranteeCheckerOptions;
  readonly #ledger = new Ledger();
  readonly #violations = new Violations();
  readonly #sendOrder = new SendOrder(this.#ledger);
  readonly #oneAtATime = new OneAtATime(this.#ledger, this.#violations);
  readonly #commitSafety = new CommitSafety(this.#ledger, this.#violations);
  readonly #handlingOrder: HandlingOrder;
  readonly #expectedPartitions = new Map<number, number>();
  readonly #lostMembers = new Set<string>();
  #confirmed = 0;
  #handled = 0;
  #repeats = 0;
  #outstanding = 0;

  constructor(options: GuaranteeCheckerOptions) {
    this.#options = options;
    this.#handlingOrder = new HandlingOrder(this.#ledger, this.#violations, options.conflating ?? false);
  }

  /** Records that are not yet finished, excused or failed. Wait for 0 before asking for the report. */
  get outstanding(): number {
    return this.#outstanding;
  }

  /** Distinct records that have finished. */
  get handled(): number {
    return this.#handled;
  }

  /** Call it in the order of sending, and put the id in the record. `lane` is what must stay in order; null has none. */
  sent(key: Key | null, lane: Key | null = key): number {
    const id = this.#ledger.add(lane);
    const expected = key === null ? undefined : this.#options.placement?.(key);
    if (expected !== undefined) this.#expectedPartitions.set(id, expected);
    this.#outstanding++;
    return id;
  }

  confirmed(id: number, at: RecordCoordinate): void {
    this.#ledger.checkId(id);
    this.#ledger.confirm(id, at);
    this.#confirmed++;
    this.#commitSafety.confirmed(id);
    const expected = this.#expectedPartitions.get(id) ?? at.partition;
    this.#expectedPartitions.delete(id);
    if (expected !== at.partition) {
      this.#violations.add('misplaced', () => `${this.#ledger.describe(id)} belongs in partition ${expected}`);
    }
  }

  /** The send was rejected, or its producer died. The record may be handled or not. */
  sendFailed(id: number): void {
    this.#settle(id, Mark.sendFailed);
    this.#sendOrder.refused(id);
  }

  started(ids: Ids, member = ''): void {
    const [first] = listed(ids);
    this.#ledger.checkId(first);
    if (!this.#lostMembers.has(member)) this.#oneAtATime.started(first, member);
    if (this.#options.conflating) this.#excuseEarlier(first);
  }

  /** The handler threw. */
  failed(ids: Ids, member = ''): void {
    this.#oneAtATime.ended(listed(ids)[0], member);
  }

  finished(ids: Ids, member = ''): void {
    const ledger = this.#ledger;
    const bound = !this.#lostMembers.has(member);
    this.#oneAtATime.ended(listed(ids)[0], member);
    for (const id of listed(ids)) {
      ledger.checkId(id);
      if (bound) this.#handlingOrder.finished(id, member);
      if (!ledger.hasAny(id, Mark.finished)) this.#handled++;
      else this.#repeated(id, bound);
      this.#settle(id, Mark.finished);
    }
  }

  /** The record need not be handled: it was compacted, dead-lettered, skipped or given up to retention. */
  excused(id: number): void {
    this.#settle(id, Mark.excused);
  }

  /** It crashed, or the group went on without it. Nothing can stop its handlers, so their order is not judged. */
  memberLost(member: string): void {
    this.#lostMembers.add(member);
    this.#oneAtATime.memberLost(member);
  }

  /** The group's commit was accepted; `offset` is the next one to read. */
  committed(commit: RecordCoordinate): void {
    this.#commitSafety.committed(commit);
  }

  /** The group was moved back to `offset` while it had no members. Every record from there on must be handled again. */
  reset(commit: RecordCoordinate): void {
    for (const id of this.#commitSafety.reset(commit)) {
      const wasFinished = this.#ledger.hasAny(id, Mark.finished);
      this.#ledger.unmark(id, Mark.finished | Mark.committed);
      if (wasFinished) this.#handled--;
      if (wasFinished && !this.isDone(id)) this.#outstanding++;
    }
  }

  /** Whether the record has finished or is excused. */
  isDone(id: number): boolean {
    return this.#ledger.hasAny(id, Mark.finished | Mark.excused);
  }

  /** What is confirmed and not done counts as lost, unless the history is not `complete`. */
  report({ complete = true }: { readonly complete?: boolean } = {}): GuaranteeReport {
    const ledger = this.#ledger;
    const atEnd = new Violations();
    this.#sendOrder.judge(atEnd);
    for (let id = 0; complete && id < ledger.size; id++) {
      if (ledger.hasAny(id, Mark.confirmed) && !this.isDone(id)) atEnd.add('lost', () => ledger.describe(id));
    }
    return {
      sent: ledger.size,
      confirmed: this.#confirmed,
      handled: this.#handled,
      repeats: this.#repeats,
      ...this.#violations.counts,
      lost: atEnd.counts.lost,
      outOfSendOrder: atEnd.counts.outOfSendOrder,
      examples: [...this.#violations.examples, ...atEnd.examples],
    };
  }

  /** Returns the report, or throws GUARANTEE_BROKEN with its examples. */
  assert(): GuaranteeReport {
    const report = this.report();
    if (report.examples.length === 0) return report;
    throw new KeylaneError(['A guarantee was broken.', ...report.examples].join('\n  '), { code: 'GUARANTEE_BROKEN' });
  }

  #repeated(id: number, bound: boolean): void {
    this.#repeats++;
    if (bound && this.#ledger.hasAny(id, Mark.committed)) {
      this.#violations.add('needlessRepeats', () => `${this.#ledger.describe(id)} ran again after its commit`);
    }
  }

  #excuseEarlier(id: number): void {
    const ledger = this.#ledger;
    for (let at = ledger.previous(id); at !== NONE && !ledger.hasAny(at, Mark.finished); at = ledger.previous(at)) {
      this.excused(at);
    }
  }

  #settle(id: number, mark: number): void {
    this.#ledger.checkId(id);
    if (!this.#ledger.hasAny(id, Mark.finished | Mark.excused | Mark.sendFailed)) this.#outstanding--;
    this.#ledger.mark(id, mark);
  }
}

export function guaranteeChecker(options: GuaranteeCheckerOptions = {}): GuaranteeChecker {
  return new GuaranteeChecker(options);
}
