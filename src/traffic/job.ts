import type { Problem } from './problem.js';
import type { Table } from './table.js';
import type { DateOrder } from './types.js';

/** Names, each with the column of the table that it is read into. */
export type Wanted = readonly (readonly [name: string, column: number])[];

/** Where a dump keeps each part of a Kafka record. */
export interface Envelope<Place = string> {
  readonly key?: Place;
  readonly value?: Place;
  readonly timestamp?: Place;
  readonly partition?: Place;
  readonly offset?: Place;
  readonly topic?: Place;
  readonly headers?: Place;
  readonly keySize?: Place;
  readonly valueSize?: Place;
  readonly keyEncoding?: Place;
  /** The key's own bytes in base64, where `key` is only a rendering of them. */
  readonly rawKey?: Place;
}

/** Fields to take from the JSON in a column. */
export interface DocumentJob {
  readonly of: 'key' | 'value';
  readonly column: number;
  readonly fields: Wanted;
}

export interface MessageJob {
  readonly columns: Envelope<number>;
  /** Redpanda Console's CSV writes a semicolon for each comma. */
  readonly lostCommas: boolean;
  readonly documents: readonly DocumentJob[];
  readonly headers: Wanted;
}

export interface TimeJob {
  readonly name: string;
  readonly column: number;
  readonly dateOrder?: DateOrder;
  /** Kafka's own timestamps are milliseconds however small they are. */
  readonly isEpochMs: boolean;
  /** Whether a cell that is no time is a fault, or only a record without a time. */
  readonly isStrict: boolean;
}

export type DerivedJob =
  | { readonly column: number; readonly digestOf: number }
  | { readonly column: number; readonly parts: readonly number[] }
  | { readonly column: number; readonly time: TimeJob; readonly unitMs: number };

/** What to read from an input, as plain data that can be posted to a thread. */
export interface ReadJob {
  readonly width: number;
  /** The input's own columns or paths. */
  readonly outer: Wanted;
  readonly message?: MessageJob;
  /** Each may use the ones before it. */
  readonly derived: readonly DerivedJob[];
  readonly time?: TimeJob;
}

/** What was passed over while a table was finished. */
export interface Finished {
  readonly problem?: Problem;
  readonly unreadValues: number;
  readonly unreadTimes: number;
}

export interface Chunk extends Finished {
  readonly table: Table;
  /** How much of the input has been read, where that is known. */
  readonly fraction?: number;
  readonly note?: string;
}

/** Names in order of appearance. True for a plain value, false for an object or a list. */
export type Names = Map<string, boolean>;

/** One file or topic. */
export interface Input {
  readonly name: string;
  readonly format: string;
  readonly names: Names;
  /** Whether there can be no names but these, as under a header. */
  readonly hasFixedNames: boolean;
  /** Given where the format fixes it. Otherwise the names tell. */
  readonly envelope?: Envelope;
  readonly partitions?: number;
  readonly canReadAgain: boolean;
  readonly notes: readonly string[];
  /** The first rows. */
  sample(job: ReadJob): Promise<Table>;
  /** A chunk's table is used again once the next is asked for. */
  read(job: ReadJob): AsyncIterable<Chunk>;
  close(): Promise<void>;
}
