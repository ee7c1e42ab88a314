import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { applyPlan, type Cluster, connect, createConsumer, createProducer, type Plan, partitionFor } from 'keylane';
import { percent, perSecond, type Row, whole } from '../row.js';
import { inTurns } from '../turns.js';

const RECORDS = 400_000;
const BATCH = 1_000;
const VALUE = Buffer.alloc(100, 'v');
const KEYS = Array.from({ length: 10_000 }, (_, i) => (i % 5 === 0 ? `acme|${i}` : `tenant-${i % 97}|${i}`));
const LIVE_PER_SECOND = 5_000;
const logger = { info() {}, warn() {}, error: console.error };

type Target = { readonly topic: string } | { readonly stream: string };
type Layout = Omit<Plan, 'stream'>;

/** Without plans, a plain topic. */
async function withTarget<T>(cluster: Cluster, plans: Layout[], work: (target: Target) => Promise<T>): Promise<T> {
  const name = `bench-${randomUUID()}`;
  try {
    if (plans.length === 0) await cluster.createTopic(name, { partitions: 12 });
    for (const plan of plans) {
      await applyPlan(cluster, { stream: name, ...plan });
      if (plan !== plans.at(-1)) await produce(cluster, { stream: name }, BATCH);
    }
    return await work(plans.length === 0 ? { topic: name } : { stream: name });
  } finally {
    for (const topic of await cluster.describeTopics())
      if (topic.name.startsWith(name)) await cluster.deleteTopic(topic.name);
  }
}

async function produce(cluster: Cluster, target: Target, records: number): Promise<void> {
  const producer = createProducer(cluster, { ...target, logger });
  const batchAt = (first: number) =>
    Array.from({ length: BATCH }, (_, i) => ({ key: KEYS[(first + i) % KEYS.length], value: VALUE }));
  for (let sent = 0; sent < records; sent += BATCH) {
    await producer.ready();
    void producer.sendBatch(batchAt(sent));
  }
  await producer.close();
}

/** Timed from the record after the first `skipped`, which are those of earlier epochs. */
async function consume(cluster: Cluster, target: Target, skipped: number): Promise<number> {
  const group = `bench-${randomUUID()}`;
  let handled = 0;
  let startedMs = 0;
  let finish = (_endedMs: number): void => {};
  const finished = new Promise<number>((resolve) => {
    finish = resolve;
  });
  const eachRecord = (): void => {
    if (handled++ === skipped) startedMs = performance.now();
    if (handled === skipped + RECORDS) finish(performance.now());
  };
  const consumer = createConsumer(cluster, { ...target, group, logger, eachRecord });
  await consumer.start();
  const endedMs = await finished;
  await consumer.stop();
  await cluster.deleteGroup(group);
  return (RECORDS / (endedMs - startedMs)) * 1000;
}

function consumeRow(cluster: Cluster, label: string, plans: Layout[]): Promise<Row> {
  return withTarget(cluster, [], (topic) =>
    withTarget(cluster, plans, async (stream) => {
      const earlier = (plans.length - 1) * BATCH;
      for (const target of [topic, stream]) await produce(cluster, target, RECORDS);
      for (const target of [topic, stream]) await consume(cluster, target, 0);
      const { plain, planned } = await inTurns(
        { plain: () => consume(cluster, topic, 0), planned: () => consume(cluster, stream, earlier) },
        (rate) => rate,
      );
      return {
        work: `Consume ${label}`,
        measured: `${perSecond(planned)}, ${percent(planned / plain)}`,
        against: `a plain topic ${perSecond(plain)}`,
        target: '≥ 90%',
        met: planned / plain >= 0.9,
      };
    }),
  );
}

/** The longest wait of a send at a steady rate, while the stream goes from 6 to 12 partitions. */
function waitsInChange(cluster: Cluster): Promise<{ moving: number; staying: number; before: number }> {
  return withTarget(cluster, [{ partitions: 6 }], async (target) => {
    const producer = createProducer(cluster, { ...target, logger });
    await producer.sendBatch(KEYS.map((key) => ({ key, value: VALUE })));
    const longest = { moving: 0, staying: 0, before: 0 };
    const startedMs = performance.now();
    let sent = 0;
    let isChanging = false;
    const ticker = setInterval(() => {
      const nowMs = performance.now();
      while (sent < ((nowMs - startedMs) * LIVE_PER_SECOND) / 1000) {
        const key = KEYS[sent++ % KEYS.length];
        const kind = isChanging ? (partitionFor(key, 12) < 6 ? 'staying' : 'moving') : 'before';
        void producer.send({ key, value: VALUE }).then(() => {
          longest[kind] = Math.max(longest[kind], performance.now() - nowMs);
        });
      }
    }, 2);
    await sleep(2_000);
    isChanging = true;
    await applyPlan(cluster, { stream: Object.values(target)[0], partitions: 12 });
    await sleep(500);
    clearInterval(ticker);
    await producer.close();
    return longest;
  });
}

export async function run(): Promise<Row[]> {
  const cluster = await connect({ brokers: (process.env.KAFKA_BROKERS as string).split(',') });
  try {
    const { waits } = await inTurns({ waits: () => waitsInChange(cluster) }, ({ moving }) => moving);
    const inChange = `during a change at ${perSecond(LIVE_PER_SECOND)}`;
    const fixes = { partitions: 9, tenants: { acme: { partitions: 3 } }, salt: { [KEYS[1]]: 4 } };
    return [
      {
        work: `Longest send of a moving key ${inChange}`,
        measured: `${whole(waits.moving)} ms`,
        target: '≤ 1,500 ms',
        met: waits.moving <= 1_500,
      },
      {
        work: `Longest send of another key ${inChange}`,
        measured: `${whole(waits.staying)} ms`,
        against: `before the change, ${whole(waits.before)} ms`,
      },
      await consumeRow(cluster, 'a new stream', [{ partitions: 12 }]),
      await consumeRow(cluster, 'a stream with two changes, a tenant topic and salt', [
        { partitions: 4 },
        { partitions: 6 },
        fixes,
      ]),
    ];
  } finally {
    await cluster.close();
  }
}
