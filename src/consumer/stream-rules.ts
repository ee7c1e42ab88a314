import type { StoredRecord, TopicPartition } from '../cluster/port.js';
import type { KeylaneError } from '../errors.js';
import type { Checkpoint } from './checkpoint/checkpoint.js';

/** What a stream's rules may ask of the consumer that they serve. */
export interface StreamHost {
  /** What this member's checkpoints hash; compare with `Checkpoint.identity`. */
  readonly identity: string;
  /** Gated records are asked about again. */
  gatesChanged(): void;
  /** The stream's topics or their partition counts changed. */
  topicsChanged(): void;
  /** Commits now rather than at the next interval. */
  commitSoon(): void;
}

export type Screened = readonly StoredRecord[];

/** The last answer of `versionEpoch` for one key, which spares the key's further records a walk through the history. */
export interface VersionMemo {
  recordEpoch: number;
  versionEpoch: number;
}

/** What a stream adds to a consumer of plain topics. */
export interface StreamRules {
  /** One member takes every partition, and the others stand by. */
  readonly needsSoleOwner?: boolean;
  start(host: StreamHost): Promise<void>;
  stop(): void;
  topics(): readonly string[];
  /** Called before newly assigned partitions are read. */
  assigned(): void;
  /**
   * Judges a fetch that has just arrived, waiting for the control log if it must. Parked records pass through again, and
   * must get the same verdict. It may replace a record, as when it takes the salt off a key.
   */
  screen(at: TopicPartition, records: readonly StoredRecord[]): Screened | Promise<Screened>;
  /**
   * Asked before a record starts or joins a batch. `hash` is its identity in checkpoints. `gated` waits for
   * `gatesChanged`, `late` sets the record aside, and an error blocks its key until a lever releases it.
   */
  admit(at: TopicPartition, record: StoredRecord, hash: number): 'open' | 'gated' | 'late' | KeylaneError;
  /** The epoch in which the record's key last moved. */
  versionEpoch(at: TopicPartition, record: StoredRecord, memo?: VersionMemo): number;
  /** Asked when commit metadata is unusable. An error stops the partition instead of replaying from `offset`. */
  refuseReplay(at: TopicPartition, offset: number): KeylaneError | undefined;
  /** This member's commit was accepted. */
  committed(at: TopicPartition, checkpoint: Checkpoint): void;
}
