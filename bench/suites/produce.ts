import { race } from '../producers/race.js';
import type { Row } from '../row.js';

/** The peers' batch sizes and lanes are the fastest that were found for each size. */
const SIZES = [
  {
    label: '100 B',
    valueBytes: 100,
    records: 400_000,
    kafkajs: { batch: 500, lanes: 4 },
    platformatic: { batch: 1000, lanes: 4 },
  },
  {
    label: '2 KiB',
    valueBytes: 2048,
    records: 50_000,
    kafkajs: { batch: 1000, lanes: 1 },
    platformatic: { batch: 1000, lanes: 2 },
  },
];

const EACH = { outstanding: 1000 };

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const { label, valueBytes, records, kafkajs, platformatic } of SIZES) {
    const load = { valueBytes, records, partitions: 12 };
    const best = await race(`Produce ${label}, best settings`, load, 'bulk', [
      { name: 'KafkaJS', client: 'kafkajs', style: kafkajs, records: records / 4, target: 2 },
      { name: "Confluent's client", client: 'confluentNative', style: 'bulk', target: 1 },
      { name: '@platformatic/kafka', client: 'platformatic', style: platformatic, target: 1 },
    ]);
    const defaults = await race(`Produce ${label}, defaults, a call per record`, load, EACH, [
      { name: 'KafkaJS', client: 'kafkajs', style: EACH, records: 3000, target: 2 },
      { name: "Confluent's client", client: 'confluent', style: EACH, records: 30_000, target: 1 },
      { name: '@platformatic/kafka', client: 'platformatic', style: EACH, records: 5000, target: 1 },
    ]);
    rows.push(...best, ...defaults);
  }
  return rows;
}
