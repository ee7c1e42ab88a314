import type { Timer } from '../../clock.js';
import { formatPartition, KeylaneError } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import type { Entry, Lane } from '../lanes/lane.js';
import { type OwnedPartition, partitionId } from '../owned-partition.js';
import { OutageDetector } from '../scheduling/outage-detector.js';
import { RateLimiter } from '../scheduling/rate-limiter.js';
import { Wakeup } from '../wakeup.js';
import { Call } from './call.js';
import { Failures } from './failures.js';
import { invoke } from './invoke.js';
import { LaneFlow } from './lane-flow.js';
import { formatRecord, isThenable } from './record-decoder.js';
import { RetryLine } from './retry-line.js';

/** Handlers that never wait would otherwise keep the event loop from heartbeats and replies. */
const TIME_SLICE_MS = 20;

const laneAddress = (lane: Lane): string => `${partitionId(lane.partition)} ${typeof lane.id} ${lane.id}`;

/** Fills the slots with calls, at most one per lane, and records how they end. */
export class Dispatcher {
  readonly flow: LaneFlow;
  readonly outage: OutageDetector;
  readonly failures: Failures;
  readonly retryLine: RetryLine;
  /** Wakes when a partition that is being released has no call left. */
  readonly drained: Wakeup;
  /** Past this the group may have given the partitions away, so nothing starts. */
  leaseEndMs = Number.NEGATIVE_INFINITY;

  readonly #context: ConsumerContext;
  readonly #afterRound: (isStarved: boolean) => void;
  readonly #limiter: RateLimiter | undefined;
  readonly #maxBatch: number;
  readonly #calls = new Set<Call>();
  /** Lanes with an abandoned call still running, by address, and the successor that waits for each. */
  readonly #stragglers = new Map<string, Lane | undefined>();
  #probesRunning = 0;
  #isFilling = false;
  #sliceEndMs = Number.NEGATIVE_INFINITY;
  #pause: Timer | undefined;
  #pauseEndMs = 0;

  /** `afterRound` hears whether slots were left empty for want of work. */
  constructor(context: ConsumerContext, afterRound: (isStarved: boolean) => void) {
    const { concurrency, outageKeys, maxRecordsPerSecond, eachKeyBatch, maxBatch } = context.settings;
    this.#context = context;
    this.#afterRound = afterRound;
    this.#maxBatch = eachKeyBatch ? maxBatch : 1;
    this.#limiter = maxRecordsPerSecond === undefined ? undefined : new RateLimiter(maxRecordsPerSecond);
    this.flow = new LaneFlow(context);
    this.outage = new OutageDetector(outageKeys || Number.POSITIVE_INFINITY, concurrency);
    this.failures = new Failures(context, this);
    this.retryLine = new RetryLine(context, this);
    this.drained = new Wakeup(context.clock);
  }

  get running(): number {
    return this.#calls.size;
  }

  /** Retries do not count as work, or failing keys that keep the slots busy would hold the buffer for ever. */
  get isStarved(): boolean {
    const { size, hasOnlyRetries } = this.flow.scheduler;
    return hasOnlyRetries || (size === 0 && this.#calls.size < this.#context.settings.concurrency);
  }

  fill(): void {
    if (this.#isFilling) return;
    this.#isFilling = true;
    const { scheduler } = this.flow;
    while (scheduler.size > 0 && this.#calls.size < this.#context.settings.concurrency) {
      const nowMs = this.#context.clock.monotonicMs();
      if (!this.#mayStartAt(nowMs)) break;
      const isProbe = this.outage.probing;
      const lane = isProbe ? scheduler.takeProbe() : scheduler.take();
      const count = this.#claim(lane, isProbe);
      if (count > 0) this.#start(lane, count, isProbe, nowMs);
    }
    this.#isFilling = false;
    this.#afterRound(this.isStarved);
  }

  /** Marks the lane's first entries as in use. They stay in the buffer, and a drain waits for them. */
  occupy(lane: Lane, count: number): void {
    lane.state = 'running';
    lane.inHandler = count;
    lane.partition.running++;
  }

  vacate(lane: Lane): void {
    lane.state = 'idle';
    lane.inHandler = 0;
    if (--lane.partition.running === 0 && lane.partition.phase !== 'active') this.drained.wake();
  }

  /** Aborts the lane's call, if it has one, and leaves its records unfinished. Returns whether it had one. */
  abandonLane(lane: Lane, reason: KeylaneError): boolean {
    const call = [...this.#calls].find((running) => running.lane === lane && !running.abandoned);
    if (call) this.#abandon(call, reason);
    return call !== undefined;
  }

  /** Forgets a partition's work. */
  drop(partition: OwnedPartition): void {
    for (const call of this.#calls) {
      if (call.lane.partition !== partition || call.abandoned) continue;
      const message = `${formatPartition(partition)} has left this member; its next owner handles the record again.`;
      this.#abandon(call, new KeylaneError(message, { code: 'PARTITION_RELEASED' }));
    }
    for (const lane of partition.lanes.open.values()) this.flow.withdraw(lane);
    this.drained.wake();
  }

  close(): void {
    this.#pause?.cancel();
    this.retryLine.close();
  }

  #mayStartAt(nowMs: number): boolean {
    if (nowMs > this.leaseEndMs) return false;
    if (nowMs > this.#sliceEndMs) return this.#pauseFor(0, nowMs);
    if (!this.outage.throttling && !this.#limiter) return true;
    const outageDelayMs = this.outage.delayMs(nowMs, this.#calls.size, this.#probesRunning);
    const delayMs = Math.max(outageDelayMs, this.#limiter?.delayMs(nowMs) ?? 0);
    return delayMs === 0 || (delayMs !== Number.POSITIVE_INFINITY && this.#pauseFor(Math.ceil(delayMs), nowMs));
  }

  #pauseFor(delayMs: number, nowMs: number): false {
    if (this.#pause && this.#pauseEndMs <= nowMs + delayMs) return false;
    const { clock } = this.#context;
    this.#pause?.cancel();
    this.#pauseEndMs = nowMs + delayMs;
    this.#pause = clock.after(delayMs, () => {
      this.#pause = undefined;
      this.#sliceEndMs = clock.monotonicMs() + TIME_SLICE_MS;
      this.fill();
    });
    return false;
  }

  /** How many of the lane's records may start now. With none, the lane waits for whatever holds it. */
  #claim(lane: Lane, isProbe: boolean): number {
    if (!lane.partition.mayStart) {
      this.flow.hold(lane);
    } else if (this.#stragglers.size > 0 && this.#stragglers.has(laneAddress(lane))) {
      lane.state = 'held';
      this.#stragglers.set(laneAddress(lane), lane);
    } else {
      const isInTurn = lane.queue === this.flow.scheduler.short && !isProbe;
      if (isInTurn) lane.partition.lanes.startedInTurn((lane.head as Entry).record.offset);
      const count = this.flow.claim(lane, Math.min(this.#maxBatch, lane.batchLimit));
      if (typeof count === 'number') return count;
      this.failures.block(lane, count);
    }
    return 0;
  }

  #start(lane: Lane, count: number, isProbe: boolean, nowMs: number): void {
    this.occupy(lane, count);
    const call = new Call(lane, this.outage.started(nowMs), isProbe, lane.failedAttempts + 1);
    this.#calls.add(call);
    call.queue.running++;
    if (isProbe) this.#probesRunning++;
    this.#limiter?.spend(count, nowMs);
    const { handlerTimeoutMs } = this.#context.settings;
    if (handlerTimeoutMs) call.timeout = this.#context.clock.after(handlerTimeoutMs, () => this.#timeOut(call));

    let outcome: unknown;
    try {
      outcome = invoke(this.#context, call, this);
    } catch (error) {
      this.#end(call, false, error);
      return;
    }
    if (isThenable(outcome)) {
      Promise.resolve(outcome).then(
        () => this.#end(call, true, undefined),
        (error) => this.#end(call, false, error),
      );
    } else {
      this.#end(call, true, undefined);
    }
  }

  #end(call: Call, succeeded: boolean, error: unknown): void {
    const { lane } = call;
    call.timeout?.cancel();
    this.#calls.delete(call);
    call.queue.running--;
    if (call.isProbe) this.#probesRunning--;
    if (call.abandoned) {
      const successor = this.#stragglers.get(laneAddress(lane));
      this.#stragglers.delete(laneAddress(lane));
      if (successor?.state === 'held') this.flow.release(successor);
    } else {
      this.vacate(lane);
      if (succeeded && !call.abortReason) this.#succeed(call);
      else this.failures.failed(call, call.abortReason ?? error);
    }
    this.fill();
  }

  #succeed(call: Call): void {
    const { lane } = call;
    for (let i = 0; i < call.count; i++) lane.partition.lanes.finishHead(lane);
    this.#context.reporter.counts.handled += call.count;
    if (lane.batchLimit < this.#maxBatch) lane.batchLimit *= 2;
    this.failures.succeeded(call);
    this.flow.release(lane);
  }

  #timeOut(call: Call): void {
    const { decoder, reporter, settings } = this.#context;
    const record = decoder.describe(call.lane.partition, (call.lane.head as Entry).record, call.first);
    const reason = `it ran past handlerTimeoutMs (${settings.handlerTimeoutMs} ms)`;
    reporter.warnOfRecord(
      `${formatRecord(record)}: the handler's signal is aborted, as ${reason}. Its key waits until it ends.`,
    );
    call.abort(new KeylaneError(reason, { code: 'HANDLER_TIMEOUT', at: record.at }));
  }

  #abandon(call: Call, reason: KeylaneError): void {
    call.abandoned = true;
    this.#stragglers.set(laneAddress(call.lane), undefined);
    this.vacate(call.lane);
    call.abort(reason);
  }
}
