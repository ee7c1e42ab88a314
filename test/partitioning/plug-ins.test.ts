import { Producer, stringSerializers } from '@platformatic/kafka';
import { Kafka, logLevel } from 'kafkajs';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  compositeKey,
  kafkaJsPartitioner,
  librdkafkaSettings,
  partitionFor,
  platformaticPartitioner,
  SCHEME_NAMES,
  topicChooser,
} from '../../src/index.js';
import { PlanRouter } from '../../src/partitioning/plan/index.js';
import { range, readTopic } from '../producer/helpers.js';
import { lacksKcat, sendWithKcat } from '../producer/other-producers.js';
import { describeOnKafka } from '../support/clusters.js';

const KEYS = range(60).map((n) => (n % 2 ? `order-${n}` : `clé-東京-${n}`));

describeOnKafka('partitioner plug-ins', (t) => {
  const clients = {
    async kafkajs(placement) {
      const kafka = new Kafka({ brokers: t.brokers, logLevel: logLevel.NOTHING });
      const producer = kafka.producer({ createPartitioner: kafkaJsPartitioner(placement) });
      await producer.connect();
      onTestFinished(() => producer.disconnect());
      return (topic, messages) => producer.send({ topic, messages });
    },
    async platformatic(placement) {
      const partitioner = platformaticPartitioner(placement);
      const producer = new Producer({
        clientId: 'test',
        bootstrapBrokers: t.brokers,
        serializers: stringSerializers,
        partitioner,
      });
      onTestFinished(() => new Promise<void>((resolve) => producer.close(() => resolve())));
      // With callbacks, since this client's promises need Node 22.
      return (topic, messages) =>
        new Promise((resolve, reject) => {
          const done = (error) => (error ? reject(error) : resolve(undefined));
          producer.send({ messages: messages.map((message) => ({ topic, ...message })) }, done);
        });
    },
  };

  /** Each record's value names the scheme that should have placed it. */
  async function expectPlaced(topic, schemes) {
    const records = await readTopic(t.cluster, topic);
    expect(records).toHaveLength(schemes.length * KEYS.length);
    const misplaced = records.filter(
      ({ key, value, partition }) => partition !== partitionFor(key, 12, `${value}` as never),
    );
    expect(misplaced).toEqual([]);
  }

  describe.each(Object.keys(clients))('for %s', (name) => {
    it("place keys by every scheme, from a producer's first send", async () => {
      const topic = await t.topic(12);
      for (const scheme of SCHEME_NAMES) {
        await (await clients[name](scheme))(
          topic,
          KEYS.map((key) => ({ key, value: scheme })),
        );
      }
      await expectPlaced(topic, SCHEME_NAMES);
    });

    it('spread records without a key, and honour a given partition', async () => {
      const topic = await t.topic(3);
      const send = await clients[name](undefined);
      await send(topic, [...range(6).map(() => ({ value: 'v' })), { key: 'order-2', value: 'v', partition: 2 }]);
      expect((await readTopic(t.cluster, topic)).map(({ partition }) => partition).sort()).toEqual([
        0, 0, 1, 1, 2, 2, 2,
      ]);
    });

    it("follow a plan's tenants and salt, and refuse a send that does not fit it", async () => {
      const plan = { stream: t.name(), partitions: 6, tenants: { acme: { partitions: 3 } }, salt: { hot: 4 } };
      const router = new PlanRouter(plan);
      for (const { topic, partitions } of router.topics) await t.cluster.createTopic(topic, { partitions });
      const send = await clients[name](plan);
      const topicOf = topicChooser(plan);
      const keys = [...range(8).flatMap((n) => [compositeKey('acme', n), compositeKey('other', n), 'hot'])];
      for (const key of keys) await send(topicOf(key), [{ key, value: 'v' }]);

      const hot = new Set();
      for (const { topic, tenant } of router.topics) {
        const records = await readTopic(t.cluster, topic);
        expect(records).toHaveLength(tenant ? 8 : 16);
        for (const { key, partition } of records) {
          expect(router.placesOf(key)).toContainEqual(expect.objectContaining({ topic, partition }));
          if (`${key}` === 'hot') hot.add(partition);
        }
      }
      expect(hot.size).toBe(4);
      await expect(send(plan.stream, [{ key: keys[0], value: 'v' }])).rejects.toThrow(
        `in ${plan.stream}.tenant.acme, not`,
      );
    });
  });

  it.skipIf(lacksKcat)('give librdkafka the settings that match', async () => {
    const topic = await t.topic(12);
    const schemes = ['java', 'librdkafka', 'librdkafka-consistent', 'librdkafka-fnv1a', 'sarama'] as const;
    for (const scheme of schemes) {
      sendWithKcat(
        t.brokers,
        topic,
        KEYS.map((key) => ({ key, value: scheme })),
        librdkafkaSettings(scheme),
      );
    }
    await expectPlaced(topic, schemes);
  });
});

describe('a plug-in', () => {
  const partitionMetadata = range(4).map((partitionId) => ({ partitionId, leader: 1 }));
  const place = (placement, message) => kafkaJsPartitioner(placement)()({ topic: 's', partitionMetadata, message });

  it('refuses what it cannot place as keylane would', () => {
    const plan = { stream: 's', partitions: 6 };
    const metadata = { topics: new Map([['s', { partitionsCount: 4 }]]) };
    expect(() => place(plan, { key: 'k' })).toThrow('s has 4 partitions, but the plan says 6');
    expect(() => platformaticPartitioner(plan)({ topic: 's' }, 'k', { metadata })).toThrow('the plan says 6');
    expect(() => place('java', { key: 'k', partition: 4 })).toThrow('With 4 partitions');
    expect(() => place('librdkafka', { key: '' })).toThrow('at random');
    expect(() => kafkaJsPartitioner({ ...plan, partitioner: { custom: 'mine' } })).toThrow('custom partitioner');
    expect(() => platformaticPartitioner('murmur' as never)).toThrow('There is no partitioner');
    expect(() => librdkafkaSettings('platformatic')).toThrow('one that librdkafka has');
  });
});
