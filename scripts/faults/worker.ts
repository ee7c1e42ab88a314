// One producer or consumer of the campaign, on the built package. It stops cleanly on SIGTERM.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createConsumer, createProducer } from 'keylane';
import { seededRandom } from '../../src/random.js';
import { JournalWriter } from './journal.js';
import { CONCURRENCY, GROUP, SESSION_TIMEOUT_MS, TOPIC, type WorkerSettings } from './workload.js';

const KEYS = 2000;
const VALUE_BYTES = 100;
const SEND_EVERY_MS = 50;
const MEMORY_EVERY_MS = 5000;

const settings: WorkerSettings = JSON.parse(process.argv[2]);
const { name, slot } = settings;
const journal = new JournalWriter(settings.journal, name);
const random = seededRandom(settings.seed);
const log = (message: string): void => console.log(`${new Date().toISOString()} ${name}: ${message}`);
const logger = { info: log, warn: log, error: log };

let isStopping = false;
const stopping = once(process, 'SIGTERM').then(() => {
  isStopping = true;
});
process.once('disconnect', () => process.exit(1));
process.channel?.unref();

setInterval(() => {
  globalThis.gc?.();
  const { heapUsed, arrayBuffers, rss } = process.memoryUsage();
  journal.add(['memory', heapUsed + arrayBuffers, rss]);
}, MEMORY_EVERY_MS).unref();

const cluster = await connect({ brokers: settings.brokers, clientId: name });

async function produce(): Promise<void> {
  const producer = createProducer(cluster, { topic: TOPIC, compression: slot % 2 ? 'lz4' : 'none', logger });
  const perRound = Math.ceil((settings.recordsPerSecond * SEND_EVERY_MS) / 1000);
  for (let sent = 0; !isStopping; await sleep(SEND_EVERY_MS)) {
    // Skewed, so that some lanes fall behind and checkpoints have keys to list.
    const keys = Array.from({ length: perRound }, () => `${slot}-${Math.floor(random() ** 3 * KEYS)}`);
    await Promise.all(keys.map((key) => journal.add(['sent', key])));
    for (const key of keys) {
      const count = sent++;
      producer.send({ key, value: `${name} ${count} `.padEnd(VALUE_BYTES, '.') }).then(
        ({ partition, offset }) => journal.add(['confirmed', count, partition, offset]),
        (error) => journal.add(['refused', count, error.message]),
      );
    }
  }
  await producer.close();
}

async function consume(): Promise<void> {
  const holds = new Map<number, string>();
  let assignments = 0;
  const consumer = createConsumer(cluster, {
    topic: TOPIC,
    group: GROUP,
    concurrency: CONCURRENCY,
    // Small, so that the backlog of an outage parks the hot keys.
    maxBufferedBytes: 2 ** 20,
    sessionTimeoutMs: SESSION_TIMEOUT_MS,
    logger,
    async eachRecord({ partition, value }) {
      const hold = holds.get(partition) as string;
      const [producer, count] = String(value).split(' ');
      await journal.add(['started', hold, producer, Number(count)]);
      if (random() < 0.01) await sleep(random() * 50);
      await journal.add(['finished', hold, producer, Number(count)]);
    },
  });
  consumer.on('assigned', ({ partitions }) => {
    for (const { partition } of partitions) {
      const hold = `${name}/${++assignments}`;
      holds.set(partition, hold);
      journal.add(['assigned', hold, partition]);
    }
  });
  consumer.on('revoked', ({ partitions, lost }) => {
    for (const { partition } of partitions) journal.add([lost ? 'lost' : 'released', holds.get(partition) as string]);
    // Before the group hears of it and picks the next owner.
    journal.flush();
  });
  consumer.on('committed', ({ commits }) => {
    for (const { partition, offset } of commits) journal.add(['committed', partition, offset]);
  });
  consumer.on('error', ({ fatal }) => fatal && process.exit(1));
  await consumer.start();
  await stopping;
  await consumer.stop();
}

await (settings.role === 'producer' ? produce() : consume());
await cluster.close();
