import { createWriteStream, existsSync, mkdirSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { seededRandom } from '../../src/random.js';

export const KEYS = ['tenant', 'customer_id', 'order_id', 'sku'];
export const LONGEST_KEY = 12;

export interface Events {
  readonly records: number;
  /** Distinct values of `order_id`. The other keys have up to 200, 100,000 and 20,000, with a few hot ones. */
  readonly orders: number;
  readonly format: 'jsonl' | 'csv';
  readonly extraFields?: number;
  readonly gzip?: boolean;
}

const STATES = ['created', 'paid', 'packed', 'shipped', 'delivered'];
const REGIONS = ['eu-west-1', 'us-east-1', 'ap-south-1'];
/** A prime, so that stepping by it visits every order, in an order that no cache foresees. */
const STRIDE = 7_368_787;

function* events({ records, orders, extraFields = 0 }: Events): Generator<Record<string, string | number | null>> {
  const random = seededRandom(1);
  const below = (count: number): number => Math.floor(random() * count);
  const skewed = (count: number): number => Math.floor(count ** random());
  const hex = (): string =>
    below(2 ** 32)
      .toString(16)
      .padStart(8, '0');
  for (let n = 0; n < records; n++) {
    const event: Record<string, string | number | null> = {
      event_id: `${hex()}-${hex()}-${hex()}`,
      created_at: new Date(Date.UTC(2024, 0, 1) + 40 * n + below(40)).toISOString(),
      tenant: `tenant-${skewed(200)}`,
      customer_id: random() < 0.01 ? null : `cus-${skewed(100_000)}`,
      order_id: `ord-${n < orders ? (n * STRIDE) % orders : below(orders)}`,
      sku: `SKU${skewed(20_000)}`,
      status: STATES[below(STATES.length)],
      region: REGIONS[below(REGIONS.length)],
      quantity: 1 + below(12),
      amount: below(100_000) / 100,
    };
    for (let field = 0; field < extraFields; field++) event[`field_${field}`] = field % 2 ? below(1e6) : hex();
    yield event;
  }
}

export const columnsOf = (spec: Events): string[] => Object.keys(events(spec).next().value);

function* text(spec: Events): Generator<string> {
  let lines = spec.format === 'csv' ? `${columnsOf(spec)}\n` : '';
  for (const event of events(spec)) {
    lines += `${spec.format === 'csv' ? Object.values(event) : JSON.stringify(event)}\n`;
    if (lines.length < 2 ** 18) continue;
    yield lines;
    lines = '';
  }
  yield lines;
}

/** A seeded file of shop events. It is kept among the temporary files, since making it takes longer than reading it. */
export async function eventsFile(spec: Events): Promise<string> {
  const { records, orders, extraFields = 0, format, gzip } = spec;
  const directory = join(tmpdir(), 'keylane-bench');
  const path = join(directory, `events-${records}-${orders}-${extraFields}.${format}${gzip ? '.gz' : ''}`);
  if (existsSync(path)) return path;
  mkdirSync(directory, { recursive: true });
  const draft = createWriteStream(`${path}.part`);
  await (gzip ? pipeline(text(spec), createGzip({ level: 3 }), draft) : pipeline(text(spec), draft));
  renameSync(`${path}.part`, path);
  return path;
}
