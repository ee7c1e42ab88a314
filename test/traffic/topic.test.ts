import { beforeAll, expect, it } from 'vitest';
import { createProducer } from '../../src/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { read } from './support.js';

const START_MS = Date.now() - 3_600_000;
const RECORDS = 3000;

describeOnBoth('a live topic', (context) => {
  /** One record a second, of which three in five go to partition 0 under one key. */
  async function filledTopic() {
    const topic = await context.topic(3);
    const producer = createProducer(context.cluster, { topic });
    const sends = Array.from({ length: RECORDS }, (_, n) => {
      const partition = Math.max(0, (n % 5) - 2);
      const [key, value] = [partition === 0 ? 'hot' : `k${n}`, JSON.stringify({ n })];
      return producer.send({
        key,
        value,
        partition,
        timestamp: START_MS + 1000 * n,
        headers: { raw: Buffer.from([0xff, 0]) },
      });
    });
    await Promise.all(sends);
    await producer.close();
    return topic;
  }
  let topic: string;
  beforeAll(async () => {
    topic = await filledTopic();
  });
  const numbers = (rows: (string | null)[][]) => rows.map(([n]) => Number(n)).sort((a, b) => a - b);
  const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);

  it('gives every record with its place, time, size and headers', async () => {
    const { rows, records, traffic } = await read({ cluster: context.cluster, topic }, ['n', '@key', '@header.raw']);
    expect(numbers(rows)).toEqual(range(0, RECORDS));
    expect(records.find(({ fields }) => String(fields[0]) === '9')).toEqual({
      fields: [Buffer.from('9'), Buffer.from('k9'), Buffer.from([0xff, 0])],
      ...{ topic, partition: 2, offset: 1, timeMs: START_MS + 9000, sizeBytes: 9 },
    });
    expect(traffic).toMatchObject({ partitions: 3, hasOwnKeys: true, notes: [] });
  });

  it('reads between two times', async () => {
    const source = { cluster: context.cluster, topic, sinceMs: START_MS + 100_000, untilMs: START_MS + 200_000 };
    expect(numbers((await read(source, ['n'])).rows)).toEqual(range(100, 200));
  });

  it("samples the latest stretch of time, which keeps a hot key's share", async () => {
    const { rows, traffic } = await read({ cluster: context.cluster, topic, sampleRecords: 500 }, ['n', '@key']);
    expect(rows.length).toBeGreaterThanOrEqual(475);
    expect(rows.length).toBeLessThanOrEqual(500);
    expect(numbers(rows)).toEqual(range(RECORDS - rows.length, RECORDS));
    expect(rows.filter(([, key]) => key === 'hot').length / rows.length).toBeCloseTo(0.6, 1);
    expect(traffic.notes[0]).toContain('of 3,000 records');
  });

  it('starts where retention has cut the busiest partition', async () => {
    const trimmed = await filledTopic();
    await context.cluster.deleteRecords([{ topic: trimmed, partition: 0, offset: 900 }]);
    expect(numbers((await read({ cluster: context.cluster, topic: trimmed }, ['n'])).rows)).toEqual(
      range(1500, RECORDS),
    );
  });

  it('reads an empty topic as no records, and suggests the name of a mistyped one', async () => {
    const { cluster } = context;
    expect((await read({ cluster, topic: await context.topic(2) }, ['@key'])).rows).toEqual([]);
    await expect(read({ cluster, topic: `${topic}x` }, ['@key'])).rejects.toThrow(`Did you mean "${topic}"?`);
  });
});
