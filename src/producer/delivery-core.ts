import { setMaxListeners } from 'node:events';
import { backoffMs, type Clock, settlesWithin, sleep, type Timer } from '../clock.js';
import {
  type Cluster,
  ClusterError,
  type Compression,
  isRetriable,
  type ProducerIdentity,
  type WriteResult,
  type Writer,
} from '../cluster/port.js';
import { TopicDirectory } from '../cluster/topic-directory.js';
import { formatPartition, hasCode, type KeylaneError } from '../errors.js';
import { type Logger, silentLogger } from '../logger.js';
import { type Batch, PartitionQueue } from './partition-queue.js';
import type { Delivery } from './routing.js';
import { refused } from './send-errors.js';
import { StallWarning } from './stall-warning.js';
import { EXPIRY_STEP_MS } from './waiting-line.js';

/** A request takes no further partitions past this size. */
const FULL_REQUEST_BYTES = 1_000_000;
/** Enough to encode one request while the broker works on another. More would only make batches smaller. */
const MAX_REQUESTS_PER_BROKER = 3;
const FIRST_BACKOFF_MS = 20;
const MAX_BACKOFF_MS = 1_000;

export interface DeliveryOptions {
  readonly compression?: Compression;
  readonly lingerMs?: number;
  readonly logger?: Logger;
}

interface WriteRequest {
  readonly queues: PartitionQueue[];
  readonly batches: Batch[];
  bytes: number;
}

/** Writes records to explicit partitions: idempotently, and in the order in which each partition was given them. */
export class DeliveryCore {
  readonly directory: TopicDirectory;
  readonly clock: Clock;
  readonly stallWarning: StallWarning;
  retries = 0;

  readonly #writer: Writer;
  readonly #lingerMs: number;
  readonly #queues = new Map<string, PartitionQueue[]>();
  /** Queues with records, and those of them that could write now, longest waiting first. */
  readonly #busy = new Set<PartitionQueue>();
  readonly #writable = new Set<PartitionQueue>();
  readonly #requestsInFlight = new Map<number, number>();
  readonly #closing = new AbortController();
  #closedWith: KeylaneError | undefined;
  #identity: ProducerIdentity | undefined;
  #isAskingIdentity = false;
  #writeTimer: Timer | undefined;
  #expiryTimer: Timer | undefined;
  #idleWaiters: (() => void)[] = [];

  constructor(cluster: Cluster, { compression, lingerMs = 0, logger = silentLogger }: DeliveryOptions = {}) {
    this.clock = cluster.clock;
    this.directory = new TopicDirectory(cluster);
    this.stallWarning = new StallWarning(this.clock, logger);
    this.#writer = cluster.openWriter({ compression });
    this.#lingerMs = lingerMs;
    // Every partition can be backing off at once.
    setMaxListeners(0, this.#closing.signal);
  }

  /** Whether a value's memory is free for another use once its record is delivered. */
  get keepsNoValues(): boolean {
    return this.#writer.keepsNoValues === true;
  }

  enqueue(topic: string, partition: number, delivery: Delivery): void {
    if (this.#closedWith) {
      delivery.failed(this.#closedWith);
      return;
    }
    const queue = this.#queues.get(topic)?.[partition] ?? this.#addQueue(topic, partition);
    const wasEmpty = queue.isEmpty;
    queue.push(delivery);
    if (wasEmpty) this.#review(queue, this.#lingerMs);
  }

  /** Whether a record for this partition would join others in a batch that has not left yet. */
  isFilling(topic: string, partition: number): boolean {
    return (this.#queues.get(topic)?.[partition]?.waitingRecords ?? 0) > 0;
  }

  /** Resolves once every record given so far, or meanwhile, is delivered or has failed. */
  whenIdle(): Promise<void> {
    return this.#busy.size === 0 ? Promise.resolve() : new Promise((resolve) => this.#idleWaiters.push(resolve));
  }

  close(error: KeylaneError): void {
    this.#closedWith = error;
    this.#closing.abort();
    for (const queue of this.#busy) {
      queue.failAll(error, 'the producer was closed before an acknowledgement came');
      this.#review(queue);
    }
    this.#writeTimer?.cancel();
    this.#expiryTimer?.cancel();
    this.#writer.close();
  }

  #addQueue(topic: string, partition: number): PartitionQueue {
    const queues = this.#queues.get(topic) ?? [];
    this.#queues.set(topic, queues);
    queues[partition] = new PartitionQueue(topic, partition);
    return queues[partition];
  }

  /** Files the queue by its present state. */
  #review(queue: PartitionQueue, writeAfterMs = 0): void {
    if (queue.isEmpty) {
      this.#busy.delete(queue);
      this.#writable.delete(queue);
      if (this.#busy.size === 0) for (const wake of this.#idleWaiters.splice(0)) wake();
      return;
    }
    this.#busy.add(queue);
    this.#expiryTimer ??= this.clock.after(EXPIRY_STEP_MS, () => this.#expire());
    if (!queue.canWrite) return;
    this.#writable.add(queue);
    this.#scheduleWrites(writeAfterMs);
  }

  #expire(): void {
    this.#expiryTimer = undefined;
    const nowMs = this.clock.monotonicMs();
    for (const queue of this.#busy) {
      queue.expire(nowMs);
      this.#review(queue);
    }
  }

  /** Even without a delay this waits a turn, in which callers that were just answered add to the next batch. */
  #scheduleWrites(delayMs: number): void {
    if (this.#writable.size > 0) this.#writeTimer ??= this.clock.after(delayMs, () => this.#startWrites());
  }

  #startWrites(): void {
    this.#writeTimer = undefined;
    const requests = new Map<number, WriteRequest>();
    for (const queue of this.#writable) {
      if (this.#identity && queue.hasUsedUp(this.#identity)) this.#identity = undefined;
      if (!this.#identity) {
        void this.#askIdentity();
        break;
      }
      const leader = this.directory.partition(queue)?.leader ?? -1;
      if (leader < 0) {
        queue.lastError = noLeader(queue);
        void this.#backOff(queue);
      } else if ((this.#requestsInFlight.get(leader) ?? 0) < MAX_REQUESTS_PER_BROKER) {
        this.#addToRequest(queue, this.#identity, leader, requests);
      }
    }
    for (const [broker, request] of requests) void this.#write(broker, request);
  }

  #addToRequest(
    queue: PartitionQueue,
    identity: ProducerIdentity,
    broker: number,
    requests: Map<number, WriteRequest>,
  ): void {
    this.#writable.delete(queue);
    const batch = queue.startWrite(identity);
    if (!batch) {
      this.#review(queue);
      return;
    }
    const request = requests.get(broker) ?? { queues: [], batches: [], bytes: 0 };
    requests.set(broker, request);
    request.queues.push(queue);
    request.batches.push(batch);
    request.bytes += batch.bytes;
    if (request.bytes < FULL_REQUEST_BYTES) return;
    requests.delete(broker);
    void this.#write(broker, request);
  }

  async #write(broker: number, { queues, batches }: WriteRequest): Promise<void> {
    this.#countRequest(broker, 1);
    let results: WriteResult[] = [];
    let failure: unknown;
    try {
      results = await this.#writer.write(broker, batches);
    } catch (error) {
      failure = error;
    }
    this.#countRequest(broker, -1);
    queues.forEach((queue, index) => {
      if (!queue.isOpen(batches[index])) return;
      if (results[index]) this.#settle(queue, batches[index], results[index]);
      else if (failure instanceof ClusterError && !hasCode(failure, 'CLUSTER_CLOSED')) {
        this.#settle(queue, batches[index], { error: failure });
      } else this.#failQueue(queue, failure);
    });
    this.#scheduleWrites(0);
  }

  #countRequest(broker: number, change: number): void {
    this.#requestsInFlight.set(broker, (this.#requestsInFlight.get(broker) ?? 0) + change);
  }

  #settle(queue: PartitionQueue, batch: Batch, result: WriteResult): void {
    if (!result.error) queue.written(batch, result.firstOffset);
    else if (queue.notAcknowledged(batch, result.error)) {
      this.retries++;
      void this.#backOff(queue);
    }
    this.#review(queue);
  }

  #failQueue(queue: PartitionQueue, cause: unknown): void {
    queue.lastError = cause;
    queue.failAll(refused(formatPartition(queue), cause), 'a write went unconfirmed and cannot be tried again');
    this.#review(queue);
  }

  #pause(failures: number): Promise<void> {
    return sleep(this.clock, backoffMs(failures, FIRST_BACKOFF_MS, MAX_BACKOFF_MS), this.#closing.signal);
  }

  async #backOff(queue: PartitionQueue): Promise<void> {
    queue.backingOff = true;
    this.#writable.delete(queue);
    this.stallWarning.attemptFailed(formatPartition(queue), ++queue.failures, queue.lastError);
    await this.#pause(queue.failures);
    if (!queue.isEmpty) {
      const refresh = this.directory.refresh([queue.topic]).catch((error) => {
        if (!isRetriable(error)) this.#failQueue(queue, error);
      });
      // The known leader may be well while the broker that was asked for metadata is not.
      await settlesWithin(this.clock, MAX_BACKOFF_MS, refresh);
    }
    queue.backingOff = false;
    this.#review(queue);
  }

  async #askIdentity(): Promise<void> {
    if (this.#isAskingIdentity) return;
    this.#isAskingIdentity = true;
    for (let failures = 1; !this.#identity && this.#busy.size > 0; failures++) {
      try {
        this.#identity = await this.#writer.newProducerIdentity();
      } catch (error) {
        for (const queue of this.#writable) {
          if (isRetriable(error)) queue.lastError = error;
          else this.#failQueue(queue, error);
        }
        this.stallWarning.attemptFailed('the cluster', failures, error);
        await this.#pause(failures);
      }
    }
    this.#isAskingIdentity = false;
    this.#scheduleWrites(0);
  }
}

function noLeader(queue: PartitionQueue): ClusterError {
  const message = `${formatPartition(queue)} has no leader, or no longer exists.`;
  return new ClusterError(message, { code: 'LEADER_NOT_AVAILABLE', retriable: true });
}
