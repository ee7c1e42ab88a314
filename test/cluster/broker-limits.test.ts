import { alterClientQuotasV0, produceV7 } from '@platformatic/kafka';
import { expect, it, onTestFinished } from 'vitest';
import { Brokers } from '../../src/cluster/kafka/brokers.js';
import { checkConnectOptions } from '../../src/cluster/kafka/options.js';
import { KafkaWriter } from '../../src/cluster/kafka/writer.js';
import { connect, createConsumer } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { describeOnKafka } from '../support/clusters.js';
import { uniqueName, waitFor } from '../support/helpers.js';
import { fetchOne, fetchRequest, leaderOf, record, retried, writeBatches } from './port-helpers.js';

describeOnKafka("at a broker's limits", (t) => {
  async function openBrokers() {
    const brokers = new Brokers(checkConnectOptions({ brokers: t.brokers }));
    onTestFinished(() => brokers.close());
    await brokers.metadata([]);
    return brokers;
  }

  const batchesOf = (count, valueBytes) =>
    Array.from({ length: count }, (_, n) => [{ ...record(`k${n}`), value: Buffer.alloc(valueBytes) }]);

  it('takes the empty reply of a quota for a reason to wait, and not for the end of the log', async () => {
    const [brokers, topic, clientId] = [await openBrokers(), await t.topic(), uniqueName()];
    const change = (op) =>
      brokers.call(brokers.any(), (connection, done) => {
        const entities = [{ entityType: 'client-id', entityName: clientId }];
        alterClientQuotasV0.api(connection, [{ entities, ops: [{ key: 'consumer_byte_rate', ...op }] }], false, done);
      });
    await change({ value: 100_000, remove: false });
    onTestFinished(() => change({ remove: true }));
    await writeBatches(t.cluster, topic, batchesOf(1, 100_000));
    const limited = await connect({ brokers: t.brokers, clientId });
    onTestFinished(() => limited.close());
    const [reader, leader] = [limited.openReader(), await leaderOf(limited, topic)];
    const read = async () => (await reader.fetch(leader, fetchRequest([{ topic }])))[0];

    const error = await waitFor(async () => {
      const { error, records } = await read();
      if (!error) expect(records).toHaveLength(1);
      return error;
    });
    expect(error).toMatchObject({ code: 'THROTTLING_QUOTA_EXCEEDED', retriable: true });
    await change({ remove: true });
    expect(await waitFor(async () => (await read()).records)).toHaveLength(1);
  });

  it('reads records that compress a thousandfold a few at a time, and all of them', async () => {
    const topic = await t.topic();
    await writeBatches(t.cluster, topic, batchesOf(40, 2 ** 20), 0, { compression: 'gzip' });
    expect((await fetchOne(t.cluster, { topic }, { maxBytes: 2 ** 20 })).records).toHaveLength(16);
    const offsets = [];
    const eachRecord = ({ offset }) => offsets.push(offset);
    const consumer = createConsumer(t.cluster, { topic, group: topic, logger: silentLogger, eachRecord });
    await consumer.start();
    await waitFor(() => offsets.length >= 40).finally(() => consumer.stop());
    expect(offsets.sort((a, b) => a - b)).toEqual([...Array(40).keys()]);
  });

  it('writes with version 7 of Produce, for brokers that end there', async () => {
    const topic = await t.topic(1, { 'cleanup.policy': 'compact' });
    const writer = new KafkaWriter(await openBrokers(), 'none', produceV7);
    const [producer, leader] = [await retried(() => writer.newProducerIdentity()), await leaderOf(t.cluster, topic)];
    const write = (firstSequence, key) =>
      writer.write(leader, [{ topic, partition: 0, producer, firstSequence, records: [record(key)] }]);
    expect(await write(0, 'a')).toEqual([{ firstOffset: 0 }]);
    expect(await write(1, null)).toMatchObject([{ error: { code: 'INVALID_RECORD', retriable: false } }]);
  });
});
