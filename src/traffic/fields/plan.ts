import { KeylaneError } from '../../errors.js';
import type { DerivedJob, DocumentJob, Envelope, MessageJob, ReadJob, TimeJob } from '../job.js';
import { DIGEST_COLUMNS } from '../table.js';
import type { DateOrder } from '../types.js';
import type { Catalogue, Origin } from './catalogue.js';
import { TIME_UNITS_MS } from './times.js';

const CALL = /^(\w+)\s*\((.*)\)$/s;

interface Part {
  readonly field: string;
  readonly unitMs?: number;
}

function invalid(expression: string, advice: string): KeylaneError {
  return new KeylaneError(`"${expression}" is not a field expression. ${advice}`, { code: 'INVALID_FIELD' });
}

/** Splits `a+hour(b)` into its parts. A field whose own name looks like that is taken by its name. */
export function partsOf(expression: string, catalogue: Catalogue): Part[] {
  if (catalogue.has(expression)) return [{ field: expression }];
  return expression.split('+').map((text) => {
    const field = text.trim();
    if (field === '') throw invalid(expression, 'Name a field, or join several as in tenant+order.');
    const call = catalogue.has(field) ? null : CALL.exec(field);
    if (!call) return { field };
    const unit = call[1].toLowerCase();
    if (Object.hasOwn(TIME_UNITS_MS, unit)) return { field: call[2].trim(), unitMs: TIME_UNITS_MS[unit] };
    throw invalid(expression, 'A time can be rounded by second(), minute(), hour() or day().');
  });
}

/** Gives each field that is needed a column, and works out the job that fills them. */
export class ColumnPlan {
  readonly #wanted: Record<Origin['from'], Map<string, number>> = {
    outer: new Map(),
    key: new Map(),
    value: new Map(),
    header: new Map(),
  };
  readonly #derived: DerivedJob[] = [];
  #width = 0;
  #time: TimeJob | undefined;
  /** Columns of fields that the first records lack, by name. */
  readonly unseen = new Map<string, number>();

  constructor(
    readonly catalogue: Catalogue,
    readonly dateOrders: ReadonlyMap<string, DateOrder | undefined> = new Map(),
  ) {}

  field(name: string): number {
    const { from, path, isSeen } = this.catalogue.find(name);
    const column = this.column(from, path);
    if (!isSeen) this.unseen.set(name, column);
    return column;
  }

  expression(expression: string): number {
    const parts = partsOf(expression, this.catalogue).map(({ field, unitMs }) => {
      if (unitMs === undefined) return this.field(field);
      const time = this.#timeJob(field, true);
      this.#derived.push({ column: this.#width, time, unitMs });
      return this.#width++;
    });
    if (parts.length === 1) return parts[0];
    this.#derived.push({ column: this.#width, parts });
    return this.#width++;
  }

  digestsOf(source: number): number {
    const known = this.#derived.find((job) => 'digestOf' in job && job.digestOf === source);
    if (known) return known.column;
    const column = this.#width;
    this.#derived.push({ column, digestOf: source });
    this.#width += DIGEST_COLUMNS;
    return column;
  }

  readTimes(field: string, isStrict: boolean): void {
    this.#time = this.#timeJob(field, isStrict);
  }

  column(from: Origin['from'], path: string): number {
    const columns = this.#wanted[from];
    if (!columns.has(path)) columns.set(path, this.#width++);
    return columns.get(path) as number;
  }

  /** With `decodes`, each document has a column of its own for its JSON form. */
  job(decodes: boolean): ReadJob {
    const message = this.#messageJob(decodes);
    return { message, width: this.#width, outer: [...this.#wanted.outer], derived: this.#derived, time: this.#time };
  }

  #timeJob(name: string, isStrict: boolean): TimeJob {
    const isEpochMs = name === '@timestamp' && this.catalogue.dump?.hasEpochMs === true;
    return { name, column: this.field(name), dateOrder: this.dateOrders.get(name), isEpochMs, isStrict };
  }

  #messageJob(decodes: boolean): MessageJob | undefined {
    const { dump } = this.catalogue;
    if (!dump) return undefined;
    const headers = [...this.#wanted.header];
    const { value, valueSize } = dump.envelope;
    const isNeeded: Partial<Record<string, boolean>> = {
      timestamp: false,
      headers: headers.length > 0,
      value: valueSize === undefined || this.#wanted.value.size > 0 || this.#wanted.outer.has(value as string),
    };
    const parts = Object.entries(dump.envelope).filter(([part]) => isNeeded[part] ?? true);
    const columns: Envelope<number> = Object.fromEntries(
      parts.map(([part, path]) => [part, this.column('outer', path)]),
    );
    const documents = (['key', 'value'] as const).flatMap((of): DocumentJob[] => {
      const [fields, source] = [[...this.#wanted[of]], columns[of]];
      if (fields.length === 0) return [];
      if (source === undefined) throw this.catalogue.unknown(`@${of}`);
      return [{ of, fields, column: decodes ? this.#width++ : source }];
    });
    return { columns, documents, headers, lostCommas: dump.lostCommas };
  }
}
