import { backoffMs } from '../../clock.js';
import { KeylaneError } from '../../errors.js';
import { UnavailableError } from '../../serialization/serializer.js';
import type { ConsumerContext } from '../context.js';
import type { Entry, Failure, Lane } from '../lanes/lane.js';
import { oneLine } from '../reporter.js';
import type { RecordEvent } from '../types.js';
import type { Call } from './call.js';
import { DeadLetterWriter } from './dead-letter-writer.js';
import type { Dispatcher } from './dispatcher.js';
import { PermanentError } from './permanent-error.js';
import { formatRecord } from './record-decoder.js';

/** Keeps the wait short after a service that said it was down comes back. */
const MAX_UNAVAILABLE_DELAY_MS = 5000;

const isPowerOfTwo = (count: number): boolean => (count & (count - 1)) === 0;

/** What follows a failed call: a retry, a dead letter, or a blocked key. */
export class Failures {
  readonly deadLetters: DeadLetterWriter;
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;

  constructor(context: ConsumerContext, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.deadLetters = new DeadLetterWriter(context);
  }

  succeeded(call: Call): void {
    const { outage } = this.#dispatcher;
    const wasDown = outage.active;
    outage.succeeded(call.number, this.#dispatcher.running);
    if (!wasDown) return;
    this.#context.reporter.logger.warn('A probe succeeded, so the outage is over. Calls are ramping up.');
    this.#context.reporter.emit('outage', { active: false });
  }

  failed(call: Call, cause: unknown): void {
    const { settings, reporter, decoder } = this.#context;
    const { outage } = this.#dispatcher;
    const { lane } = call;
    const failure = this.#noteFailure(lane, cause);
    const record = decoder.describe(lane.partition, (lane.head as Entry).record, call.first);
    const isPermanent = cause instanceof PermanentError;
    const isUnavailable = cause instanceof UnavailableError;
    // A record that goes on failing while later calls succeed is a bad record, and no sign of an outage.
    const isKnownBad = isPermanent || (!isUnavailable && outage.wasUpSince(failure));
    reporter.counts.failed++;
    lane.batchLimit = 1;
    if (!isKnownBad) this.#suspectOutage(call);

    if (failure.outages !== outage.outages) failure.strikes = 0;
    failure.sawOutage ||= outage.spansManyKeys;
    failure.outages = outage.outages;
    // Any record of a batch may be the bad one, so only a call with one record counts against it.
    const isAlone = call.count === 1;
    if (isAlone && !isUnavailable && !outage.spansManyKeys) failure.strikes++;
    const isHopeless = isAlone && isPermanent;

    if (settings.deadLetter && (isHopeless || failure.strikes >= settings.deadLetter.afterAttempts)) {
      this.#report(record, failure, `It goes to ${settings.deadLetter.topic} unless this is an outage.`);
      const giveUp = (): void => this.#giveUp(lane, record, isHopeless);
      if (isKnownBad || settings.outageKeys === false) giveUp();
      // The calls that are still running may yet show an outage.
      else this.#waitThen(failure, settings.retryDelayMs, giveUp);
    } else if (isHopeless) {
      this.#report(record, failure, 'The error is permanent, so its key waits until you retry or skip the record.');
    } else {
      const delayMs = this.#retryDelayMs(failure, isUnavailable);
      const remedy = settings.deadLetter ? '' : ' Fix the cause, skip the record, or set a dead-letter topic.';
      this.#report(record, failure, `Its key waits ${delayMs} ms for the next attempt; other keys go on.${remedy}`);
      this.#retryAfter(lane, failure, delayMs);
    }
  }

  /** For a record that must not be handled: its key waits for a lever. */
  block(lane: Lane, error: KeylaneError): void {
    const { decoder, reporter } = this.#context;
    const { attempts } = this.#noteFailure(lane, error);
    const record = decoder.describe(lane.partition, (lane.head as Entry).record);
    reporter.warnOfRecord(error.message);
    reporter.emit('failed', { ...record, attempt: attempts, error });
  }

  /** The record counts as finished only once its dead letter is acknowledged. Otherwise it is tried again. */
  async sendDeadLetter(lane: Lane, record: RecordEvent, cause: unknown): Promise<void> {
    const { partition } = lane;
    const dispatcher = this.#dispatcher;
    dispatcher.occupy(lane, 1);
    try {
      await this.deadLetters.write(partition, (lane.head as Entry).record, record, lane.failedAttempts, cause);
      dispatcher.vacate(lane);
      if (partition.closed) return;
      partition.lanes.finishHead(lane);
      dispatcher.flow.release(lane);
    } catch (error) {
      dispatcher.vacate(lane);
      if (!partition.closed) {
        const failure = this.#noteFailure(lane, cause);
        this.#retryAfter(lane, failure, this.#retryDelayMs(failure, true));
      }
      const message = `${formatRecord(record)}: its dead letter could not be written (${oneLine(error)}), so it stays in place.`;
      throw new KeylaneError(message, { code: 'DEAD_LETTER_FAILED', at: record.at, cause: error });
    } finally {
      dispatcher.fill();
    }
  }

  #noteFailure(lane: Lane, cause: unknown): Failure {
    const { starts, successes, outages } = this.#dispatcher.outage;
    if (lane.failedAttempts === 0) {
      const offset = lane.firstUnfinished;
      lane.failure = {
        offset,
        cost: (lane.head as Entry).cost,
        attempts: 0,
        strikes: 0,
        outages,
        firstFailedAt: starts,
        successesBefore: successes,
        sawOutage: false,
        cause,
        timer: undefined,
      };
    }
    const failure = lane.failure as Failure;
    failure.attempts++;
    failure.cause = cause;
    failure.sawOutage ||= failure.outages !== outages;
    lane.state = 'failing';
    return failure;
  }

  #suspectOutage(call: Call): void {
    const { outage } = this.#dispatcher;
    const { reporter, settings, ordering } = this.#context;
    const wasDown = outage.active;
    // Every partition's one lane has the same hash.
    outage.failed(ordering.wholePartition ? call.lane.partition : call.lane.hash, call.isProbe);
    if (wasDown || !outage.active) return;
    reporter.logger.warn(
      `${settings.outageKeys} keys failed in a row, which looks like an outage. ` +
        'Only probes run and nothing is dead-lettered until one succeeds.',
    );
    reporter.emit('outage', { active: true });
  }

  #retryDelayMs(failure: Failure, isUnavailable: boolean): number {
    const { retryDelayMs, maxRetryDelayMs } = this.#context.settings;
    if (!isUnavailable) return backoffMs(Math.max(1, failure.strikes), retryDelayMs, maxRetryDelayMs);
    const maxMs = Math.min(maxRetryDelayMs, Math.max(retryDelayMs, MAX_UNAVAILABLE_DELAY_MS));
    return backoffMs(failure.attempts, retryDelayMs, maxMs);
  }

  #giveUp(lane: Lane, record: RecordEvent, isHopeless: boolean): void {
    const { outage, flow } = this.#dispatcher;
    const { cause, outages, offset } = lane.failure as Failure;
    const mayBeOutage = !isHopeless && (outage.spansManyKeys || outages !== outage.outages);
    if (mayBeOutage || lane.head?.record.offset !== offset) flow.release(lane);
    else this.sendDeadLetter(lane, record, cause).catch((error) => this.#context.reporter.error(error));
  }

  #retryAfter(lane: Lane, failure: Failure, delayMs: number): void {
    this.#waitThen(failure, delayMs, () => this.#dispatcher.retryLine.due(lane));
  }

  #waitThen(failure: Failure, delayMs: number, next: () => void): void {
    failure.timer = this.#context.clock.after(delayMs, () => {
      next();
      this.#dispatcher.fill();
    });
  }

  #report(record: RecordEvent, { attempts, cause }: Failure, nextStep: string): void {
    const { reporter } = this.#context;
    const message = `${formatRecord(record)}: attempt ${attempts} failed (${oneLine(cause)}). ${nextStep}`;
    const error = new KeylaneError(message, { code: 'HANDLER_FAILED', at: record.at, cause });
    if (isPowerOfTwo(attempts) || cause instanceof PermanentError) reporter.warnOfRecord(message);
    reporter.emit('failed', { ...record, attempt: attempts, error });
  }
}
