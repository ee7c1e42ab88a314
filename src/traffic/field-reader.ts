import { type Dump, recogniseDump } from './dumps/envelope.js';
import { parseHeaders } from './dumps/headers.js';
import { Catalogue, type InnerNames } from './fields/catalogue.js';
import { Finisher } from './fields/derive.js';
import { describeField } from './fields/describe.js';
import { ColumnPlan } from './fields/plan.js';
import type { Chunk, Input, ReadJob } from './job.js';
import { addNamesIn } from './json/names.js';
import { MAX_SAMPLED_FIELDS } from './limits.js';
import { problemError } from './problem.js';
import type { Table } from './table.js';
import type { FieldSample } from './types.js';

/** Writes the Avro or Protobuf of one column into another as JSON. Other cells are carried over as they are. */
export interface Decoder {
  decode(table: Table, of: 'key' | 'value', from: number, to: number): Promise<void>;
}

/** Reads fields from one input, through its envelope and its schemas if it has them. */
export class FieldReader {
  readonly #decoder: Decoder | undefined;

  private constructor(
    readonly catalogue: Catalogue,
    decoder: Decoder | undefined,
  ) {
    this.#decoder = decoder;
  }

  static async open(input: Input, decoder?: Decoder): Promise<FieldReader> {
    const dump = recogniseDump(input);
    const inner = dump && (await new FieldReader(new Catalogue(input, dump), decoder).#innerNames(dump));
    return new FieldReader(new Catalogue(input, dump, inner), dump && decoder);
  }

  get input(): Input {
    return this.catalogue.input;
  }

  async describe(): Promise<{ sampledRecords: number; fields: FieldSample[] }> {
    const plan = new ColumnPlan(this.catalogue);
    const names = this.catalogue.listed.slice(0, MAX_SAMPLED_FIELDS);
    const columns = names.map((name) => plan.field(name));
    const table = await this.sample(this.jobFor(plan));
    return { sampledRecords: table.count, fields: names.map((name, at) => describeField(name, table, columns[at])) };
  }

  jobFor(plan: ColumnPlan): ReadJob {
    return plan.job(this.#decoder !== undefined);
  }

  async sample(job: ReadJob): Promise<Table> {
    if (!this.#decodes(job)) return this.input.sample(job);
    const table = await this.input.sample(outerOnly(job));
    await this.#decode(table, job);
    new Finisher(job).finish(table);
    return table;
  }

  read(job: ReadJob): AsyncIterable<Chunk> {
    return this.#decodes(job) ? this.#readDecoded(job) : this.input.read(job);
  }

  /** Decoding may wait for a registry, so it cannot be a step of parsing a block. */
  async *#readDecoded(job: ReadJob): AsyncGenerator<Chunk> {
    const finisher = new Finisher(job);
    let rows = 0;
    for await (const chunk of this.input.read(outerOnly(job))) {
      await this.#decode(chunk.table, job);
      const finished = finisher.finish(chunk.table);
      if (finished.problem) throw problemError(this.input.name, finished.problem, 0, rows);
      rows += chunk.table.count;
      yield { ...chunk, ...finished };
    }
  }

  #decodes({ message }: ReadJob): boolean {
    return this.#decoder !== undefined && message !== undefined && message.documents.length > 0;
  }

  async #decode(table: Table, { message }: ReadJob): Promise<void> {
    for (const { of, column } of message?.documents ?? []) {
      await this.#decoder?.decode(table, of, message?.columns[of] as number, column);
    }
  }

  async #innerNames({ envelope }: Dump): Promise<InnerNames> {
    const plan = new ColumnPlan(this.catalogue);
    // Asking for any field of a document brings its JSON into a column.
    for (const of of ['key', 'value'] as const) if (envelope[of]) plan.column(of, '');
    const headers = envelope.headers === undefined ? undefined : plan.column('outer', envelope.headers);
    const job = this.jobFor(plan);
    const table = await this.sample(job);
    const names: InnerNames = { key: new Map(), value: new Map(), header: new Map() };
    for (let row = 0; row < table.count; row++) {
      for (const { of, column } of job.message?.documents ?? []) {
        const text = table.text(column, row);
        if (text?.trimStart().startsWith('{')) addNamesIn(names[of], text);
      }
      if (headers === undefined) continue;
      for (const name of parseHeaders(table.text(headers, row, 'latin1')).keys()) names.header.set(name, true);
    }
    return names;
  }
}

const outerOnly = ({ width, outer }: ReadJob): ReadJob => ({ width, outer, derived: [] });
