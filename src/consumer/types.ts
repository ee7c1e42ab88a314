import type { Header, TopicPartition } from '../cluster/port.js';
import type { KeylaneError, RecordCoordinate } from '../errors.js';
import type { Logger } from '../logger.js';
import type { StreamConsumerOptions } from '../reroute/stream-part.js';
import type { Serializer } from '../serialization/serializer.js';

/** Grows with each record of a key. A destination compares versions to drop repeats and stale writes. */
export interface RecordVersion extends RecordCoordinate {
  /** The epoch in which the key last moved; 0 on a plain topic. */
  readonly epoch: number;
}

export interface ConsumedRecord<K = Buffer, V = Buffer> extends RecordCoordinate {
  readonly timestamp: number;
  readonly key: K | null;
  readonly value: V | null;
  /** The last value of each header. */
  readonly headers: Readonly<Record<string, Buffer | null>>;
  /** Every header in order, repeated names included. */
  readonly headerList: readonly Header[];
  readonly version: RecordVersion;
}

export interface HandlerContext {
  /** Aborts at `handlerTimeoutMs`, at the end of a drain, and when the partition is lost. */
  readonly signal: AbortSignal;
  /** 1 on the first call for this record in this member. */
  readonly attempt: number;
}

/** A header, a dotted path into the value (JSON unless there is a value serializer), or a function. */
export type RecordSelector<K = Buffer, V = Buffer> =
  | { readonly header: string }
  | { readonly field: string }
  | ((record: ConsumedRecord<K, V>) => string | number | bigint | Uint8Array | null | undefined);

/** Where a group starts on a partition for which it has no commit. */
export type StartPosition = 'earliest' | 'latest' | Date;

export interface ConsumerOptions<K = Buffer, V = Buffer> extends StreamConsumerOptions {
  /** A name, several names or a pattern. Give this or `stream`. */
  readonly topic?: string | readonly string[] | RegExp;
  readonly stream?: string;
  readonly group: string;

  readonly eachRecord?: (record: ConsumedRecord<K, V>, context: HandlerContext) => unknown;
  /** Gets a lane's waiting records at once, in order. They succeed or fail together. */
  readonly eachKeyBatch?: (records: ConsumedRecord<K, V>[], context: HandlerContext) => unknown;
  /** Default 100. */
  readonly maxBatch?: number;
  /** Handlers running at once in this member. Default 64. */
  readonly concurrency?: number;
  /** Default 64 MiB. */
  readonly maxBufferedBytes?: number;
  /** Splits each key into finer lanes, or joins a partition into one. A function must depend on the record alone. */
  readonly orderBy?: 'key' | 'partition' | RecordSelector<K, V>;
  /** Hands over only the newest waiting record of a lane, and counts the others as conflated. */
  readonly conflate?: boolean;
  /** Records started per second in this member, at most. */
  readonly maxRecordsPerSecond?: number;

  readonly keySerializer?: Pick<Serializer<K>, 'deserialize'>;
  readonly valueSerializer?: Pick<Serializer<V>, 'deserialize'>;
  /** Shown beside the coordinate in every message about a record. */
  readonly businessId?: RecordSelector<K, V>;

  /** The first wait after a failure, which then doubles. Default 100. */
  readonly retryDelayMs?: number;
  /** Default 30,000. */
  readonly maxRetryDelayMs?: number;
  /** Aborts the handler's signal. The key's next attempt still waits until the handler ends. */
  readonly handlerTimeoutMs?: number;
  /** Gives up on a record after `afterAttempts` (default 10) and lets its key go on without it. */
  readonly deadLetter?: { readonly topic: string; readonly afterAttempts?: number };
  /** This many keys failing with no success between them is an outage. Default 20; `false` never declares one. */
  readonly outageKeys?: number | false;

  /** Default `earliest`. */
  readonly from?: StartPosition;
  /** Default `committed`. */
  readonly isolation?: 'committed' | 'uncommitted';
  /** Default 1,000. */
  readonly commitIntervalMs?: number;
  /** Makes the member static: a restart within the session time-out keeps its partitions. */
  readonly instanceId?: string;
  /** Default 15,000. */
  readonly sessionTimeoutMs?: number;
  /** The longest that a stop or a rebalance takes, waiting for running handlers and the commit. Default 25,000. */
  readonly drainTimeoutMs?: number;
  /** Stops the consumer on these signals; `true` means SIGTERM and SIGINT. */
  readonly stopOnSignals?: boolean | readonly NodeJS.Signals[];
  /** Default: warnings and errors on standard error. */
  readonly logger?: Logger;
  /** From `keylane/otel`. */
  readonly telemetry?: ConsumerTelemetry;
}

export interface ConsumerTelemetry {
  /** Called at start. Returns the function that ends the observation. */
  observe(group: string, stats: () => ConsumerStats): () => void;
  /** Runs one handler call. */
  trace(group: string, records: readonly ConsumedRecord<unknown, unknown>[], handle: () => unknown): unknown;
}

/** The oldest unfinished record of a partition. */
export interface CommitHolder {
  readonly offset: number;
  /** Undefined while a restored checkpoint has only the key's hash. */
  readonly key: Buffer | null | undefined;
  readonly state: 'running' | 'waiting' | 'failing' | 'parked' | 'gated';
  /** Failed attempts so far. */
  readonly failures: number;
  /** Since the record's timestamp. */
  readonly ageMs: number | undefined;
}

export interface PartitionStats extends TopicPartition {
  readonly state: 'active' | 'paused' | 'stopped' | 'draining';
  readonly committedOffset: number | undefined;
  readonly endOffset: number;
  /** Records still to do: buffered, parked and not yet read. Unlike the offset gap, one stuck key does not inflate it. */
  readonly backlog: number;
  readonly holder: CommitHolder | undefined;
}

export interface ConsumerStats {
  readonly handled: number;
  /** Handler calls that failed. */
  readonly failed: number;
  readonly deadLettered: number;
  readonly conflated: number;
  readonly skipped: number;
  /** Offsets given up to retention with `acceptLoss`. */
  readonly expired: number;
  /** Records of a stream that were set aside because their producer sent them again. */
  readonly late: number;
  readonly running: number;
  readonly concurrency: number;
  readonly bufferedBytes: number;
  readonly bufferedRecords: number;
  readonly rereadBytes: number;
  readonly parkedKeys: number;
  readonly failingKeys: number;
  readonly backlog: number;
  readonly oldestUnfinishedAgeMs: number;
  readonly outage: boolean;
  readonly partitions: readonly PartitionStats[];
}

export interface ConsumerHealth {
  /** False only when a restart is the cure. It stays true through an outage of Kafka or of a downstream service. */
  readonly live: boolean;
  /** True while the member holds its place in the group and is not stopping. */
  readonly ready: boolean;
  /** What an operator should know, in plain words. */
  readonly problems: readonly string[];
}

export interface RecordEvent {
  readonly at: RecordCoordinate;
  readonly key: Buffer | null;
  readonly businessId: string | undefined;
}

export interface ConsumerEvents {
  assigned: { readonly partitions: readonly TopicPartition[] };
  /** `lost`: the group moved on without this member, so nothing more could be committed. */
  revoked: { readonly partitions: readonly TopicPartition[]; readonly lost: boolean };
  /** The member has joined and there is no partition left for it. */
  idle: { readonly message: string };
  /** The group has no commit for these partitions. */
  startingFresh: { readonly positions: readonly RecordCoordinate[]; readonly recordsAhead: number };
  committed: { readonly commits: readonly RecordCoordinate[] };
  failed: RecordEvent & { readonly attempt: number; readonly error: KeylaneError };
  deadLettered: RecordEvent & { readonly to: RecordCoordinate };
  skipped: RecordEvent;
  late: RecordEvent;
  parked: TopicPartition & { readonly key: Buffer | null; readonly fromOffset: number };
  outage: { readonly active: boolean };
  /** A partition stopped, a commit was refused, or the consumer cannot go on (`fatal`). */
  error: { readonly error: KeylaneError; readonly fatal: boolean };
  stopped: { readonly error: KeylaneError | undefined };
}

export interface Consumer {
  /** Resolves once the member has joined its group. */
  start(): Promise<void>;
  /** Starts nothing new, lets running handlers end, commits and leaves, all within the time (default `drainTimeoutMs`). */
  stop(options?: { readonly timeoutMs?: number }): Promise<void>;
  /** Without arguments: everything, including partitions assigned later. Running handlers go on. */
  pause(partitions?: readonly TopicPartition[]): void;
  resume(partitions?: readonly TopicPartition[]): void;
  stats(): ConsumerStats;
  health(): ConsumerHealth;
  /** Returns the function that removes the listener. */
  on<E extends keyof ConsumerEvents>(event: E, listener: (details: ConsumerEvents[E]) => void): () => void;

  /** These three act on a record that is next in its lane in this member, and reject for any other. */
  skip(at: RecordCoordinate): Promise<void>;
  deadLetter(at: RecordCoordinate): Promise<void>;
  retry(at: RecordCoordinate): Promise<void>;
  /** Lets a partition that stopped on a loss to retention go on from its earliest record. */
  acceptLoss(partition: TopicPartition): Promise<void>;
}
