import type { Compression } from '../cluster/port.js';
import type { RecordCoordinate } from '../errors.js';
import type { Logger } from '../logger.js';
import type { CustomPartitioner } from '../partitioning/partition-for.js';
import type { SchemeName } from '../partitioning/schemes.js';
import type { Serializer } from '../serialization/serializer.js';

/** A string stands for its UTF-8 bytes. */
export type Bytes = string | Uint8Array;

/** An undefined value in the object form is left out. The list form keeps repeated names. */
export type HeadersInput =
  Readonly<Record<string, Bytes | null | undefined>> | readonly (readonly [name: string, value: Bytes | null])[];

export interface ProducerRecord<K = Bytes, V = Bytes> {
  /** Records without a key have no order. */
  readonly key?: K | null;
  /** Null writes a tombstone. */
  readonly value: V | null;
  readonly headers?: HeadersInput;
  /** Overrides the partitioner. */
  readonly partition?: number;
  /** Milliseconds since 1970. Default: now. */
  readonly timestamp?: number;
}

export interface PartitionCountChange {
  readonly topic: string;
  readonly from: number;
  readonly to: number;
  /** From 0 to 1, for evenly hashed keys. Undefined with a custom partitioner. */
  readonly movedShare: number | undefined;
}

export interface ProducerOptions<K = Bytes, V = Bytes> {
  /** Give this or `stream`. */
  readonly topic?: string;
  readonly stream?: string;
  /** Default `java`, or what the stream's plan says. */
  readonly partitioner?: SchemeName | CustomPartitioner<K, V>;
  readonly keySerializer?: Pick<Serializer<K>, 'serialize'>;
  readonly valueSerializer?: Pick<Serializer<V>, 'serialize'>;
  /** Default `none`. */
  readonly compression?: Compression;
  /** From the call of `send` until it gives up. Default 120,000. */
  readonly deliveryTimeoutMs?: number;
  /** How long an idle producer waits for more records before it writes. Default 0. */
  readonly lingerMs?: number;
  /** Past this, sends wait in line and `ready` does not resolve. Default 32 MiB. */
  readonly maxBufferedBytes?: number;
  /** Past this much waiting in line, `send` rejects with BUFFER_FULL. Default 512 MiB. */
  readonly maxWaitingBytes?: number;
  /** How often a producer in use checks its topic's partition count. Default 5,000. */
  readonly metadataMaxAgeMs?: number;
  /** Called when the producer starts to use another count for its topic. It is logged as well. */
  readonly onPartitionCountChange?: (change: PartitionCountChange) => void;
  /** Default: warnings and errors on standard error. */
  readonly logger?: Logger;
}

export interface ProducerStats {
  readonly delivered: number;
  readonly failed: number;
  /** Sends that have neither resolved nor rejected. */
  readonly pending: number;
  readonly bufferedBytes: number;
  readonly waitingBytes: number;
  /** Batches that were written again after a fault. */
  readonly retries: number;
}

export interface Producer<K = Bytes, V = Bytes> {
  /**
   * Resolves once every in-sync replica has the record. A key's records reach the log in the order of these calls,
   * awaited or not. A rejection means that the record was not written, unless its code is OUTCOME_UNKNOWN.
   */
  send(record: ProducerRecord<K, V>): Promise<RecordCoordinate>;
  /** `send` for each record, with one promise for all. It is not atomic: a BatchSendError has each record's result. */
  sendBatch(records: readonly ProducerRecord<K, V>[]): Promise<RecordCoordinate[]>;
  /** Resolves when the buffer has room. Awaiting it between sends keeps a bulk load within `maxBufferedBytes`. */
  ready(): Promise<void>;
  /** Resolves once every send made before this call has resolved or rejected. */
  flush(): Promise<void>;
  /** Refuses new sends and flushes. What is still pending after `timeoutMs` (default 25,000) is rejected. */
  close(options?: { readonly timeoutMs?: number }): Promise<void>;
  stats(): ProducerStats;
}
