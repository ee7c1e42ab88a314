import { peerRow } from '../consumers/rows.js';
import { type Backlog, keysWithHotOne } from '../consumers/traffic.js';
import { race } from '../consumers/trial.js';
import type { Row } from '../row.js';

const spread = (count: number, distinct: number): string[] => keysWithHotOne(count, 0, distinct);

const SHAPES: Record<string, () => Backlog> = {
  '1 partition, 10 keys, 10 B': () => ({ partitions: 1, keys: spread(500_000, 10), valueBytes: 10 }),
  '1,000 partitions': () => ({ partitions: 1000, keys: spread(500_000, 100_000) }),
  'every key new': () => ({ partitions: 12, keys: spread(500_000, 1e9) }),
  'no keys': () => ({ partitions: 12, keys: new Array(500_000).fill(null) }),
  '2 KiB': () => ({ partitions: 12, keys: spread(100_000, 10_000), valueBytes: 2048 }),
  '2 KiB, gzip': () => ({ partitions: 12, keys: spread(100_000, 10_000), valueBytes: 2048, compression: 'gzip' }),
  '1 MB': () => ({ partitions: 12, keys: spread(300, 100), valueBytes: 1e6 }),
};

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [shape, backlog] of Object.entries(SHAPES)) {
    const { ours, theirs } = await race(
      backlog(),
      { callMs: 0, warmUp: true },
      { ours: { client: 'keylane' }, theirs: { client: 'kafkajs' } },
    );
    rows.push({ ...peerRow(`Empty handler, ${shape}`, ours, 'KafkaJS', theirs), bar: undefined });
  }
  return rows;
}
