import { applyPlan, createConsumer, createProducer, partitionFor } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { memoryCluster, sleep, virtualClock } from '../../src/testing/index.js';

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export const plan = (partitions, more = {}) => ({ stream: 's', partitions, ...more });

export const KEYS = range(20).map((index) => `key-${index}`);
/** Between 2 and 4 partitions. */
export const MOVING = KEYS.find((key) => partitionFor(key, 4) > 1);
export const STAYING = KEYS.find((key) => partitionFor(key, 4) < 2);

async function until(clock, check, limitMs = 120_000) {
  const endMs = clock.monotonicMs() + limitMs;
  while (!check()) {
    if (clock.monotonicMs() > endMs) throw new Error(`Still false after ${limitMs} ms: ${check}`);
    await sleep(clock, 10);
  }
}

/** Leaves the change open. */
export function crashMidChange(cluster, wanted) {
  const operator = cluster.client();
  return new Promise((resolve) => {
    applyPlan(operator, wanted, { onProgress: ({ step }) => step === 'holding' && resolve(operator.crash()) });
  });
}

/** Sends numbered records and notes the order in which groups handle them. */
export function numberedTraffic(cluster, stream, producerOptions = {}) {
  const producer = createProducer(cluster, { stream, logger: silentLogger, ...producerOptions });
  const sent = new Map();
  const consumers = [];
  return {
    producer,
    sent,
    send(key) {
      const numbers = sent.get(key) ?? [];
      sent.set(key, [...numbers, numbers.length]);
      return producer.send({ key, value: String(numbers.length) });
    },
    until: (check) => until(cluster.clock, check),
    sendEach(keys) {
      return Promise.all(keys.map((key) => this.send(key)));
    },
    async consume(group, { before = (_record) => {}, handled = new Map(), client = cluster, ...options } = {}) {
      const consumer = createConsumer(client, {
        stream,
        group,
        logger: silentLogger,
        commitIntervalMs: 50,
        sessionTimeoutMs: 6000,
        ...options,
        eachRecord: async (record) => {
          await before(record);
          const key = String(record.key);
          handled.set(key, [...(handled.get(key) ?? []), Number(record.value)]);
        },
      });
      consumers.push(consumer);
      await consumer.start();
      const count = (lists) => [...lists.values()].flat().length;
      return { consumer, handled, isDone: () => count(handled) >= count(sent) };
    },
    close: () => Promise.all([producer.close(), ...consumers.map((consumer) => consumer.stop({ timeoutMs: 2000 }))]),
  };
}

/** Runs a test on virtual time and three brokers. */
export function simulated(test) {
  return async () => {
    const clock = virtualClock();
    const cluster = memoryCluster({ clock, seed: 1, brokers: 3, latencyMs: [0.2, 1] });
    const wait = (ms) => sleep(clock, ms);
    await clock.run(async () => {
      await test({ cluster, clock, wait, until: (check) => until(clock, check) });
      await cluster.close();
    });
  };
}
