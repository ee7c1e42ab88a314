import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { requireConfluent } from '../peers/node/install.js';
import type { Job, Message } from './job.js';

/** Every client is idempotent, waits for all replicas and places keys as Java does. */
export interface Client {
  send?(message: Message): Promise<unknown>;
  sendBatch?(messages: Message[]): Promise<unknown>;
  sendBulk?(messages: Message[]): Promise<unknown>;
}

const BULK_STEP = 500;
const BUILT = new URL('../../dist/index.js', import.meta.url).href;

const ofBatches = (sendBatch: (messages: Message[]) => Promise<unknown>): Client => ({
  send: (message) => sendBatch([message]),
  sendBatch,
});

export const CLIENTS: Record<Job['client'], (job: Job) => Promise<Client>> = {
  async keylane({ brokers, topic, compression, settings }) {
    const { connect, createProducer }: typeof import('../../src/index.js') = await import(BUILT);
    const producer = createProducer(await connect({ brokers }), { topic, compression, ...settings });
    return {
      send: (message) => producer.send(message),
      sendBatch: (messages) => producer.sendBatch(messages),
      async sendBulk(messages) {
        for (let at = 0; at < messages.length; ) {
          const step = Math.min(BULK_STEP, Math.ceil(2 ** 20 / messages[at].value.length));
          await producer.ready();
          void producer.sendBatch(messages.slice(at, at + step));
          at += step;
        }
        await producer.flush();
      },
    };
  },

  async kafkajs({ brokers, topic, compression }) {
    const { Kafka, Partitioners, CompressionTypes, logLevel } = (await import('kafkajs')).default;
    const kafka = new Kafka({ brokers, logLevel: logLevel.NOTHING });
    const createPartitioner = Partitioners.DefaultPartitioner;
    const producer = kafka.producer({ idempotent: true, maxInFlightRequests: 1, createPartitioner });
    await producer.connect();
    const codec = compression === 'gzip' ? CompressionTypes.GZIP : CompressionTypes.None;
    return ofBatches((messages) => producer.send({ topic, messages, compression: codec }));
  },

  async confluent({ brokers, topic, compression = 'none', settings }) {
    const { Kafka, logLevel } = requireConfluent().KafkaJS;
    const kafka = new Kafka({ kafkaJS: { brokers, logLevel: logLevel.NOTHING } });
    const producer = kafka.producer({ kafkaJS: { idempotent: true, compression }, ...settings });
    await producer.connect();
    return ofBatches((messages) => producer.send({ topic, messages }));
  },

  /** The callback API, without a report for each record. */
  async confluentNative({ brokers, topic, compression = 'none', settings }) {
    const { Producer, CODES } = requireConfluent();
    const common = { 'bootstrap.servers': brokers.join(), 'enable.idempotence': true, 'compression.type': compression };
    const producer = new Producer({ ...common, ...settings }, { partitioner: 'murmur2_random' });
    await promisify(producer.connect).call(producer, { topic });
    const accepts = ({ key, value }: Message): boolean => {
      try {
        return producer.produce(topic, null, value, key);
      } catch (error) {
        if ((error as { code: number }).code !== CODES.ERRORS.ERR__QUEUE_FULL) throw error;
        return false;
      }
    };
    return {
      async sendBulk(messages) {
        for (const message of messages) while (!accepts(message)) await sleep(1).then(() => producer.poll());
        await promisify(producer.flush).call(producer, 120_000);
      },
    };
  },

  async platformatic({ brokers, topic, compression }) {
    // The client is written for Node 22, and this is all that it misses in Node 20.
    (Promise as { withResolvers?: unknown }).withResolvers ??= () => {
      const parts = {};
      return Object.assign(parts, {
        promise: new Promise((resolve, reject) => Object.assign(parts, { resolve, reject })),
      });
    };
    const { Producer, compatibilityPartitioner, stringSerializer } = await import('@platformatic/kafka');
    const producer = new Producer<string, Buffer>({
      clientId: 'bench',
      bootstrapBrokers: brokers,
      idempotent: true,
      compression,
      partitioner: compatibilityPartitioner,
      serializers: { key: stringSerializer },
    });
    return ofBatches((batch) => producer.send({ messages: batch.map(({ key, value }) => ({ topic, key, value })) }));
  },
};
