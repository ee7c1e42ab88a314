import type { Timer } from '../../clock.js';
import type { StoredRecord, TopicPartition } from '../../cluster/port.js';
import type { ConsumerContext } from '../../consumer/context.js';
import type { Lane } from '../../consumer/lanes/lane.js';
import type { LaneId } from '../../consumer/ordering.js';
import { partitionId } from '../../consumer/owned-partition.js';
import type { StreamHost, StreamRules } from '../../consumer/stream-rules.js';
import { formatCoordinate, messageOf, type RecordCoordinate } from '../../errors.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import { readSaltMark } from '../../partitioning/plan/salt.js';
import { SettledOffsets } from './settled-offsets.js';

export interface SequenceGap {
  /** `missing`: the merge went on without these sends. `late`: one of them came after all, and is handled out of order. */
  readonly kind: 'missing' | 'late';
  readonly key: Buffer;
  /** Names the producer instance. */
  readonly producer: string;
  /** The first and last sequence number, counted from 0 for each key and producer. */
  readonly from: number;
  readonly to: number;
  /** The record that is handled next. */
  readonly at: RecordCoordinate;
}

/** The first unfinished record of one bucket. */
interface Front {
  readonly offset: number;
  readonly sequence: number;
  readonly buckets: number;
  isReleased: boolean;
}

/** One producer's records of one key. */
interface Run {
  readonly fronts: Map<Lane, Front>;
  /** Unknown when the member starts in the middle of the run. */
  next: number | undefined;
}

/** Past this many, runs with nothing unfinished are forgotten. One that comes back is joined as after a restart. */
const MAX_IDLE_RUNS = 10_000;

/**
 * Merges by gating: each bucket's lane waits until its record is the producer's next. A gated lane holds no slot, is
 * parked when it outgrows its share of the buffer, and holds back the commit, so the merge keeps no records itself.
 */
export class SendOrderRules implements StreamRules {
  readonly needsSoleOwner = true;
  readonly topics: StreamRules['topics'];
  readonly assigned: StreamRules['assigned'];
  readonly screen: StreamRules['screen'];
  readonly versionEpoch: StreamRules['versionEpoch'];
  readonly refuseReplay: StreamRules['refuseReplay'];
  readonly committed: StreamRules['committed'];

  readonly #runs = new Map<LaneId, Run>();
  /** Every waiting bucket is asked about after every record, so each keeps a quick way to tell that it is still behind. */
  readonly #waiting = new WeakMap<StoredRecord, () => boolean>();
  #sweepAtRuns = MAX_IDLE_RUNS;
  #host: StreamHost | undefined;
  #settled: SettledOffsets | undefined;
  #review: Timer | undefined;

  constructor(
    private readonly stream: StreamRules,
    private readonly context: () => ConsumerContext,
    private readonly options: { readonly gapTimeoutMs: number; readonly onGap?: (gap: SequenceGap) => void },
  ) {
    this.topics = stream.topics.bind(stream);
    this.assigned = stream.assigned.bind(stream);
    this.screen = stream.screen.bind(stream);
    this.versionEpoch = stream.versionEpoch.bind(stream);
    this.refuseReplay = stream.refuseReplay.bind(stream);
    this.committed = stream.committed.bind(stream);
  }

  start(host: StreamHost): Promise<void> {
    const { reporter } = this.context();
    this.#host = host;
    this.#settled = new SettledOffsets(this.context(), this.options.gapTimeoutMs, () => this.reviewSoon());
    for (const event of ['skipped', 'deadLettered', 'late'] as const) reporter.on(event, () => this.reviewSoon());
    reporter.on('revoked', () => {
      this.#runs.clear();
      this.#settled?.forget();
    });
    return this.stream.start(host);
  }

  stop(): void {
    this.#host = undefined;
    this.#review?.cancel();
    this.#settled?.stop();
    this.stream.stop();
  }

  /** Not at once: the consumer has yet to mark the record as finished. */
  reviewSoon(): void {
    if (!this.#host) return;
    this.#review ??= this.context().clock.after(0, () => {
      this.#review = undefined;
      this.#host?.gatesChanged();
    });
  }

  admit(at: TopicPartition, record: StoredRecord, hash: number): ReturnType<StreamRules['admit']> {
    if (this.#waiting.get(record)?.()) return 'gated';
    const verdict = this.stream.admit(at, record, hash);
    const { ordering, partitions } = this.context();
    const producer = ordering.storedValue(record);
    if (verdict !== 'open' || producer === undefined || record.key === null) return verdict;
    const lane = partitions.get(partitionId(at))?.lanes.open.get(ordering.laneId(record, producer));
    // Retention took the record while it was parked.
    if (lane?.firstUnfinished !== record.offset) return 'open';

    const run = this.#runOf(lane.id);
    let front = run.fronts.get(lane);
    if (front?.offset !== record.offset) {
      const mark = readSaltMark(record.headers);
      if (!mark) return 'open';
      front = { offset: record.offset, sequence: mark.sequence, buckets: mark.buckets, isReleased: false };
      run.fronts.set(lane, front);
      this.reviewSoon();
    }
    const isBehind = (): boolean => !isFirst(run, lane, front);
    if (isBehind()) {
      this.#waiting.set(record, isBehind);
      return 'gated';
    }
    if (front.isReleased) return 'open';

    const { sequence } = front;
    // Each bucket is in send order, so once all of them show a later record the missing one cannot come.
    const hasNoOneAhead = sequence <= (run.next ?? 0) || run.fronts.size >= front.buckets;
    if (!hasNoOneAhead && !this.#hasWaitedEnough(run, lane, front)) return 'gated';
    front.isReleased = true;
    const expected = run.next ?? sequence;
    run.next = Math.max(expected, sequence + 1);
    if (sequence !== expected) {
      const isLate = sequence < expected;
      this.#report({
        kind: isLate ? 'late' : 'missing',
        key: Buffer.from(record.key),
        producer: producer.toString(),
        from: isLate ? sequence : expected,
        to: isLate ? sequence : sequence - 1,
        at: { topic: at.topic, partition: at.partition, offset: record.offset },
      });
    }
    return 'open';
  }

  #runOf(id: LaneId): Run {
    let run = this.#runs.get(id);
    if (run) return run;
    if (this.#runs.size >= this.#sweepAtRuns) this.#forgetIdleRuns();
    run = { fronts: new Map(), next: undefined };
    this.#runs.set(id, run);
    return run;
  }

  #forgetIdleRuns(): void {
    for (const [id, { fronts }] of this.#runs) {
      if (![...fronts].some(([lane, front]) => lane.firstUnfinished === front.offset)) this.#runs.delete(id);
    }
    this.#sweepAtRuns = this.#runs.size + MAX_IDLE_RUNS;
  }

  #hasWaitedEnough(run: Run, { id, hash, partition }: Lane, front: Front): boolean {
    if (!this.#settled?.has(partition, front.offset)) return false;
    // A bucket's record may be read and yet unseen here: it waits for a slot, or to be read again.
    for (const { lanes, stop } of this.context().partitions.values()) {
      const other = lanes.open.get(id);
      const isUnseen = other
        ? !run.fronts.has(other) && other.state !== 'gated' && other.state !== 'failing'
        : lanes.restored.has(hash);
      if (!isUnseen || stop) continue;
      this.#settled.lookAgain();
      return false;
    }
    return true;
  }

  #report(gap: SequenceGap): void {
    const { reporter } = this.context();
    const sends = gap.from === gap.to ? `send ${gap.from}` : `sends ${gap.from} to ${gap.to}`;
    const whose = `${sends} of this key by producer ${escapeInvisible(gap.producer)}`;
    reporter.warnOfRecord(
      gap.kind === 'missing'
        ? `${formatCoordinate(gap.at)}: the merge goes on without ${whose}. Look for failed sends in that producer's log.`
        : `${formatCoordinate(gap.at)}: ${whose} came after later ones, and is handled out of order. Consider a longer gapTimeoutMs.`,
    );
    try {
      this.options.onGap?.(gap);
    } catch (error) {
      reporter.logger.error(`onGap failed: ${messageOf(error)}`);
    }
  }
}

/** Whether no other bucket runs, or shows an earlier record. A "yes" leaves only unfinished fronts in the run. */
function isFirst({ fronts }: Run, lane: Lane, { sequence }: Front): boolean {
  for (const [other, front] of fronts) {
    if (other.firstUnfinished !== front.offset) fronts.delete(other);
    else if (other !== lane && (front.sequence < sequence || other.state === 'running')) return false;
  }
  return true;
}
