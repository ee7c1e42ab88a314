import { hasCode, KeylaneError, messageOf } from '../errors.js';
import type { FieldReader } from './field-reader.js';
import { findDateOrder } from './fields/date-order.js';
import { ColumnPlan, partsOf } from './fields/plan.js';
import type { ReadJob } from './job.js';
import type { RecordBatch } from './record-batch.js';
import type { Table } from './table.js';
import type { DateOrder, FieldSample, ReadRequest, Traffic } from './types.js';

/** A field that is still absent after so many records, and is nearly the name of another, is taken for a typo. */
const TYPO_AFTER_RECORDS = 1_000_000;

/** One input of several. Each is opened when its turn comes. */
export interface Part {
  /** Its share of the whole, for progress. */
  readonly share: number | undefined;
  open(): Promise<FieldReader>;
}

export interface Opening {
  readonly name: string;
  /** The first input that has records. */
  readonly first: FieldReader;
  readonly sampledRecords: number;
  readonly fields: readonly FieldSample[];
  readonly parts: readonly Part[];
  readonly dateOrder?: DateOrder;
}

/** Where a requested field is in a table. */
interface Placed {
  readonly cells: number;
  readonly digests?: number;
}

function batchOf(table: Table, count: number, columns: readonly Placed[], { message, time }: ReadJob): RecordBatch {
  const { partition, offset, topic } = message?.columns ?? {};
  return {
    count,
    bytes: table.bytes,
    columns: columns.map(({ cells, digests }) => ({
      ...table.column(cells),
      digests: digests === undefined ? undefined : table.digests(digests),
    })),
    sizes: table.numbersOf('sizes'),
    timesMs: time && table.numbersOf('timesMs'),
    partitions: partition === undefined ? undefined : table.numbersOf('partitions'),
    offsets: offset === undefined ? undefined : table.numbersOf('offsets'),
    topics: topic === undefined ? undefined : table.column(topic),
  };
}

const hasValues = (table: Table, column: number): boolean =>
  table
    .column(column)
    .starts.subarray(0, table.count)
    .some((start) => start >= 0);

export class OpenedTraffic implements Traffic {
  readonly name: string;
  readonly format: string;
  readonly hasOwnKeys: boolean;
  readonly hasPartitions: boolean;
  readonly partitions: number | undefined;
  readonly timeField: string | undefined;
  readonly sampledRecords: number;
  readonly fields: readonly FieldSample[];
  readonly notes: string[];
  readonly #opening: Opening;
  readonly #dateOrders = new Map<string, DateOrder | undefined>();

  constructor(opening: Opening) {
    const { dump, input } = opening.first.catalogue;
    this.#opening = opening;
    this.name = opening.name;
    this.format = dump?.format ?? input.format;
    this.hasOwnKeys = dump?.envelope.key !== undefined;
    this.hasPartitions = dump?.envelope.partition !== undefined;
    this.partitions = input.partitions;
    this.sampledRecords = opening.sampledRecords;
    this.fields = opening.fields;
    this.timeField = this.fields.find(({ kind, present }) => kind === 'time' && present > 0)?.name;
    this.notes = [...input.notes];
  }

  async *batches(request: ReadRequest): AsyncGenerator<RecordBatch> {
    const { limit = Number.POSITIVE_INFINITY, onProgress } = request;
    const { first, parts } = this.#opening;
    let [records, unreadValues, unreadTimes] = [0, 0, 0];
    let done: number | undefined = 0;
    /** Fields that no record has had yet. */
    let absent: string[] | undefined;
    for (const { share, open } of parts) {
      const reader = await open();
      if (reader.input.names.size === 0) continue;
      this.#checkAlike(reader);
      const plan = await this.#plan(reader, request);
      const columns = request.fields.map((expression): Placed => {
        const cells = plan.expression(expression);
        return { cells, digests: request.digests ? plan.digestsOf(cells) : undefined };
      });
      const job = reader.jobFor(plan);
      absent = (absent ?? [...plan.unseen.keys()]).filter((name) => plan.unseen.has(name));
      for await (const chunk of reader.read(job)) {
        const { table, fraction } = chunk;
        const count = Math.min(table.count, limit - records);
        records += count;
        unreadValues += chunk.unreadValues;
        unreadTimes += chunk.unreadTimes;
        if (chunk.note) this.#note(chunk.note);
        absent = absent.filter((name) => !hasValues(table, plan.unseen.get(name) as number));
        const typo = records >= TYPO_AFTER_RECORDS && absent.find((name) => first.catalogue.suggestionFor(name));
        if (typo) throw first.catalogue.unknown(typo, ' in its first million records');
        const isKnown = done !== undefined && share !== undefined && fraction !== undefined;
        onProgress?.({ records, fraction: isKnown ? (done ?? 0) + share * fraction : undefined });
        if (count > 0) yield batchOf(table, count, columns, job);
        if (records >= limit) break;
      }
      if (records >= limit) break;
      done = done === undefined || share === undefined ? undefined : done + share;
    }
    // A header may well be absent from every record, and callers ask for theirs in any case.
    const unknown = absent?.find((name) => !name.startsWith('@header.') || first.catalogue.suggestionFor(name));
    if (unknown && records > 0) throw first.catalogue.unknown(unknown);
    if (unreadValues > 0) this.#note(`Values that are not JSON objects, and so have no fields: ${unreadValues}.`);
    if (unreadTimes > 0) this.#note(`Records whose ${this.timeField} could not be read as a time: ${unreadTimes}.`);
  }

  close(): Promise<void> {
    return this.#opening.first.input.close();
  }

  #checkAlike({ catalogue: { dump, input } }: FieldReader): void {
    const first = this.#opening.first.catalogue;
    if ((dump === undefined) === (first.dump === undefined)) return;
    const [isDump, isNot] = dump ? [input, first.input] : [first.input, input];
    const message = `${isDump.name} is a dump of a topic and ${isNot.name} is not, so they cannot be read as one. Give one kind at a time.`;
    throw new KeylaneError(message, { code: 'MIXED_INPUTS' });
  }

  async #plan(reader: FieldReader, { fields, time }: ReadRequest): Promise<ColumnPlan> {
    const plan = new ColumnPlan(reader.catalogue, this.#dateOrders);
    for (const { field, unitMs } of fields.flatMap((expression) => partsOf(expression, reader.catalogue))) {
      if (unitMs !== undefined) await this.#settleDateOrder(reader, field);
      else if (this.fields.some(({ name, hasPassedAsFloat }) => name === field && hasPassedAsFloat)) {
        this.#note(
          `${field} has whole numbers written as floats, as pandas and spreadsheets leave them. Keys are taken as written, and 17.0 lands elsewhere than 17: export it as text.`,
        );
      }
    }
    const timeField = time ?? this.timeField;
    if (!timeField) return plan;
    try {
      await this.#settleDateOrder(reader, timeField);
      plan.readTimes(timeField, time !== undefined);
    } catch (error) {
      // Nobody asked for these times, so the rest of the answer need not wait for them.
      if (time !== undefined || !hasCode(error, 'AMBIGUOUS_DATE', 'UNKNOWN_FIELD')) throw error;
      this.#note(`Times were left out. ${messageOf(error)}`);
    }
    return plan;
  }

  async #settleDateOrder(reader: FieldReader, field: string): Promise<void> {
    const known = this.#opening.dateOrder ?? this.#dateOrders.get(field);
    this.#dateOrders.set(field, known ?? (await findDateOrder(reader, field)));
  }

  #note(sentence: string): void {
    if (!this.notes.includes(sentence)) this.notes.push(sentence);
  }
}
