import type { Chunk, ReadJob } from '../job.js';
import { MAX_RECORD_BYTES } from '../limits.js';
import { type Problem, problemError } from '../problem.js';
import { Table } from '../table.js';
import { BlockParser } from './block-parser.js';
import type { ByteSource } from './byte-source.js';
import { afterLastLine } from './characters.js';
import type { Layout } from './layout.js';
import { ParserPool, type Task, THREADS_FROM_BYTES } from './parser-pool.js';

/** Smaller blocks cost more in messages, and larger ones leave a core's cache before they are parsed. */
const BLOCK_BYTES = 2 ** 20;
/** Compiling code for an input's shape takes about as long as it saves on this much. */
const LARGE_FROM_BYTES = 128 * 2 ** 20;
/** Past this share of blocks cut within a record, parsing ahead wastes more than it gains. */
const MAX_MISCUT_SHARE = 0.1;

const ALL_ROWS = 2 ** 30;

/** A CR LF cut in two would count as two lines. */
const withoutFinalCr = (bytes: Buffer, length: number): number => (bytes[length - 1] === 0x0d ? length - 1 : length);

export const TOO_LONG: Problem = {
  code: 'INPUT_TOO_LONG',
  line: 0,
  reason: `the record is longer than ${MAX_RECORD_BYTES / 2 ** 20} MiB, which is the limit. Look for a quote or bracket that is never closed, or for missing line ends.`,
};

/**
 * Cuts text into blocks at line ends and has them parsed, several at once where the input is large.
 * That a line end is a record's end is a guess. When it proves wrong, the blocks after it are put back and cut again.
 */
export class BlockReader {
  readonly #parser: BlockParser;
  readonly #queue: Task[] = [];
  readonly #spareTables: Table[] = [];
  #pool: ParserPool | undefined;
  #blockBytes: number;
  #isAtEnd = false;
  #blocks = 0;
  #miscuts = 0;

  constructor(
    readonly source: ByteSource,
    readonly layout: Layout,
    readonly job: ReadJob,
    blockBytes = BLOCK_BYTES,
    /** Threads that were started ahead. The caller closes them. */
    readonly startedPool?: ParserPool,
  ) {
    this.#parser = new BlockParser(layout, job);
    this.#blockBytes = blockBytes;
  }

  async *chunks(linesBefore: number): AsyncGenerator<Chunk> {
    const { source } = this;
    let [lines, rows] = [linesBefore, 0];
    try {
      for (let task = await this.#nextTask(); task; task = await this.#nextTask()) {
        const { table, block } = task;
        const result = task.result ?? (await (this.#pool as ParserPool).resultOf(task));
        const isStuck = result.consumed === 0 && !block.isLast;
        const problem = result.problem ?? (isStuck && this.#blockBytes > MAX_RECORD_BYTES ? TOO_LONG : undefined);
        // The rows before a fault come first, since a reader with a limit may need no more.
        if (problem?.row === undefined) yield { ...result, table, fraction: source.fraction };
        if (problem) throw problemError(source.name, problem, lines, rows);
        lines += result.lines;
        rows += table.count;
        if (result.consumed < block.end) this.#putBack(task, result.consumed);
        if (isStuck) this.#blockBytes = Math.min(4 * this.#blockBytes, MAX_RECORD_BYTES + 2);
        this.#spareTables.push(table);
      }
    } finally {
      this.#pool?.close();
    }
  }

  /** Keeps the threads supplied, and parses here rather than wait for them. */
  async #nextTask(): Promise<Task | undefined> {
    const queue = this.#queue;
    const looksAhead = this.#miscuts <= MAX_MISCUT_SHARE * this.#blocks && this.#blockBytes <= 4 * BLOCK_BYTES;
    const pool = looksAhead ? this.#poolIfWorthIt() : undefined;
    for (;;) {
      pool?.collect();
      const isFull = queue.length >= (pool?.depth ?? 1);
      if (this.#isAtEnd || isFull || (queue[0]?.result && !pool?.hasRoom)) return queue.shift();
      const task = await this.#cut();
      if (!pool?.offer(task)) task.result = this.#parser.parse(task.table, task.block);
      queue.push(task);
    }
  }

  get #expectedBytes(): number {
    const { size, position, fraction } = this.source;
    return size ?? position / (fraction || 1);
  }

  #poolIfWorthIt(): ParserPool | undefined {
    const { layout } = this;
    const cutsAtRecords = layout.kind === 'csv' || (layout.kind === 'json' && layout.hasRecordPerLine);
    if (cutsAtRecords && this.#expectedBytes >= THREADS_FROM_BYTES) {
      // Unpacking takes a core beside this one.
      this.#pool ??= (this.startedPool ?? new ParserPool(this.source.packed ? 2 : 1)).begin(layout, this.job);
    }
    return this.#pool;
  }

  async #cut(): Promise<Task> {
    const table = this.#spareTables.pop() ?? new Table(this.job.width, this.#queue.at(-1)?.table.capacity);
    table.clear();
    const bytes = table.reserve(this.#blockBytes);
    this.#blocks++;
    const common = { maxRows: ALL_ROWS, isOfLargeInput: this.#expectedBytes >= LARGE_FROM_BYTES };
    const unread = this.source.passLines(this.#blockBytes);
    if (unread) return { table, block: { end: unread.length, isLast: false, unread, ...common } };
    const length = await this.source.read(bytes, this.#blockBytes);
    this.#isAtEnd = length < this.#blockBytes || (await this.source.peek(1)).length === 0;
    const end = this.#isAtEnd ? length : afterLastLine(bytes, length) || withoutFinalCr(bytes, length);
    this.source.unread(Buffer.from(bytes.subarray(end, length)));
    return { table, block: { end, isLast: this.#isAtEnd, unread, ...common } };
  }

  /** A thread may still be at work on a later block, so those tables are not used again. */
  #putBack(task: Task, consumed: number): void {
    for (const { table, block } of this.#queue.splice(0).reverse()) {
      this.source.unread(Buffer.from(table.bytes.subarray(0, block.end)));
    }
    this.source.unread(Buffer.from(task.table.bytes.subarray(consumed, task.block.end)));
    this.#isAtEnd = false;
    this.#miscuts++;
  }
}
