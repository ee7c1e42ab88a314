import { readSync } from 'node:fs';
import { CsvRows } from '../csv/rows.js';
import { ConsoleRows } from '../dumps/console-rows.js';
import { Finisher } from '../fields/derive.js';
import type { Finished, ReadJob } from '../job.js';
import { JsonRows } from '../json/rows.js';
import { PADDING, type Table } from '../table.js';
import type { FileRange } from './byte-source.js';
import type { Block, Layout, Parsed, RowParser } from './layout.js';

export type BlockResult = Parsed & Finished;

const SHRUNK: BlockResult = {
  ...{ consumed: 0, lines: 0, unreadValues: 0, unreadTimes: 0 },
  problem: {
    code: 'UNREADABLE_INPUT',
    line: 0,
    reason: 'the file became shorter while it was read. Read a copy of it.',
  },
};

function load({ bytes }: Table, { descriptor, position }: FileRange, length: number): boolean {
  for (let at = 0; at < length; ) {
    const count = readSync(descriptor, bytes, at, length - at, position + at);
    if (count === 0) return false;
    at += count;
  }
  return true;
}

function rowParser(layout: Layout, { outer }: ReadJob): RowParser {
  if (layout.kind === 'json') return new JsonRows(layout, outer);
  return layout.kind === 'csv' ? new CsvRows(layout, outer) : new ConsoleRows(layout, outer);
}

/** Turns a block of text into finished rows. It needs nothing of earlier blocks, so any thread can do it. */
export class BlockParser {
  readonly #rows: RowParser;
  readonly #finisher: Finisher;

  constructor(layout: Layout, job: ReadJob) {
    this.#rows = rowParser(layout, job);
    this.#finisher = new Finisher(job);
  }

  parse(table: Table, block: Block): BlockResult {
    table.count = 0;
    if (block.unread && !load(table, block.unread, block.end)) return SHRUNK;
    table.free = block.end;
    table.reserve(PADDING)[block.end] = 0;
    table.free += PADDING;
    const { consumed, lines, problem, note } = this.#rows.parse(table, block);
    const finished = this.#finisher.finish(table);
    return { ...finished, consumed, lines, note, problem: finished.problem ?? problem };
  }
}
