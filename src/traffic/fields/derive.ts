import { PART_SEPARATOR, writeKeyPart } from '../../partitioning/composite-key.js';
import { MessageReader } from '../dumps/messages.js';
import type { Finished, ReadJob, TimeJob } from '../job.js';
import { digestRows } from '../key-digest.js';
import type { Problem } from '../problem.js';
import { NULL_CELL } from '../record-batch.js';
import { type Table, viewOf } from '../table.js';
import { putTime } from '../values.js';
import { TimeReader } from './times.js';

/** What exports write for a missing time. */
const NO_TIME = /^\s*(?:|-1|-|null|none|na|n\/a|nan|nat|\\n)\s*$/i;

function joinParts(table: Table, column: number, partColumns: readonly number[]): void {
  const parts = partColumns.map((part) => table.column(part));
  for (let row = 0; row < table.count; row++) {
    const start = table.free;
    let next = start;
    for (let i = 0; i < parts.length && next >= 0; i++) {
      const from = parts[i].starts[row];
      const to = parts[i].ends[row];
      if (from < 0) next = NULL_CELL;
      else {
        const bytes = table.reserve(2 * (to - from) + 1);
        if (i > 0) bytes[next++] = PART_SEPARATOR;
        next = writeKeyPart(bytes, next, bytes, from, to);
        table.free = next;
      }
    }
    table.set(column, row, next < 0 ? NULL_CELL : start, next);
  }
}

/** Gives the rows whose cell is not a time. */
function readTimes(table: Table, { column, dateOrder, isEpochMs }: TimeJob, timesMs: Float64Array): number[] {
  const { bytes, count } = table;
  const { starts, ends } = table.column(column);
  const view = viewOf(bytes);
  const reader = new TimeReader(dateOrder, isEpochMs);
  const unread: number[] = [];
  for (let row = 0; row < count; row++) {
    const start = starts[row];
    const ms = start < 0 ? Number.NaN : reader.read(bytes, view, start, ends[row]);
    timesMs[row] = ms;
    if (Number.isNaN(ms) && start >= 0 && !NO_TIME.test(bytes.toString('latin1', start, ends[row]))) unread.push(row);
  }
  return unread;
}

function roundTimes(table: Table, column: number, timesMs: Float64Array, unitMs: number): void {
  const { starts, ends } = table.column(column);
  let previous = Number.NaN;
  for (let row = 0; row < table.count; row++) {
    const units = Math.floor(timesMs[row] / unitMs);
    if (units === previous) table.set(column, row, starts[row - 1], ends[row - 1]);
    else putTime(table, column, row, units * unitMs);
    previous = units;
  }
}

function notATime(table: Table, { name, column, dateOrder }: TimeJob, row: number): Problem {
  const shown = JSON.stringify(table.text(column, row)?.slice(0, 40));
  const order = dateOrder ? ` with the ${dateOrder === 'dmy' ? 'day' : 'month'} first` : '';
  const reason = `${name} is ${shown}, which is not a time${order}. Write it like 2024-01-31T09:30:00Z, or name another field.`;
  return { code: 'INVALID_TIME', row, reason };
}

/** Fills the columns that are made from others, once a table has the input's own. */
export class Finisher {
  readonly #messages: MessageReader | undefined;

  constructor(readonly job: ReadJob) {
    this.#messages = job.message && new MessageReader(job.message);
  }

  finish(table: Table): Finished {
    const { derived, time } = this.job;
    let problem = this.#messages?.readEnvelopes(table);
    const unreadValues = this.#messages?.readDocuments(table) ?? 0;
    const timesMs = table.numbersOf('timesMs');
    const read = (job: TimeJob): number => {
      const unread = readTimes(table, job, timesMs);
      if (job.isStrict && unread.length > 0) problem ??= notATime(table, job, unread[0]);
      return unread.length;
    };
    for (const job of derived) {
      if ('parts' in job) joinParts(table, job.column, job.parts);
      else if ('digestOf' in job)
        digestRows(viewOf(table.bytes), table.column(job.digestOf), table.count, table.digests(job.column));
      else {
        read(job.time);
        roundTimes(table, job.column, timesMs, job.unitMs);
      }
    }
    const unreadTimes = time ? read(time) : 0;
    return { problem, unreadValues, unreadTimes };
  }
}
