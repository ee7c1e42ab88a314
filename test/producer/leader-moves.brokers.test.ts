import { expect, it, onTestFinished } from 'vitest';
import { startKafka } from '../../scripts/kafka/local-kafka.js';
import { connect } from '../../src/cluster/kafka/index.js';
import { silentLogger } from '../../src/logger.js';
import { createProducer } from '../../src/producer/index.js';
import { waitFor } from '../support/helpers.js';
import { describeJava } from '../support/kafka.js';
import { outcomeOf, range, readTopic } from './helpers.js';

const KEYS = 20;

describeJava('the producer on three brokers', () => {
  it("writes each key's records once and in order while a leader is killed", { timeout: 400_000 }, async () => {
    const kafka = await startKafka({ nodes: 3, javaOptions: ['-XX:TieredStopAtLevel=1'] });
    onTestFinished(() => kafka.stop());
    const cluster = await connect({ brokers: kafka.brokers });
    onTestFinished(() => cluster.close());
    await waitFor(async () => (await cluster.listBrokers()).length === 3);
    await cluster.createTopic('t', { partitions: 6, replicationFactor: 3 });
    const producer = createProducer(cluster, { topic: 't', logger: silentLogger });
    const outcomes = [];
    const sendMore = () => {
      for (const key of range(KEYS)) {
        outcomes.push(outcomeOf(producer.send({ key: `${key}`, value: `${outcomes.length}` })));
      }
    };
    const load = setInterval(sendMore, 10);
    onTestFinished(() => clearInterval(load));

    await waitFor(() => producer.stats().delivered > 1000);
    const [{ partitions }] = await cluster.describeTopics(['t']);
    await kafka.nodes.find(({ id }) => id === partitions[0].leader).kill();
    await waitFor(() => producer.stats().retries > 0);
    await producer.flush();
    clearInterval(load);
    expect(new Set(await Promise.all(outcomes))).toEqual(new Set(['written']));

    const byKey = range(KEYS).map(() => []);
    for (const { key, value } of await readTopic(cluster, 't')) byKey[Number(key)].push(Number(value));
    expect(byKey).toEqual(range(KEYS).map((key) => range(outcomes.length / KEYS).map((n) => n * KEYS + key)));
  });
});
