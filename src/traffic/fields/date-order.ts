import { KeylaneError } from '../../errors.js';
import type { FieldReader } from '../field-reader.js';
import type { Table } from '../table.js';
import type { DateOrder } from '../types.js';
import { ColumnPlan } from './plan.js';
import { dateOrderOf } from './times.js';

interface Clue {
  readonly order?: DateOrder;
  /** A date that could be read either way. */
  readonly doubtful?: string;
}

function clueIn(table: Table, column: number): Clue {
  let doubtful: string | undefined;
  for (let row = 0; row < table.count; row++) {
    const text = table.text(column, row, 'latin1') ?? '';
    const order = dateOrderOf(text);
    if (order === 'either') doubtful ??= text;
    else if (order) return { order };
  }
  return { doubtful };
}

/**
 * Whether a field's dates put the day or the month first, or undefined where that is no question.
 * It reads on until a date tells, and throws AMBIGUOUS_DATE if none does.
 */
export async function findDateOrder(reader: FieldReader, field: string): Promise<DateOrder | undefined> {
  const plan = new ColumnPlan(reader.catalogue);
  const column = plan.field(field);
  const job = reader.jobFor(plan);
  const { order, doubtful } = clueIn(await reader.sample(job), column);
  if (doubtful === undefined) return order;
  for await (const { table } of reader.input.canReadAgain ? reader.read(job) : []) {
    const later = clueIn(table, column);
    if (later.order) return later.order;
  }
  const message = `In ${reader.input.name}, the dates of ${field}, such as ${doubtful.slice(0, 40)}, could have the day or the month first. Give --date-order dmy or --date-order mdy.`;
  throw new KeylaneError(message, { code: 'AMBIGUOUS_DATE' });
}
