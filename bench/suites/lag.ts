import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { type Cluster, type Compression, connect, createProducer, type LagReport, resetGroup } from 'keylane';
import { percent, type Row, whole } from '../row.js';
import { inTurns } from '../turns.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const HOT_SHARE = 0.3;

interface Shape {
  readonly partitions: number;
  readonly records: number;
  readonly valueBytes: number;
  readonly compression?: Compression;
}

const SHAPES: readonly Shape[] = [
  { partitions: 12, records: 10_000, valueBytes: 100 },
  { partitions: 12, records: 3_000_000, valueBytes: 10, compression: 'lz4' },
  { partitions: 1000, records: 1_000_000, valueBytes: 100 },
  { partitions: 3, records: 400, valueBytes: 500_000 },
];

/** Every key but the hot one is used once, which is the most work for the counting. */
async function fill(
  cluster: Cluster,
  topic: string,
  { partitions, records, valueBytes, compression }: Shape,
): Promise<void> {
  await cluster.createTopic(topic, { partitions });
  const producer = createProducer(cluster, { topic, compression });
  const value = randomBytes(valueBytes);
  const step = Math.ceil(Math.min(5000, 2 ** 22 / valueBytes));
  for (let from = 0; from < records; from += step) {
    const keyOf = (index: number): string => (index % 10 < HOT_SHARE * 10 ? 'hot' : `key-${index}`);
    await producer.sendBatch(
      Array.from({ length: Math.min(step, records - from) }, (_, i) => ({ key: keyOf(from + i), value })),
    );
  }
  await producer.close();
}

async function timeLag(group: string, ...flags: string[]): Promise<{ seconds: number; report: LagReport }> {
  const startedMs = performance.now();
  const args = [CLI, 'lag', '--group', group, '--json', ...flags];
  const { stdout } = await promisify(execFile)(process.execPath, args, { maxBuffer: 2 ** 28 });
  return { seconds: (performance.now() - startedMs) / 1000, report: JSON.parse(stdout) };
}

export async function run(): Promise<Row[]> {
  const cluster = await connect({ brokers: process.env.KAFKA_BROKERS as string });
  const rows: Row[] = [];
  for (const shape of SHAPES) {
    const name = `bench-lag-${randomBytes(4).toString('hex')}`;
    try {
      await fill(cluster, name, shape);
      await resetGroup(cluster, { group: name, topic: name, to: 'earliest' });
      const { keys, offsets } = await inTurns(
        { keys: () => timeLag(name), offsets: () => timeLag(name, '--max-records', '0') },
        ({ seconds }) => seconds,
      );
      const hot = keys.report.partitions.flatMap((partition) => partition.keys).find(({ key }) => key === 'hot');
      const share = (hot?.toDo ?? 0) / keys.report.toDo;
      rows.push({
        work: `\`keylane lag\`, ${whole(shape.records)} records of ${whole(shape.valueBytes)} B on ${whole(shape.partitions)} partitions`,
        measured: `${keys.seconds.toFixed(2)} s, reading ${whole(keys.report.recordsRead)}; a 30% key found as ${percent(share)}`,
        against: `${offsets.seconds.toFixed(2)} s for the offsets alone`,
      });
    } finally {
      await cluster.deleteTopic(name);
    }
  }
  await cluster.close();
  return rows;
}
