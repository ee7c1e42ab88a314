import type { Problem } from '../problem.js';
import type { Table } from '../table.js';
import type { FileRange } from './byte-source.js';

export interface JsonLayout {
  readonly kind: 'json';
  readonly isArray: boolean;
  readonly hasRecordPerLine: boolean;
}

export interface CsvLayout {
  readonly kind: 'csv';
  readonly separator: number;
  /** Whether spaces after a separator belong to it, as in `a, b, c`. */
  readonly isSpaced: boolean;
  readonly names: readonly string[];
  /** The header as it was written, in Latin-1. Files joined with `cat` repeat it. */
  readonly header: string;
}

export type ConsolePart = 'timestamp' | 'partition' | 'offset' | 'other' | 'headers' | 'key' | 'value';

export interface ConsoleLayout {
  readonly kind: 'console';
  readonly separator: string;
  /** Only one of the two, since a value may hold the other. */
  readonly lineEnd: '\n' | '\r';
  readonly parts: readonly ConsolePart[];
}

/** How the records of a text file are written. */
export type Layout = JsonLayout | CsvLayout | ConsoleLayout;

/** Text from 0 to `end` of a table's bytes. It starts at a record. */
export interface Block {
  readonly end: number;
  readonly isLast: boolean;
  readonly maxRows: number;
  /** Whether there is enough of the input to repay writing code for its shape. */
  readonly isOfLargeInput?: boolean;
  /** Where the text is, if it has yet to be read. It is then in the cache of the core that parses it. */
  readonly unread?: FileRange;
}

export interface Parsed {
  /** Less than the block's end when its last record goes on beyond it. */
  readonly consumed: number;
  readonly lines: number;
  readonly problem?: Problem;
  readonly note?: string;
}

/** Adds a block's records to its table, and leaves the block's bytes as they are. A zero byte follows the block. */
export interface RowParser {
  parse(table: Table, block: Block): Parsed;
}

/** What the start of a file tells. */
export interface Recognised {
  readonly layout: Layout;
  readonly format: string;
  readonly names: Map<string, boolean>;
  /** What comes before the first record. */
  readonly skippedBytes: number;
  readonly notes?: readonly string[];
}
