import { expect, it } from 'vitest';
import { describeOnBoth } from '../support/clusters.js';
import { bytes, fetchOne, fetchRequest, keysOf, leaderOf, rawProducer, record, writeBatches } from './port-helpers.js';

const batchOf = (...keys) => keys.map((key) => record(key));

describeOnBoth('records', (t) => {
  it.each(['none', 'gzip', 'snappy', 'lz4'])('keeps every byte, null and header under %s', async (compression) => {
    const topic = await t.topic();
    const headers = [
      ['trace', bytes('1')],
      ['trace', null],
      ['größe', bytes('')],
    ];
    const records = [
      record([0x00, 0xfe, 0xff], 'x'.repeat(70_000), { headers }),
      record('', '', { timestamp: Date.now() - 2 ** 38 }),
      record(null, null),
    ];
    await writeBatches(t.cluster, topic, [records], 0, { compression });
    const result = await fetchOne(t.cluster, { topic });
    expect(result).toMatchObject({ nextOffset: 3, endOffset: 3 });
    const plain = result.records.map(({ offset, timestamp, key, value, headers }) => ({
      offset,
      timestamp,
      key,
      value,
      headers,
    }));
    expect(plain).toEqual(records.map((data, offset) => ({ ...data, offset })));
  });

  it('answers a repeated batch with its first offset, and stores it once', async () => {
    const topic = await t.topic();
    const { write } = await rawProducer(t.cluster, topic);
    expect(await write(0, batchOf('a', 'b'))).toEqual({ firstOffset: 0 });
    expect(await write(2, batchOf('c'))).toEqual({ firstOffset: 2 });
    expect(await write(0, batchOf('a', 'b'))).toEqual({ firstOffset: 0 });
    expect(keysOf(await fetchOne(t.cluster, { topic }))).toEqual(['a', 'b', 'c']);
  });

  it('refuses a gap in the sequence, and a repeat from more than five batches ago', async () => {
    const { write } = await rawProducer(t.cluster, await t.topic());
    for (let sequence = 0; sequence < 6; sequence++) await write(sequence, batchOf('a'));
    const refused = { error: { code: 'OUT_OF_ORDER_SEQUENCE_NUMBER', retriable: false } };
    expect(await write(7, batchOf('a'))).toMatchObject(refused);
    expect(await write(0, batchOf('a'))).toMatchObject(refused);
    expect(await write(1, batchOf('a'))).toEqual({ firstOffset: 1 });
  });

  it('starts the sequence again in a higher epoch, which fences the lower', async () => {
    const topic = await t.topic();
    const { writer, producer, leader, write } = await rawProducer(t.cluster, topic);
    await write(0, batchOf('a'));
    const next = { topic, partition: 0, producer: { ...producer, epoch: producer.epoch + 1 }, firstSequence: 0 };
    expect(await writer.write(leader, [{ ...next, records: batchOf('b') }])).toEqual([{ firstOffset: 1 }]);
    expect(await write(1, batchOf('c'))).toMatchObject({ error: { code: 'INVALID_PRODUCER_EPOCH' } });
  });

  it('gives each batch of a request its own result, in order', async () => {
    const topic = await t.topic(1, { 'max.message.bytes': '1000' });
    const { writer, producer, leader } = await rawProducer(t.cluster, topic);
    const batch = (partition, value) => ({
      topic,
      partition,
      producer,
      firstSequence: 0,
      records: [record('k', value)],
    });
    expect(await writer.write(leader, [batch(7, 'v'), batch(0, 'v'.repeat(2000))])).toMatchObject([
      { error: { code: 'UNKNOWN_TOPIC_OR_PARTITION', retriable: true } },
      { error: { code: 'MESSAGE_TOO_LARGE', retriable: false } },
    ]);
    expect(await writer.write(leader, [batch(7, 'v'), batch(0, 'v')])).toMatchObject([
      { error: {} },
      { firstOffset: 0 },
    ]);
  });

  it('refuses a record without a key on a compacted topic', async () => {
    const { write } = await rawProducer(t.cluster, await t.topic(1, { 'cleanup.policy': 'compact' }));
    expect(await write(0, [record(null, 'v')])).toMatchObject({ error: { code: 'INVALID_RECORD', retriable: false } });
  });

  it('reads from the middle of a batch, nothing at the end, and an error past it', async () => {
    const topic = await t.topic();
    await writeBatches(t.cluster, topic, [batchOf('a', 'b', 'c')]);
    expect(keysOf(await fetchOne(t.cluster, { topic, offset: 1 }))).toEqual(['b', 'c']);
    expect(await fetchOne(t.cluster, { topic, offset: 3 })).toEqual({
      records: [],
      nextOffset: 3,
      endOffset: 3,
      wireBytes: 0,
    });
    expect(await fetchOne(t.cluster, { topic, offset: 4 })).toMatchObject({ error: { code: 'OFFSET_OUT_OF_RANGE' } });
  });

  it('returns whole batches within the limit, and the first one whatever its size', async () => {
    const topic = await t.topic();
    await writeBatches(
      t.cluster,
      topic,
      ['a', 'b', 'c'].map((key) => [record(key, 'v'.repeat(1000))]),
    );
    expect(await fetchOne(t.cluster, { topic, maxBytes: 1 })).toMatchObject({ nextOffset: 1, endOffset: 3 });
    const two = await fetchOne(t.cluster, { topic, maxBytes: 2600 });
    expect(keysOf(two)).toEqual(['a', 'b']);
    expect(two.wireBytes).toBeGreaterThan(2000);
    expect(two.wireBytes).toBeLessThanOrEqual(2600);
  });

  it('fills a reply in the order of the request, with an error only where it belongs', async () => {
    const topic = await t.topic(7);
    const [{ partitions }] = await t.cluster.describeTopics([topic]);
    const leaders = partitions.map(({ leader }) => leader);
    const leader = leaders.find((id, index) => leaders.lastIndexOf(id) > index);
    const [low, high] = [leaders.indexOf(leader), leaders.lastIndexOf(leader)];
    for (const partition of [low, high]) await writeBatches(t.cluster, topic, [batchOf('a')], partition);
    const asked = [{ topic, partition: high }, { topic: t.name() }, { topic, partition: low }];
    expect(await t.cluster.openReader().fetch(leader, fetchRequest(asked, { maxBytes: 1 }))).toMatchObject([
      { nextOffset: 1 },
      { error: { code: 'UNKNOWN_TOPIC_OR_PARTITION' } },
      { records: [], nextOffset: 0, endOffset: 1 },
    ]);
  });

  it('refuses a leader epoch that the broker has not reached', async () => {
    const { error } = await fetchOne(t.cluster, { topic: await t.topic(), leaderEpoch: 99 });
    expect(error).toMatchObject({ code: 'UNKNOWN_LEADER_EPOCH', retriable: true });
  });

  it('ends a waiting fetch when a record arrives, or when its reader closes', async () => {
    const topic = await t.topic();
    const leader = await leaderOf(t.cluster, topic);
    const reader = t.cluster.openReader();
    const wait = (offset) => reader.fetch(leader, fetchRequest([{ topic, offset }], { maxWaitMs: 600_000 }));
    const first = wait(0);
    await writeBatches(t.cluster, topic, [batchOf('a')]);
    expect(keysOf((await first)[0])).toEqual(['a']);
    const second = wait(1);
    reader.close();
    await expect(second).rejects.toMatchObject({ retriable: false });
    await expect(wait(0)).rejects.toMatchObject({ retriable: false });
  });
});
