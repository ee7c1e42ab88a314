import type { Cluster } from '../cluster/port.js';
import type { RecordBatch } from './record-batch.js';

/** Which comes first in a date such as 01/02/2024. */
export type DateOrder = 'dmy' | 'mdy';

/** For the text that could be either: a table with a header, or the console consumer's output. */
export type TextFormat = 'csv' | 'console';

export interface DecodingOptions {
  /** Path of an `.avsc` file that describes the values. */
  readonly avroSchema?: string;
  /** URL of a Schema Registry, with `user:password@` if it needs a login. */
  readonly schemaRegistry?: string;
  /** Needed only when the dates themselves do not tell. */
  readonly dateOrder?: DateOrder;
}

export interface FileSource extends DecodingOptions {
  /** Read one after another, as one input. `-` is standard input. */
  readonly files: readonly string[];
  readonly format?: TextFormat;
}

export interface TopicSource extends DecodingOptions {
  readonly cluster: Cluster;
  readonly topic: string;
  /** Without it: the longest recent stretch of time that holds about `sampleRecords` records. */
  readonly sinceMs?: number;
  readonly untilMs?: number;
  readonly sampleRecords?: number;
}

export type TrafficSource = FileSource | TopicSource;

/** What the first records show of one field. */
export interface FieldSample {
  readonly name: string;
  readonly kind: 'text' | 'integer' | 'decimal' | 'boolean' | 'time';
  /** Sampled records in which it is not null. */
  readonly present: number;
  readonly distinct: number;
  readonly averageBytes: number;
  /** Whether whole numbers are written like `17.0` or `1.23457E+15`, which is not how they were sent. */
  readonly hasPassedAsFloat?: boolean;
}

export interface TrafficInfo {
  /** For people: the file, `3 files`, `standard input` or `topic orders`. */
  readonly name: string;
  /** For people: `CSV`, `JSON Lines`, `kcat dump`, `live topic`. */
  readonly format: string;
  /** Whether records have a key of their own (`@key`), as in a dump or a live topic. */
  readonly hasOwnKeys: boolean;
  /** Whether records name their partition. */
  readonly hasPartitions: boolean;
  /** The true partition count, which only a live topic knows. */
  readonly partitions?: number;
  /** The field that gives the time unless another is asked for: `@timestamp` in a dump, else the first that holds times. */
  readonly timeField?: string;
  readonly sampledRecords: number;
  readonly fields: readonly FieldSample[];
  /** Sentences for the report on how the input was read. Reading may add to them. */
  readonly notes: readonly string[];
}

export interface Progress {
  readonly records: number;
  /** From 0 to 1. Undefined when the size of the input is unknown. */
  readonly fraction?: number;
}

export interface ReadRequest {
  /** Such as `customer.id`, `@key`, `tenant+order` or `hour(created)`. A dump also has `@value` and `@header.NAME`. */
  readonly fields: readonly string[];
  /** Defaults to `timeField`. `false` reads no times. */
  readonly time?: string | false;
  /** Stops after this many records. */
  readonly limit?: number;
  /** For counting. Digests are cheapest on the thread that has just parsed the keys. */
  readonly digests?: boolean;
  readonly onProgress?: (progress: Progress) => void;
}

/** An opened input. Files and topics can be read again; standard input and pipes only once. */
export interface Traffic extends TrafficInfo {
  /** The fast way to read. A batch's memory is used again once the next is asked for. */
  batches(request: ReadRequest): AsyncIterable<RecordBatch>;
  /** Lets go of an input that was opened and not read to its end. */
  close(): Promise<void>;
}

export interface TrafficRecord {
  /** One per requested field, and safe to keep. Null is a null key; so is a composite with a null part. */
  readonly fields: readonly (Buffer | null)[];
  readonly timeMs: number | undefined;
  /** Key plus value for a dump or a topic, else the record's length in the file. */
  readonly sizeBytes: number;
  readonly topic: string | undefined;
  readonly partition: number | undefined;
  readonly offset: number | undefined;
}
