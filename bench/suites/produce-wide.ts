import type { Load } from '../producers/job.js';
import { race } from '../producers/race.js';
import type { Row } from '../row.js';

const USUAL: Load = { records: 300_000, valueBytes: 100, partitions: 12 };

const LOADS: Record<string, Partial<Load>> = {
  '1 partition': { partitions: 1 },
  '1,000 partitions': { partitions: 1000 },
  '10 B values': { valueBytes: 10 },
  '1 MB values': { valueBytes: 1_000_000, records: 100 },
  '2 KiB with lz4': { valueBytes: 2048, records: 30_000, compression: 'lz4' },
  '2 KiB with gzip': { valueBytes: 2048, records: 10_000, compression: 'gzip' },
};

const ONE_BY_ONE = { outstanding: 1 };

/** Each load runs against the fastest peer of the produce suite. */
export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  const settings = { 'message.max.bytes': 2_000_000 };
  const fastest = { name: "Confluent's client", client: 'confluentNative', style: 'bulk', settings } as const;
  for (const [label, load] of Object.entries(LOADS)) {
    rows.push(...(await race(`Produce, ${label}`, { ...USUAL, ...load }, 'bulk', [fastest])));
  }
  const awaited = await race('Produce, each send awaited', { ...USUAL, records: 3000 }, ONE_BY_ONE, [
    { name: 'KafkaJS', client: 'kafkajs', style: ONE_BY_ONE },
    { name: "Confluent's client", client: 'confluent', style: ONE_BY_ONE, settings: { 'linger.ms': 0 } },
    { name: '@platformatic/kafka', client: 'platformatic', style: ONE_BY_ONE },
  ]);
  return [...rows, ...awaited];
}
