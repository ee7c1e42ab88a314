import { applyPlan, compositeKey, connect, createProducer, type Plan, type Producer } from 'keylane';
import { percent, perSecond, type Row } from '../row.js';

const RECORDS = 50_000;
const TURNS = 11;
const KEYS = 10_000;
const value = Buffer.alloc(100, 'x');

/** Three in ten records are acme's. */
const spread = Array.from({ length: KEYS }, (_, id) => compositeKey(id % 10 < 3 ? 'acme' : `tenant-${id % 997}`, id));
const oneHot = spread.map((key, id) => (id % 10 < 3 ? 'merchant-7' : key));
const manySalted = Object.fromEntries(Array.from({ length: 1000 }, (_, id) => [`quiet-${id}|${id}`, 2]));

/** Each has 12 partitions in all, as the plain topic has. */
const CASES: readonly { name: string; keys: string[]; plan: Omit<Plan, 'stream'>; from?: number }[] = [
  { name: 'partitions only', keys: spread, plan: { partitions: 12 } },
  { name: 'after a live change', keys: spread, plan: { partitions: 12 }, from: 8 },
  { name: 'a tenant with 30%', keys: spread, plan: { partitions: 8, tenants: { acme: { partitions: 4 } } } },
  { name: 'a salted key with 30%', keys: oneHot, plan: { partitions: 12, salt: { 'merchant-7': 8 } } },
  { name: '1,000 salted keys listed', keys: spread, plan: { partitions: 12, salt: manySalted } },
];

async function sendRate(producer: Producer, keys: readonly string[]): Promise<number> {
  const startMs = performance.now();
  const batches: Promise<unknown>[] = [];
  for (let first = 0; first < RECORDS; first += 1000) {
    const batch = Array.from({ length: 1000 }, (_, index) => ({ key: keys[(first + index) % KEYS], value }));
    batches.push(producer.sendBatch(batch));
    await producer.ready();
  }
  await Promise.all(batches);
  return (RECORDS * 1000) / (performance.now() - startMs);
}

const median = (figures: number[]): number => figures.sort((a, b) => a - b)[figures.length >> 1];

/** The margin is less than a broker's rate drifts, so the two take many short turns, and each pair gives one ratio. */
export async function run(): Promise<Row[]> {
  const cluster = await connect({ brokers: (process.env.KAFKA_BROKERS as string).split(',') });
  const rows: Row[] = [];
  try {
    for (const { name, keys, plan, from } of CASES) {
      const stream = `bench-plan-${crypto.randomUUID().slice(0, 8)}`;
      const topic = `${stream}-plain`;
      await cluster.createTopic(topic, { partitions: 12 });
      if (from) await applyPlan(cluster, { stream, partitions: from });
      await applyPlan(cluster, { stream, ...plan });
      const sides = [{ stream }, { topic }].map((to) => ({
        producer: createProducer(cluster, to),
        rates: [] as number[],
      }));
      for (const { producer } of sides) await sendRate(producer, keys);
      for (let turn = 0; turn < TURNS; turn++) {
        for (const { producer, rates } of turn % 2 ? sides.toReversed() : sides)
          rates.push(await sendRate(producer, keys));
      }
      for (const { producer } of sides) await producer.close();
      for (const each of await cluster.describeTopics())
        if (each.name.startsWith(stream)) await cluster.deleteTopic(each.name);

      const [planned, plain] = sides.map(({ rates }) => rates);
      const ratio = median(planned.map((rate, turn) => rate / plain[turn]));
      rows.push({
        work: `Send 100 B through a plan: ${name}`,
        measured: `${perSecond(median(planned))}, ${percent(ratio)}`,
        against: `a plain topic ${perSecond(median(plain))}`,
        target: '≥ 90%',
        met: ratio >= 0.9,
      });
    }
  } finally {
    await cluster.close();
  }
  return rows;
}
