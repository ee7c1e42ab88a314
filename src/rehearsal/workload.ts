import { KeylaneError } from '../errors.js';
import { readRecords } from '../traffic/records.js';
import type { Progress, Traffic } from '../traffic/types.js';
import type { RehearsalSettings } from './types.js';

/** A rehearsal holds its records in memory. */
export const MAX_RECORDS = 2_000_000;

/** One field of every record. Equal values share a buffer. */
class KeyColumn {
  readonly values: (Buffer | null)[] = [];
  readonly distinct = new Map<string, { readonly bytes: Buffer; records: number }>();
  missing = 0;

  add(bytes: Buffer | null): void {
    if (bytes === null) {
      this.missing++;
      this.values.push(null);
      return;
    }
    const name = bytes.toString('latin1');
    const entry = this.distinct.get(name) ?? { bytes, records: 0 };
    if (entry.records++ === 0) this.distinct.set(name, entry);
    this.values.push(entry.bytes);
  }

  top(): { readonly bytes: Buffer; readonly records: number } | undefined {
    let top: ReturnType<KeyColumn['top']>;
    for (const entry of this.distinct.values()) if (entry.records > (top?.records ?? 0)) top = entry;
    return top;
  }
}

/** The shape of the traffic. The records' own values are never kept or sent. */
export interface Workload {
  readonly name: string;
  readonly notes: readonly string[];
  readonly sizes: readonly number[];
  readonly keys: KeyColumn;
  readonly orderValues: KeyColumn | undefined;
  /** The keys under the plan, which may name other fields. */
  readonly planKeys: KeyColumn;
}

export async function readWorkload(
  traffic: Traffic,
  { key, orderBy, plan }: RehearsalSettings,
  limit: number | undefined,
  onProgress?: (progress: Progress) => void,
): Promise<Workload> {
  const planKey = plan?.key?.join('+') ?? key;
  const fields = [...new Set([key, planKey, orderBy ?? key])];
  const columns = fields.map(() => new KeyColumn());
  const columnOf = (field: string): KeyColumn => columns[fields.indexOf(field)];
  const sizes: number[] = [];
  for await (const records of readRecords(traffic, { fields, time: false, limit, onProgress })) {
    for (const record of records) {
      sizes.push(record.sizeBytes);
      for (const [index, column] of columns.entries()) column.add(record.fields[index]);
    }
    if (sizes.length > MAX_RECORDS) {
      const message = `${traffic.name} has more than ${MAX_RECORDS} records, the most that a rehearsal takes. Add --limit.`;
      throw new KeylaneError(message, { code: 'TOO_MANY_RECORDS' });
    }
  }
  if (sizes.length === 0) throw new KeylaneError(`${traffic.name} has no records to rehearse.`, { code: 'NO_RECORDS' });
  return {
    name: traffic.name,
    notes: traffic.notes,
    sizes,
    keys: columnOf(key),
    orderValues: orderBy === undefined ? undefined : columnOf(orderBy),
    planKeys: columnOf(planKey),
  };
}
