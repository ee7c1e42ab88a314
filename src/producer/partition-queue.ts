import type { ClusterError, ProducerIdentity, TopicPartition, WriteBatch } from '../cluster/port.js';
import { formatPartition, type KeylaneError } from '../errors.js';
import { Fifo } from './fifo.js';
import { recordBytes } from './record-size.js';
import type { Delivery } from './routing.js';
import { outcomeUnknown, refused, timedOut } from './send-errors.js';

/** Just under a broker's default `message.max.bytes`. */
const MAX_BATCH_BYTES = 1_000_000;
const SEQUENCE_RANGE = 2 ** 31;
const MAX_EPOCH = 2 ** 15 - 2;

const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];
/** One bad record makes a broker refuse its whole batch. */
const BAD_RECORD = ['INVALID_RECORD', 'INVALID_TIMESTAMP'];
/** The broker's memory of this producer differs from ours, and it has not written the batch. */
const SEQUENCE_LOST = ['OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_PRODUCER_ID'];
/** Other passing faults, even NOT_LEADER_OR_FOLLOWER, can come after the leader has appended the batch. */
const REFUSED_BEFORE_APPEND = ['NOT_ENOUGH_REPLICAS'];
/** Final errors that a broker can give for a batch that is in its log. */
const MAY_FOLLOW_APPEND = ['UNKNOWN_SERVER_ERROR', 'DUPLICATE_SEQUENCE_NUMBER'];

/** A retry repeats the same records under the same sequence, which is how a broker knows a duplicate. */
export interface Batch extends WriteBatch {
  readonly records: readonly Delivery[];
  readonly bytes: number;
  readonly deadlineMs: number;
  inFlight: boolean;
  /** An earlier attempt may have reached the log, or may still do so. */
  maybeWritten: boolean;
}

/** One partition's records and sequence numbers. It has one open batch at most, so that none can overtake another. */
export class PartitionQueue implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** Attempts that have failed in a row, and the last error. */
  failures = 0;
  lastError: unknown;
  backingOff = false;

  readonly #waiting = new Fifo<Delivery>();
  #batch: Batch | undefined;
  #producer: ProducerIdentity | undefined;
  #nextSequence = 0;
  #maxBytes = MAX_BATCH_BYTES;
  #maxRecords = Number.POSITIVE_INFINITY;

  constructor(topic: string, partition: number) {
    this.topic = topic;
    this.partition = partition;
  }

  get waitingRecords(): number {
    return this.#waiting.length;
  }

  get isEmpty(): boolean {
    return !this.#batch && this.#waiting.length === 0;
  }

  get canWrite(): boolean {
    return !this.isEmpty && !this.backingOff && !this.#batch?.inFlight;
  }

  push(delivery: Delivery): void {
    this.#waiting.push(delivery);
  }

  /** Whether the identity has no epoch left for this partition, so that the producer needs a new one. */
  hasUsedUp(identity: ProducerIdentity): boolean {
    return this.#producer?.id === identity.id && this.#producer.epoch > MAX_EPOCH;
  }

  /** The batch to write now: the open one again, or else a new one. Undefined if every waiting record had failed. */
  startWrite(identity: ProducerIdentity): Batch | undefined {
    if (!this.#producer || this.#producer.epoch > MAX_EPOCH) this.#producer = identity;
    this.#batch ??= this.#newBatch(this.#producer);
    if (this.#batch) this.#batch.inFlight = true;
    return this.#batch;
  }

  /** False for a batch that was given up while its request was in flight. */
  isOpen(batch: Batch): boolean {
    return this.#batch === batch;
  }

  written({ records }: Batch, firstOffset: number): void {
    this.#batch = undefined;
    this.#nextSequence = (this.#nextSequence + records.length) % SEQUENCE_RANGE;
    this.#maxRecords *= 2;
    this.failures = 0;
    this.lastError = undefined;
    for (let i = 0; i < records.length; i++) records[i].delivered(this.topic, this.partition, firstOffset + i);
  }

  /** Returns whether to pause and look for the leader before the next write. */
  notAcknowledged(batch: Batch, error: ClusterError): boolean {
    const { code } = error;
    batch.inFlight = false;
    this.lastError = error;
    if ((TOO_LARGE.includes(code) || BAD_RECORD.includes(code)) && batch.records.length > 1) {
      // Halving finds the record at fault, so that other keys do not fail with it.
      if (TOO_LARGE.includes(code)) this.#maxBytes = batch.bytes / 2;
      else this.#maxRecords = Math.ceil(batch.records.length / 2);
      this.#reopen(batch);
      return false;
    }
    // A broker that has forgotten the producer could not tell a second copy from the first.
    if (SEQUENCE_LOST.includes(code) && !(code === 'UNKNOWN_PRODUCER_ID' && batch.maybeWritten)) {
      this.#reopen(batch);
      this.#startNewEpoch();
      return true;
    }
    if (error.retriable && !SEQUENCE_LOST.includes(code)) {
      batch.maybeWritten ||= !REFUSED_BEFORE_APPEND.includes(code);
      return true;
    }
    batch.maybeWritten ||= MAY_FOLLOW_APPEND.includes(code);
    this.#giveUpBatch(refused(formatPartition(this), error), 'a write went unconfirmed and cannot be tried again');
    return false;
  }

  expire(nowMs: number): void {
    const isDue = (held?: { deadlineMs: number }): boolean => held !== undefined && held.deadlineMs <= nowMs;
    if (!isDue(this.#batch) && !isDue(this.#waiting.peek())) return;
    const error = timedOut(formatPartition(this), this.lastError);
    if (isDue(this.#batch)) this.#giveUpBatch(error, 'no acknowledgement came within deliveryTimeoutMs');
    while (isDue(this.#waiting.peek())) this.#waiting.shift()?.failed(error);
  }

  /** `reason` says why a batch that may have been written gets no answer. */
  failAll(error: KeylaneError, reason: string): void {
    this.#giveUpBatch(error, reason);
    while (this.#waiting.length > 0) this.#waiting.shift()?.failed(error);
  }

  #newBatch(producer: ProducerIdentity): Batch | undefined {
    const records: Delivery[] = [];
    let bytes = 0;
    let deadlineMs = Number.POSITIVE_INFINITY;
    for (let next = this.#waiting.peek(); next && records.length < this.#maxRecords; next = this.#waiting.peek()) {
      const size = recordBytes(next);
      if (records.length > 0 && bytes + size > this.#maxBytes) break;
      this.#waiting.shift();
      if (!next.mayWrite()) continue;
      records.push(next);
      bytes += size;
      if (next.deadlineMs < deadlineMs) deadlineMs = next.deadlineMs;
    }
    if (records.length === 0) return undefined;
    const { topic, partition } = this;
    const firstSequence = this.#nextSequence;
    return {
      topic,
      partition,
      producer,
      firstSequence,
      records,
      bytes,
      deadlineMs,
      inFlight: false,
      maybeWritten: false,
    };
  }

  #reopen(batch: Batch): void {
    this.#batch = undefined;
    this.#waiting.unshiftAll(batch.records);
  }

  #giveUpBatch(notWritten: KeylaneError, reason: string): void {
    const batch = this.#batch;
    if (!batch) return;
    this.#batch = undefined;
    const inDoubt = batch.inFlight || batch.maybeWritten;
    if (inDoubt) this.#startNewEpoch();
    const error = inDoubt ? outcomeUnknown(formatPartition(this), reason, this.lastError) : notWritten;
    for (const record of batch.records) record.failed(error);
  }

  /**
   * An idempotent producer may raise its own epoch. Once a broker has seen the new one it refuses the old,
   * so a batch that was given up cannot land after the records that follow it.
   */
  #startNewEpoch(): void {
    if (this.#producer) this.#producer = { id: this.#producer.id, epoch: this.#producer.epoch + 1 };
    this.#nextSequence = 0;
  }
}
