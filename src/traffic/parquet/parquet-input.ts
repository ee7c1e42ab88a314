import { buffer } from 'node:stream/consumers';
import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type ColumnData,
  type FileMetaData,
  parquetMetadataAsync,
  parquetRead,
} from 'hyparquet';
import { KeylaneError, messageOf } from '../../errors.js';
import { Finisher } from '../fields/derive.js';
import type { Chunk, Input, ReadJob } from '../job.js';
import { SAMPLE_ROWS } from '../limits.js';
import { problemError, unreadable } from '../problem.js';
import { Table } from '../table.js';
import type { ByteSource } from '../text/byte-source.js';
import { putTime, putValue } from '../values.js';
import { compressors } from './codecs.js';
import { fieldValue, type ParquetField, parquetFields } from './columns.js';

const ROWS_PER_TABLE = 8192;

const asBytes = (bytes: Uint8Array) => bytes;
/** Text stays bytes, as keys must. Times stay numbers, which costs far less than a Date for each. */
const parsers = {
  stringFromBytes: asBytes,
  jsonFromBytes: asBytes,
  dateFromDays: (days: number) => days * 86_400_000,
  timestampFromMilliseconds: Number,
  timestampFromMicroseconds: (micros: bigint) => Number(micros / 1000n),
  timestampFromNanoseconds: (nanos: bigint) => Number(nanos / 1_000_000n),
};

/** Parquet has its index at the end, so a pipe or a gzipped file has to be held whole. */
async function seekable(path: string, source: ByteSource): Promise<AsyncBuffer> {
  if (source.size !== undefined) return asyncBufferFromFile(path);
  const bytes = await buffer(source.chunks());
  return { byteLength: bytes.length, slice: (start, end) => new Uint8Array(bytes.subarray(start, end)).buffer };
}

function fillColumn(
  table: Table,
  column: number,
  field: ParquetField,
  pieces: readonly ColumnData[],
  firstRow: number,
): void {
  for (const { columnData, rowStart, rowEnd } of pieces) {
    const end = Math.min(rowEnd, firstRow + table.count);
    for (let row = Math.max(rowStart, firstRow); row < end; row++) {
      const value = fieldValue(field, columnData[row - rowStart]);
      if (field.isTime && typeof value === 'number') putTime(table, column, row - firstRow, value);
      else putValue(table, column, row - firstRow, value);
    }
  }
}

class ParquetFile {
  readonly listing: ReturnType<typeof parquetFields>;

  constructor(
    readonly name: string,
    readonly file: AsyncBuffer,
    readonly metadata: FileMetaData,
  ) {
    this.listing = parquetFields(metadata);
  }

  /** Reads a row group at a time, and only the columns that the job needs. */
  async *chunks(job: ReadJob, maxRows: number): AsyncGenerator<Chunk> {
    const { row_groups: groups, num_rows: total } = this.metadata;
    const [table, finisher] = [new Table(job.width), new Finisher(job)];
    const wanted = job.outer.map(([name, column]) => ({
      column,
      field: this.listing.fields.get(name) as ParquetField,
    }));
    const columns = [...new Set(wanted.map(({ field }) => field.path[0]))];
    table.reserveRows(ROWS_PER_TABLE);
    let row = 0;
    for (const { num_rows: rows, total_byte_size: bytes } of groups) {
      const end = Math.min(maxRows, row + Number(rows));
      const pieces = row < end ? await this.#readColumns(columns, row, end) : undefined;
      for (; row < end; row += table.count) {
        table.clear();
        table.count = Math.min(ROWS_PER_TABLE, end - row);
        table.numbersOf('sizes').fill(Math.max(1, Math.round(Number(bytes) / Number(rows))));
        for (const { column, field } of wanted) fillColumn(table, column, field, pieces?.get(field.path[0]) ?? [], row);
        yield { ...finisher.finish(table), table, fraction: (row + table.count) / Number(total) };
      }
    }
  }

  async #readColumns(columns: string[], rowStart: number, rowEnd: number): Promise<Map<string, ColumnData[]>> {
    const { name, file, metadata } = this;
    const pieces = new Map<string, ColumnData[]>(columns.map((column) => [column, []]));
    const onChunk = (piece: ColumnData): void => void pieces.get(piece.columnName)?.push(piece);
    const options = { file, metadata, columns, rowStart, rowEnd, compressors, parsers, utf8: false, onChunk };
    await parquetRead(options).catch((error) => Promise.reject(damaged(name, error)));
    for (const [column, found] of pieces) {
      if ((found.at(-1)?.rowEnd ?? 0) < rowEnd) throw damaged(name, `column ${column} lacks rows`);
    }
    return pieces;
  }
}

function damaged(name: string, error: unknown): KeylaneError {
  if (error instanceof KeylaneError) return error;
  const reason = `it is Parquet that is cut short, damaged or of a kind that is not supported (${messageOf(error)}). Export it again, as Parquet with Snappy or as JSON Lines.`;
  return unreadable(name, reason, error);
}

export async function openParquet(path: string, source: ByteSource): Promise<Input> {
  const { name } = source;
  let parquet: ParquetFile;
  try {
    const file = await seekable(path, source);
    parquet = new ParquetFile(name, file, await parquetMetadataAsync(file));
  } catch (error) {
    throw damaged(name, error);
  } finally {
    source.close();
  }
  return {
    name,
    format: 'Parquet',
    names: parquet.listing.names,
    hasFixedNames: true,
    canReadAgain: true,
    notes: [],
    async sample(job) {
      for await (const { table } of parquet.chunks(job, SAMPLE_ROWS)) return table;
      return new Table(job.width);
    },
    async *read(job) {
      let rows = 0;
      for await (const chunk of parquet.chunks(job, Number.POSITIVE_INFINITY)) {
        if (chunk.problem) throw problemError(name, chunk.problem, 0, rows);
        rows += chunk.table.count;
        yield chunk;
      }
    },
    close: async () => {},
  };
}
