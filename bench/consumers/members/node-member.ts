import { writeFileSync } from 'node:fs';
import { requireConfluent } from '../../peers/node/install.js';
import type { Job } from '../job.js';
import { CallLog } from './call-log.js';

/** Starts a member, and returns the function that stops it and gives its own figures. */
type Client = (job: Job, log: CallLog) => Promise<() => Promise<object>>;

const CLIENTS: Record<string, Client> = {
  async keylane({ brokers, topic, group, settings }, log) {
    const { connect, createConsumer } = await import('keylane');
    const cluster = await connect({ brokers: brokers.split(',') });
    const handler = settings.maxBatch ? { eachKeyBatch: log.many } : { eachRecord: log.one };
    const consumer = createConsumer(cluster, { topic, group, ...settings, ...handler, logger: QUIET });
    let mostBufferedBytes = 0;
    const watch = (): void => {
      mostBufferedBytes = Math.max(mostBufferedBytes, consumer.stats().bufferedBytes);
    };
    const watching = settings.maxBufferedBytes ? setInterval(watch, 20) : undefined;
    await consumer.start();
    return async () => {
      clearInterval(watching);
      await consumer.stop();
      await cluster.close();
      return { mostBufferedBytes, rereadBytes: consumer.stats().rereadBytes };
    };
  },

  async kafkajs({ brokers, topic, group, settings }, log) {
    const { Kafka, logLevel } = (await import('kafkajs')).default;
    const { partitionsConsumedConcurrently, ...options } = settings as { partitionsConsumedConcurrently?: number };
    const kafka = new Kafka({ brokers: brokers.split(','), logLevel: logLevel.NOTHING });
    const consumer = kafka.consumer({ groupId: group, ...options });
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({ partitionsConsumedConcurrently, eachMessage: ({ message }) => log.one(message) });
    return () => consumer.disconnect().then(() => ({}));
  },

  async confluent({ brokers, topic, group, settings }, log) {
    const { Kafka, logLevel } = requireConfluent().KafkaJS;
    const { partitionsConsumedConcurrently = 1, ...options } = settings;
    const kafka = new Kafka({ kafkaJS: { brokers: brokers.split(','), logLevel: logLevel.NOTHING } });
    const consumer = kafka.consumer({ kafkaJS: { groupId: group, fromBeginning: true }, ...options });
    await consumer.connect();
    await consumer.subscribe({ topic });
    await consumer.run({ partitionsConsumedConcurrently, eachMessage: ({ message }) => log.one(message) });
    return () => consumer.disconnect().then(() => ({}));
  },
};

const QUIET = { info() {}, warn() {}, error: console.error };

const start = CLIENTS[process.argv[2]];
const job: Job = JSON.parse(process.argv[3]);
if (job.warmUp) {
  const log = new CallLog(job);
  const stop = await start({ ...job, group: `${job.group}-warm` }, log);
  await log.ended;
  await stop();
}
const log = new CallLog(job);
const stop = await start(job, log);
console.log('joined');
await log.ended;
writeFileSync(job.logFile, log.entries);
console.log(JSON.stringify(await stop()));
process.exit();
