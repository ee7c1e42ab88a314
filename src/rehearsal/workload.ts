import { KeylaneError } from '../errors.js';
import { readRecords } from '../traffic/records.js';
import type { Progress, Traffic } from '../traffic/types.js';
import type { RehearsalSettings } from './types.js';

/** A rehearsal holds its records in memory. */
const MAX_RECORDS = 2_000_000;

interface CountedKey {
  readonly bytes: Buffer;
  records: number;
}

/** One field of every record. Equal values share a buffer. */
interface KeyColumn {
  readonly values: readonly (Buffer | null)[];
  readonly distinct: number;
  readonly missing: number;
  readonly top: CountedKey | undefined;
}

class KeyCollector {
  readonly #values: (Buffer | null)[] = [];
  readonly #keys = new Map<string, CountedKey>();
  #missing = 0;

  add(bytes: Buffer | null): void {
    if (bytes === null) {
      this.#missing++;
      this.#values.push(null);
      return;
    }
    const name = bytes.toString('latin1');
    const key = this.#keys.get(name) ?? { bytes, records: 0 };
    if (key.records++ === 0) this.#keys.set(name, key);
    this.#values.push(key.bytes);
  }

  column(): KeyColumn {
    let top: CountedKey | undefined;
    for (const key of this.#keys.values()) if (key.records > (top?.records ?? 0)) top = key;
    return { values: this.#values, distinct: this.#keys.size, missing: this.#missing, top };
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
  const collectors = fields.map(() => new KeyCollector());
  const columnOf = (field: string): KeyColumn => collectors[fields.indexOf(field)].column();
  const sizes: number[] = [];
  for await (const records of readRecords(traffic, { fields, time: false, limit, onProgress })) {
    for (const record of records) {
      sizes.push(record.sizeBytes);
      for (const [index, collector] of collectors.entries()) collector.add(record.fields[index]);
    }
    if (sizes.length > MAX_RECORDS) {
      const message = `${traffic.name} has more than ${MAX_RECORDS.toLocaleString('en-US')} records, the most that a rehearsal takes. Take the first of them, as with --limit 200k.`;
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
