import { createConsumer } from '../../src/consumer/index.js';
import { silentLogger } from '../../src/logger.js';
import { createProducer } from '../../src/producer/index.js';
import { memoryCluster, sleep, virtualClock } from '../../src/testing/index.js';

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);

/** A promise that the test settles by hand. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export function recordingLogger() {
  const lines = [];
  const keep = (line) => lines.push(line);
  return { lines, info() {}, warn: keep, error: keep };
}

export async function produce(cluster, topic, records) {
  const producer = createProducer(cluster, { topic });
  await producer.sendBatch(records.map((record) => ({ value: 'v', ...record })));
  await producer.close();
}

export async function startConsumer(cluster, options) {
  const consumer = createConsumer(cluster, { group: 'g', logger: silentLogger, commitIntervalMs: 50, ...options });
  await consumer.start();
  return consumer;
}

export async function committedOffset(cluster, group, topic, partition = 0) {
  return (await cluster.readCommits(group, [{ topic, partition }]))[0]?.offset;
}

export function eventsOf(consumer, name) {
  const events = [];
  consumer.on(name, (event) => events.push(event));
  return events;
}

/** Runs a test on virtual time, with a topic `t` and a group `g`. */
export function onVirtualTime(test, { partitions = 1, ...options } = {}) {
  return async () => {
    const clock = virtualClock();
    const cluster = memoryCluster({ clock, seed: 1, latencyMs: [0.2, 1], ...options });
    const at = { topic: 't', partition: 0 };
    const wait = (ms) => sleep(clock, ms);
    const until = async (check, limitMs = 120_000) => {
      const endMs = clock.monotonicMs() + limitMs;
      while (!check()) {
        if (clock.monotonicMs() > endMs) throw new Error(`Still false after ${limitMs} ms: ${check}`);
        await wait(10);
      }
    };
    const append = (records, partition = 0) => {
      for (let i = 0; i < records.length; i += 100) {
        cluster.append(
          { topic: 't', partition },
          records.slice(i, i + 100).map((record) => ({ value: 'v', ...record })),
        );
      }
    };
    const start = (consumerOptions, client = cluster) => startConsumer(client, { topic: 't', ...consumerOptions });
    const committed = (partition = 0) => cluster.committed('g', { topic: 't', partition })?.offset;
    await clock.run(async () => {
      await cluster.createTopic('t', { partitions });
      await test({ cluster, clock, at, wait, until, append, start, committed });
      await cluster.close();
    });
  };
}

export const keyed = (count, keys, prefix = 'k') => range(count).map((i) => ({ key: `${prefix}${i % keys}` }));
export const never = () => new Promise(() => {});
