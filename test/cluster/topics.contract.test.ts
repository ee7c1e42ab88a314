import { expect, it } from 'vitest';
import { connect } from '../../src/cluster/kafka/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { fetchOne, fetchRequest, keysOf, record, writeBatches } from './port-helpers.js';

describeOnBoth('topics', (t) => {
  it('creates a topic whose partitions all have a leader, as every broker knows', async () => {
    const topic = await t.topic(3);
    const brokers = await t.cluster.listBrokers();
    const [info] = await t.cluster.describeTopics([topic]);
    expect(info.partitions).toHaveLength(3);
    for (const { leader, leaderEpoch, replicas, inSyncReplicas } of info.partitions) {
      for (const list of [brokers, replicas, inSyncReplicas]) expect(list).toContain(leader);
      expect(leaderEpoch).toBeGreaterThanOrEqual(0);
    }
    for (const broker of brokers) expect(await t.cluster.describeTopicsAt(broker, [topic])).toEqual([info]);
  });

  it('leaves out a missing topic and does not create it', async () => {
    const [topic, missing] = [await t.topic(), t.name()];
    expect((await t.cluster.describeTopics([missing, topic])).map(({ name }) => name)).toEqual([topic]);
    expect(await t.cluster.describeTopics([])).toEqual([]);
    const all = (await t.cluster.describeTopics()).map(({ name }) => name);
    expect(all).toContain(topic);
    expect(all).not.toContain(missing);
    expect(all).not.toContain('__consumer_offsets');
  });

  it('refuses a name in use, an illegal name and more replicas than brokers', async () => {
    const create = (name, more = {}) => t.cluster.createTopic(name, { partitions: 1, ...more });
    await expect(create(await t.topic())).rejects.toMatchObject({ code: 'TOPIC_ALREADY_EXISTS', retriable: false });
    await expect(create('no spaces')).rejects.toMatchObject({ code: 'INVALID_TOPIC_EXCEPTION' });
    await expect(create(t.name(), { replicationFactor: 99 })).rejects.toMatchObject({
      code: 'INVALID_REPLICATION_FACTOR',
    });
    await expect(create(t.name(), { partitions: 0 })).rejects.toThrow(/partitions/);
  });

  it('refuses a misspelt setting rather than create the topic without it', async () => {
    const settings = { partitions: 1, configs: { 'retention.ms': '-1' } };
    await expect(t.cluster.createTopic(t.name(), settings)).rejects.toThrow('Did you mean config?');
  });

  it("reports a topic's own settings over the defaults", async () => {
    const topic = await t.topic(1, { 'retention.ms': '-1' });
    expect(await t.cluster.topicConfig(topic)).toMatchObject({ 'retention.ms': '-1', 'cleanup.policy': 'delete' });
  });

  it('grows a topic, and never shrinks one', async () => {
    const topic = await t.topic(2);
    await t.cluster.growTopic(topic, 5);
    await writeBatches(t.cluster, topic, [[record('a')]], 4);
    expect((await t.cluster.describeTopics([topic]))[0].partitions).toHaveLength(5);
    for (const count of [5, 3]) {
      await expect(t.cluster.growTopic(topic, count)).rejects.toMatchObject({ code: 'INVALID_PARTITIONS' });
    }
  });

  it('names a deleted topic in every refusal', async () => {
    const topic = await t.topic();
    await t.cluster.deleteTopic(topic);
    expect(await t.cluster.describeTopics([topic])).toEqual([]);
    const calls = [
      t.cluster.topicConfig(topic),
      t.cluster.growTopic(topic, 2),
      t.cluster.deleteTopic(topic),
      t.cluster.listOffsets([{ topic, partition: 0 }], 'latest'),
    ];
    for (const { reason } of await Promise.allSettled(calls)) {
      expect(reason).toMatchObject({ code: 'UNKNOWN_TOPIC_OR_PARTITION', message: expect.stringContaining(topic) });
    }
  });

  it('finds offsets by end and by time, in the order asked', async () => {
    const topic = await t.topic(2);
    const now = Date.now();
    await writeBatches(t.cluster, topic, [[-30, -10, -20].map((ago) => record('k', 'v', { timestamp: now + ago }))]);
    const both = [1, 0].map((partition) => ({ topic, partition }));
    const offsets = async (position) => (await t.cluster.listOffsets(both, position)).map(({ offset }) => offset);
    expect(await offsets('earliest')).toEqual([0, 0]);
    expect(await offsets('latest')).toEqual([0, 3]);
    expect(await offsets({ timestampMs: now - 20 })).toEqual([0, 1]);
    expect(await offsets({ timestampMs: now })).toEqual([0, 3]);
    expect(await offsets({ timestampMs: -1 })).toEqual([0, 0]);
    const { leader, leaderEpoch } = (await t.cluster.describeTopics([topic]))[0].partitions[0];
    expect(await t.cluster.listOffsets([both[1]], 'latest')).toEqual([{ ...both[1], offset: 3, leader, leaderEpoch }]);
    expect(await t.cluster.listOffsets([], 'latest')).toEqual([]);
  });

  it('deletes records, even part of a batch, and refuses to read below them', async () => {
    const topic = await t.topic();
    await writeBatches(t.cluster, topic, [['a', 'b', 'c'].map((key) => record(key))]);
    await t.cluster.deleteRecords([{ topic, partition: 0, offset: 2 }]);
    expect(await t.cluster.listOffsets([{ topic, partition: 0 }], 'earliest')).toMatchObject([{ offset: 2 }]);
    expect(keysOf(await fetchOne(t.cluster, { topic, offset: 2 }))).toEqual(['c']);
    const { error } = await fetchOne(t.cluster, { topic, offset: 1 });
    expect(error).toMatchObject({ code: 'OFFSET_OUT_OF_RANGE', retriable: false });
  });

  it('rejects what waits and what follows once it is closed', async () => {
    const cluster = t.kind === 'memory' ? memoryCluster() : await connect({ brokers: t.brokers });
    const topic = t.name();
    await cluster.createTopic(topic, { partitions: 1 });
    const { leader } = (await cluster.describeTopics([topic]))[0].partitions[0];
    const writer = cluster.openWriter();
    const waiting = cluster.openReader().fetch(leader, fetchRequest([{ topic }], { maxWaitMs: 600_000 }));
    const outcome = waiting.catch((error) => error);
    await cluster.close();
    const closed = { code: 'CLUSTER_CLOSED', retriable: false };
    expect(await outcome).toMatchObject(closed);
    await expect(cluster.describeTopics([topic])).rejects.toMatchObject(closed);
    await expect(writer.newProducerIdentity()).rejects.toMatchObject(closed);
  });
});
