import type { Clock } from '../clock.js';
import { KeylaneError, type KeylaneErrorDetails } from '../errors.js';
import type { Commit, CommitResult, GroupChannel, GroupDescription } from './group-port.js';

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export type Header = readonly [name: string, value: Buffer | null];

export interface RecordData {
  readonly timestamp: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly Header[];
}

/** Its buffers may be views of a whole fetch reply: copy them to keep the record for long. */
export interface StoredRecord extends RecordData {
  readonly offset: number;
}

/** `code` is Kafka's name for the error, or NETWORK_EXCEPTION or REQUEST_TIMED_OUT when no reply came. */
export class ClusterError extends KeylaneError {
  override readonly name: string = 'ClusterError';
  /** Whether the same request may succeed later, perhaps at another broker. */
  readonly retriable: boolean;

  constructor(message: string, details: KeylaneErrorDetails & { readonly retriable: boolean }) {
    super(message, details);
    this.retriable = details.retriable;
  }
}

export function isRetriable(error: unknown): boolean {
  return error instanceof ClusterError && error.retriable;
}

export interface PartitionInfo {
  /** A broker id, or -1 while the partition has no leader. */
  readonly leader: number;
  readonly leaderEpoch: number;
  readonly replicas: readonly number[];
  readonly inSyncReplicas: readonly number[];
}

export interface TopicInfo {
  readonly name: string;
  /** Indexed by partition, with leaderless ones included. */
  readonly partitions: readonly PartitionInfo[];
}

export interface TopicSettings {
  readonly partitions: number;
  /** Defaults to the broker's own setting. */
  readonly replicationFactor?: number;
  readonly config?: Readonly<Record<string, string>>;
}

/** `committed` ends at the last stable offset and leaves out aborted transactions; `uncommitted` ends at the high watermark. */
export type Isolation = 'committed' | 'uncommitted';

/** A time finds the first record at or after it, or the end when there is none. */
export type LogPosition = 'earliest' | 'latest' | { readonly timestampMs: number };

export interface PartitionOffset extends TopicPartition {
  readonly offset: number;
}

export interface LeaderOffset extends PartitionOffset {
  /** The leadership under which the offset was read. */
  readonly leader: number;
  readonly leaderEpoch: number;
}

export interface ProducerIdentity {
  readonly id: bigint;
  readonly epoch: number;
}

/** In the order of their numbers in a batch's attributes. */
export const COMPRESSIONS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Compression = (typeof COMPRESSIONS)[number];

export interface WriteBatch extends TopicPartition {
  readonly producer: ProducerIdentity;
  readonly firstSequence: number;
  readonly records: readonly RecordData[];
}

export type WriteResult =
  { readonly firstOffset: number; readonly error?: undefined } | { readonly error: ClusterError };

/** Connections for one producer. Each call is one attempt, and rejects when no reply came: its outcome is then unknown. */
export interface Writer {
  /** True if a value that changes after its `write` has settled, either way, can reach no log and no listener. */
  readonly keepsNoValues?: boolean;
  newProducerIdentity(): Promise<ProducerIdentity>;
  /** One request with `acks=all` and at most one batch per partition. Results are in the order of `batches`. */
  write(broker: number, batches: readonly WriteBatch[]): Promise<WriteResult[]>;
  /** Rejects what is in flight. Nothing reconnects afterwards. */
  close(): void;
}

export interface PartitionFetch extends PartitionOffset {
  /** -1 skips the broker's check. */
  readonly leaderEpoch: number;
  readonly maxBytes: number;
}

/** As in Kafka, the first batch of the first partition with data is returned even when it exceeds both byte limits. */
export interface FetchRequest {
  readonly partitions: readonly PartitionFetch[];
  readonly maxBytes: number;
  readonly maxWaitMs: number;
  readonly isolation: Isolation;
}

export interface FetchedRecords {
  /** From the requested offset on, without transaction markers. */
  readonly records: readonly StoredRecord[];
  /** Where to read next. It passes gaps, so it can advance when `records` is empty, and it never goes back. */
  readonly nextOffset: number;
  /** The end of the log under the request's isolation. */
  readonly endOffset: number;
  /** Size on the wire, which is what `maxBytes` limits. */
  readonly wireBytes: number;
  readonly error?: undefined;
}

export type FetchResult = FetchedRecords | { readonly error: ClusterError };

/** One connection per broker, which answers in order: a waiting fetch delays the next. Each call is one attempt. */
export interface Reader {
  /** Results are in the order of `request.partitions`. */
  fetch(broker: number, request: FetchRequest): Promise<FetchResult[]>;
  /** Rejects what is in flight. Nothing reconnects afterwards. */
  close(): void;
}

/**
 * All that keylane needs of Kafka. The methods here find the right broker and retry passing faults for a bounded time,
 * then reject with a ClusterError. Writers, readers and group channels leave retries to their callers, who own the order.
 */
export interface Cluster {
  readonly clock: Clock;

  listBrokers(): Promise<number[]>;
  /** Leaves out topics that do not exist, and never creates one. Without names: every topic but Kafka's own. */
  describeTopics(names?: readonly string[]): Promise<TopicInfo[]>;
  /** What one broker believes, in a single attempt. Brokers learn of a new leader at different times. */
  describeTopicsAt(broker: number, names: readonly string[]): Promise<TopicInfo[]>;
  topicConfig(name: string): Promise<Record<string, string>>;
  /** Resolves once every partition has a leader. Rejects with TOPIC_ALREADY_EXISTS. */
  createTopic(name: string, settings: TopicSettings): Promise<void>;
  /** Raises the count to `partitions`, and resolves once each has a leader. Rejects with INVALID_PARTITIONS. */
  growTopic(name: string, partitions: number): Promise<void>;
  deleteTopic(name: string): Promise<void>;
  /** Removes the records below each offset, as retention does. */
  deleteRecords(below: readonly PartitionOffset[]): Promise<void>;
  /** In the order of `partitions`. Isolation defaults to `committed`. */
  listOffsets(
    partitions: readonly TopicPartition[],
    position: LogPosition,
    isolation?: Isolation,
  ): Promise<LeaderOffset[]>;

  listGroups(): Promise<string[]>;
  /** An unknown group is described as `Dead`. */
  describeGroup(group: string): Promise<GroupDescription>;
  deleteGroup(group: string): Promise<void>;
  /** Leaves out partitions without a commit. Without `partitions`: all of the group's commits. */
  readCommits(group: string, partitions?: readonly TopicPartition[]): Promise<Commit[]>;
  /** Commits from outside the group. A group with members refuses with UNKNOWN_MEMBER_ID. */
  writeCommits(group: string, commits: readonly Commit[]): Promise<CommitResult[]>;

  /** Throws at once for a codec that this runtime cannot write. */
  openWriter(options?: { readonly compression?: Compression }): Writer;
  openReader(): Reader;
  /** `sessionTimeoutMs` is for a channel that never joins, so that it too gives up a stalled connection in time. */
  openGroup(group: string, options?: { readonly sessionTimeoutMs?: number }): GroupChannel;
  /** Also closes every writer, reader and group channel. Later calls reject with CLUSTER_CLOSED, which is not retriable. */
  close(): Promise<void>;
}
