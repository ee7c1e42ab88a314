import { recogniseCsv } from '../csv/recognise.js';
import { recogniseConsole } from '../dumps/recognise-console.js';
import type { Input, ReadJob } from '../job.js';
import { recogniseJson } from '../json/recognise.js';
import { MAX_COLUMNS, MAX_RECORD_BYTES, SAMPLE_ROWS } from '../limits.js';
import { problemError, unreadable } from '../problem.js';
import { Table } from '../table.js';
import type { TextFormat } from '../types.js';
import { BlockParser, type BlockResult } from './block-parser.js';
import { BlockReader, TOO_LONG } from './block-reader.js';
import { type ByteSource, openBytes } from './byte-source.js';
import { countLines } from './characters.js';
import type { Recognised } from './layout.js';
import { ParserPool, THREADS_FROM_BYTES } from './parser-pool.js';

const HEAD_BYTES = 2 ** 19;
const BYTE_ORDER_MARK = Buffer.from([0xef, 0xbb, 0xbf]);

interface Head extends Recognised {
  /** From the first record on. */
  readonly bytes: Buffer;
  readonly isWhole: boolean;
  readonly skippedLines: number;
}

function recognise(head: Buffer, format: TextFormat | undefined): Recognised {
  if (format === 'csv') return recogniseCsv(head);
  return recogniseConsole(head, format === 'console') ?? recogniseJson(head) ?? recogniseCsv(head);
}

function parseHead(
  { layout, bytes, isWhole }: Head,
  job: ReadJob,
  maxRows = SAMPLE_ROWS,
): BlockResult & { table: Table } {
  const table = new Table(job.width);
  table.reserve(bytes.length).set(bytes);
  const block = { end: bytes.length, isLast: isWhole, maxRows };
  return { table, ...new BlockParser(layout, job).parse(table, block) };
}

/** Looks at more and more of the file until it holds a whole record. */
async function readHead(source: ByteSource, format: TextFormat | undefined): Promise<Head> {
  const marked = BYTE_ORDER_MARK.equals(await source.peek(BYTE_ORDER_MARK.length)) ? BYTE_ORDER_MARK.length : 0;
  for (let length = HEAD_BYTES; ; length = Math.min(8 * length, MAX_RECORD_BYTES + HEAD_BYTES)) {
    const text = (await source.peek(marked + length)).subarray(marked);
    const found = recognise(text, format);
    if (found.layout.kind === 'csv' && found.layout.header.includes('\0')) {
      throw unreadable(
        source.name,
        'it is not UTF-8 text, Parquet or gzip. If it is UTF-16, which the > of Windows PowerShell writes, convert it with iconv -f UTF-16 -t UTF-8. If it is an archive or a workbook, unpack it or save it as UTF-8 CSV.',
      );
    }
    if (found.layout.kind === 'csv' && found.names.size > MAX_COLUMNS) {
      throw unreadable(
        source.name,
        `it has more than ${MAX_COLUMNS} columns, which is the limit. Check that its lines have ends.`,
      );
    }
    const head: Head = {
      ...found,
      bytes: text.subarray(found.skippedBytes),
      isWhole: text.length < length,
      skippedBytes: marked + found.skippedBytes,
      skippedLines: countLines(text, 0, found.skippedBytes),
    };
    const { table, problem, lines } = parseHead(head, { width: 0, outer: [], derived: [] }, 1);
    if (table.count > 0) return head;
    if (problem) throw problemError(source.name, problem, head.skippedLines, 0);
    if (head.isWhole) return head;
    if (length > MAX_RECORD_BYTES) {
      const reason = [TOO_LONG.reason, ...(found.layout.kind === 'json' ? (found.notes ?? []) : [])].join(' ');
      throw problemError(source.name, { ...TOO_LONG, reason }, head.skippedLines + lines, 0);
    }
  }
}

/** CSV, JSON, or the output of the console consumer. */
export async function openText(path: string, opened: ByteSource, format?: TextFormat): Promise<Input> {
  // Threads start on the other cores while this one looks at the first records.
  let startedPool = (opened.size ?? 0) >= THREADS_FROM_BYTES ? new ParserPool() : undefined;
  const head = await readHead(opened, format).catch((error) => {
    startedPool?.close();
    throw error;
  });
  const { layout, names } = head;
  const { name, canReadAgain } = opened;
  if (canReadAgain) opened.close();
  let isUsedUp = false;
  return {
    name,
    names,
    canReadAgain,
    format: head.format,
    notes: head.notes ?? [],
    hasFixedNames: layout.kind !== 'json',
    envelope: layout.kind === 'console' ? Object.fromEntries([...names.keys()].map((part) => [part, part])) : undefined,
    sample: async (job) => parseHead(head, job).table,
    async *read(job) {
      if (isUsedUp) throw unreadable(name, 'it can be read only once. Save it to a file first.');
      isUsedUp = !canReadAgain;
      const source = canReadAgain ? await openBytes(path) : opened;
      const pool = startedPool;
      startedPool = undefined;
      try {
        await source.take(head.skippedBytes);
        yield* new BlockReader(source, layout, job, undefined, pool).chunks(head.skippedLines);
      } finally {
        pool?.close();
        source.close();
      }
    },
    async close() {
      startedPool?.close();
      startedPool = undefined;
      opened.close();
    },
  };
}
