import { backoffMs, type Clock, sleep } from '../clock.js';
import { isRetriable } from '../cluster/port.js';
import { KeylaneError, messageOf } from '../errors.js';
import { shareOfKeysMoved } from '../partitioning/partition-for.js';
import { PendingSend, type Settle } from './pending-sends.js';
import { Placement } from './placement.js';
import type { Router, RouterContext } from './routing.js';
import { refused, timedOut } from './send-errors.js';
import type { PartitionCountChange } from './types.js';
import { WaitingLine } from './waiting-line.js';

/** Brokers hear of a new topic or count at different times, so a missing topic or a lower count must last this long. */
const METADATA_SPREAD_MS = 2_000;

export interface TopicRouterOptions {
  readonly topic: string;
  readonly metadataMaxAgeMs: number;
  readonly onPartitionCountChange?: (change: PartitionCountChange) => void;
  /** Rejects if the topic must not be written. Asked before the first write and before following a new count. */
  readonly checkTopic: () => Promise<void>;
}

/** Routes to one plain topic, and follows its partition count. */
export class TopicRouter implements Router {
  readonly #context: RouterContext;
  readonly #options: TopicRouterOptions;
  readonly #clock: Clock;
  readonly #placement: Placement;
  readonly #held: WaitingLine<PendingSend>;
  readonly #closing = new AbortController();
  /** The count in use, 0 until it is known. */
  #partitions = 0;
  /** The last count that was seen. Sends are held while it differs from the one in use. */
  #seenPartitions = 0;
  #checkedMs = Number.NEGATIVE_INFINITY;
  #isChecking = false;
  #lastSendId = -1;
  #lastDeadlineMs = Number.NaN;
  #routedMs = 0;
  /** Sends up to this one were made before the count was last read. */
  #checkedSendId = -1;
  #lastError: unknown;

  constructor(context: RouterContext, options: TopicRouterOptions) {
    this.#context = context;
    this.#options = options;
    this.#clock = context.cluster.clock;
    this.#placement = new Placement(context.core, options.topic, context.partitioner);
    this.#held = new WaitingLine(this.#clock, () => timedOut(`the partitions of ${options.topic}`, this.#lastError));
  }

  newSend(deadlineMs: number, settle: Settle, index: number): PendingSend {
    return new PendingSend(this.#context.pending, deadlineMs, settle, index);
  }

  route(send: PendingSend): void {
    this.#lastSendId = send.id;
    // The records of one `sendBatch` share a deadline, and one look at the clock does for them all.
    if (send.deadlineMs !== this.#lastDeadlineMs) this.#routedMs = this.#clock.monotonicMs();
    this.#lastDeadlineMs = send.deadlineMs;
    const ageMs = this.#routedMs - this.#checkedMs;
    const { metadataMaxAgeMs } = this.#options;
    // A busy producer checks in the background. After a pause the count may be long out of date, so the send waits.
    const mustWait =
      this.#held.length > 0 || (ageMs > 2 * metadataMaxAgeMs && !this.#isChecking) || !this.#canPlace(send);
    if (mustWait) this.#held.push(send);
    if (mustWait || ageMs > metadataMaxAgeMs) void this.#check();
    if (!mustWait) this.#place(send);
  }

  close(error: KeylaneError): void {
    this.#closing.abort();
    this.#held.failAll(error);
  }

  /** A partition past the end is an error only by a count that was read after the send. */
  #canPlace({ partition = 0, id }: PendingSend): boolean {
    if (this.#partitions === 0 || this.#partitions !== this.#seenPartitions) return false;
    return partition < this.#partitions || id <= this.#checkedSendId;
  }

  #place(send: PendingSend): void {
    try {
      this.#context.core.enqueue(this.#options.topic, this.#placement.partitionOf(send, this.#partitions), send);
    } catch (error) {
      send.failed(error as KeylaneError);
    }
  }

  async #check(): Promise<void> {
    if (this.#isChecking) return;
    this.#isChecking = true;
    let failures = 0;
    do {
      try {
        await this.#followCount();
      } catch (error) {
        this.#lastError = error;
        this.#context.core.stallWarning.attemptFailed(this.#options.topic, ++failures, error);
        if (isRetriable(error)) await sleep(this.#clock, backoffMs(failures, 50, 1_000), this.#closing.signal);
        else this.#held.failAll(refused(this.#options.topic, error));
      }
      this.#checkedMs = this.#clock.monotonicMs();
      for (let next = this.#held.peek(); next && this.#canPlace(next); next = this.#held.peek()) {
        this.#held.shift();
        this.#place(next);
      }
    } while (this.#held.length > 0);
    this.#isChecking = false;
  }

  async #followCount(): Promise<void> {
    const askedAfterSendId = this.#lastSendId;
    const count = await this.#readCount();
    if (this.#closing.signal.aborted) return;
    this.#seenPartitions = count;
    this.#checkedSendId = askedAfterSendId;
    if (count === 0) {
      throw new KeylaneError('there is no such topic. Check its name, or create it with cluster.createTopic.', {
        code: 'UNKNOWN_TOPIC_OR_PARTITION',
      });
    }
    if (count === this.#partitions) return;
    await this.#options.checkTopic();
    // A key's later records must not reach its new partition while earlier ones could still fail on the old.
    await this.#context.core.whenIdle();
    if (this.#partitions > 0) this.#report(this.#partitions, count);
    this.#partitions = count;
  }

  async #readCount(): Promise<number> {
    const { directory } = this.#context.core;
    const { topic } = this.#options;
    const { signal } = this.#closing;
    const trustAfterMs = this.#clock.monotonicMs() + METADATA_SPREAD_MS;
    let count = 0;
    while (!signal.aborted) {
      await directory.refresh([topic]);
      count = directory.topic(topic)?.partitions.length ?? 0;
      if (count >= Math.max(1, this.#partitions) || this.#clock.monotonicMs() >= trustAfterMs) break;
      await sleep(this.#clock, 100, signal);
    }
    return count;
  }

  #report(from: number, to: number): void {
    const { topic, onPartitionCountChange } = this.#options;
    const { logger, partitioner } = this.#context;
    const movedShare = typeof partitioner === 'function' ? undefined : shareOfKeysMoved(from, to);
    const moved = movedShare === undefined ? 'Any key may' : `About ${Math.round(movedShare * 100)}% of keys`;
    logger.warn(
      `${topic} went from ${from} to ${to} partitions. ${moved} move, and a consumer can read their new records before ` +
        'their old ones. To keep order through such a change, use a stream and "keylane apply".',
    );
    try {
      onPartitionCountChange?.({ topic, from, to, movedShare });
    } catch (error) {
      logger.error(`onPartitionCountChange threw: ${messageOf(error)}`);
    }
  }
}
