import { describe, expect, it, onTestFinished } from 'vitest';
import { partitionFor, SCHEME_NAMES } from '../../src/partitioning/index.js';
import { createProducer } from '../../src/producer/index.js';
import { serializers } from '../../src/serialization/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { outcomeOf, range, readTopic, recordingLogger, valuesOf } from './helpers.js';

describeOnBoth('the producer', (t) => {
  async function open(partitions, options = {}, config = undefined) {
    const topic = await t.topic(partitions, config);
    const producer = createProducer<unknown, unknown>(t.cluster, { topic, ...options });
    onTestFinished(() => producer.close());
    return { topic, producer, read: () => readTopic(t.cluster, topic) };
  }

  it('writes unawaited sends of one key in call order, starting before it has metadata', async () => {
    const { topic, producer, read } = await open(12);
    const places = await Promise.all(range(50).map((n) => producer.send({ key: 'order-1', value: `${n}` })));
    expect(places).toEqual(range(50).map((offset) => ({ topic, partition: 10, offset })));
    expect(valuesOf(await read())).toEqual(range(50).map(String));
  });

  it("places keys as Java's producer does, and leaves their bytes alone", async () => {
    const { producer, read } = await open(12);
    const keys = ['order-1', 'order-2', 'café', '東京', '', Buffer.from([0, 0xfe, 0xff])];
    const expected = [10, 3, 6, 7, 9, partitionFor(keys[5], 12)];
    for (const _ of range(20)) await producer.sendBatch(keys.map((key, index) => ({ key, value: `${index}` })));
    const records = await read();
    expect(records).toHaveLength(120);
    for (const { key, value, partition } of records) {
      expect([key, partition]).toEqual([Buffer.from(keys[Number(value)]), expected[Number(value)]]);
    }
  });

  it('applies each named partitioner', async () => {
    const topic = await t.topic(12);
    const keys = range(20).map((n) => `clé-${n}`);
    for (const partitioner of SCHEME_NAMES) {
      const producer = createProducer(t.cluster, { topic, partitioner });
      const places = await producer.sendBatch(keys.map((key) => ({ key, value: '' })));
      expect(places.map((at) => at.partition)).toEqual(keys.map((key) => partitionFor(key, 12, partitioner)));
      await producer.close();
    }
  });

  it('stores headers, timestamps and tombstones, and copies buffers that the caller reuses', async () => {
    const { producer, read } = await open(1);
    const timestamp = Date.now() - 1000;
    const reused = Buffer.from('first');
    const headers = [['a', '1'] as const, ['a', reused] as const, ['é', null] as const];
    const sends = [
      producer.send({ key: reused, value: reused, headers, timestamp }),
      producer.send({ key: null, value: null, headers: { kept: '', absent: undefined } }),
    ];
    reused.fill('x');
    await Promise.all(sends);
    const first = Buffer.from('first');
    expect(await read()).toMatchObject([
      {
        key: first,
        value: first,
        timestamp,
        headers: [
          ['a', Buffer.from('1')],
          ['a', first],
          ['é', null],
        ],
      },
      { key: null, value: null, headers: [['kept', Buffer.alloc(0)]] },
    ]);
  });

  it('keeps records without a key together within a batch, and spreads the batches', async () => {
    const { producer } = await open(4);
    const used = [];
    for (const _ of range(4)) {
      const places = await producer.sendBatch(range(10).map(() => ({ value: 'v' })));
      used.push(...new Set(places.map((at) => at.partition)));
    }
    expect(used.sort()).toEqual([0, 1, 2, 3]);
  });

  it('refuses a partition outside the topic, and never wraps it', async () => {
    const { producer, read } = await open(4);
    for (const partition of [4, 6, -1, 1.5, Number.NaN, '1' as never]) {
      await expect(producer.send({ key: 'k', value: '', partition })).rejects.toThrow(/key k\. With 4 partitions/);
    }
    await producer.send({ key: 'k', value: '', partition: 3 });
    expect(await read()).toMatchObject([{ partition: 3 }]);
  });

  it('shows a custom partitioner the typed key and value, and checks its answer', async () => {
    const partitioner = ({ key, value }, partitions) => value.shard ?? Number(key) % partitions;
    const typed = { keySerializer: serializers.int64(), valueSerializer: serializers.json() };
    const { producer } = await open(4, { partitioner, ...typed });
    expect(await producer.send({ key: 7n, value: {} })).toMatchObject({ partition: 3 });
    expect(await producer.send({ key: 7n, value: { shard: 1 } })).toMatchObject({ partition: 1 });
    for (const shard of [-1, 0.5, 4]) {
      await expect(producer.send({ key: 7n, value: { shard } })).rejects.toThrow(
        `gave ${shard} as the partition of key 0x0000000000000007`,
      );
    }
  });

  it("fails a record that is too large with its key's later ones, and no other key's", async () => {
    const { producer, read } = await open(1, {}, { 'max.message.bytes': '5000' });
    const records = [
      ['a', 'a1'],
      ['b', 'b1'],
      ['a', 'x'.repeat(6000)],
      ['b', 'b2'],
      ['a', 'a3'],
      ['b', 'b3'],
    ];
    const error = await producer.sendBatch(records.map(([key, value]) => ({ key, value }))).catch((error) => error);
    expect(error.results.map((result) => result.code ?? result.offset)).toEqual([
      0,
      1,
      'MESSAGE_TOO_LARGE',
      2,
      'EARLIER_SEND_FAILED',
      3,
    ]);
    await producer.send({ key: 'a', value: 'again' });
    expect(valuesOf(await read())).toEqual(['a1', 'b1', 'b2', 'b3', 'again']);
  });

  it('writes a burst that is larger than its buffer and than the largest batch', async () => {
    const { producer, read } = await open(2, { maxBufferedBytes: 200_000 }, { 'max.message.bytes': '50000' });
    const sent = producer.sendBatch(range(3000).map((n) => ({ key: 'k', value: `${n}`.padEnd(500) })));
    expect(producer.stats().bufferedBytes).toBeLessThanOrEqual(200_000);
    await sent;
    expect(valuesOf(await read()).map(Number)).toEqual(range(3000));
    expect(producer.stats()).toMatchObject({ delivered: 3000, pending: 0, bufferedBytes: 0, waitingBytes: 0 });
  });

  it('flushes on close, and refuses sends afterwards', async () => {
    const { producer, read } = await open(3);
    const outcomes = range(1000).map((n) => outcomeOf(producer.send({ key: `k${n % 10}`, value: `${n}` })));
    await producer.close();
    expect(await read()).toHaveLength(1000);
    expect(new Set(await Promise.all(outcomes))).toEqual(new Set(['written']));
    expect(await outcomeOf(producer.send({ value: '' }))).toBe('PRODUCER_CLOSED');
  });

  it('follows a larger partition count, and reports the share of keys that moved', async () => {
    const changes = [];
    const logger = recordingLogger();
    const onPartitionCountChange = (change) => changes.push(change);
    const { topic, producer } = await open(6, { metadataMaxAgeMs: 20, logger, onPartitionCountChange });
    const send = async () => (await producer.send({ key: 'order-1', value: '' })).partition;
    expect(await send()).toBe(4);
    await t.cluster.growTopic(topic, 12);
    await waitFor(async () => (await send()) === 10);
    expect(changes).toEqual([{ topic, from: 6, to: 12, movedShare: 0.5 }]);
    expect(logger.lines.join()).toContain('from 6 to 12 partitions. About 50% of keys move');
  });

  it('names a missing topic, and does not create it', async () => {
    const topic = t.name();
    const producer = createProducer(t.cluster, { topic });
    await expect(producer.send({ value: '' })).rejects.toThrow(`${topic}: there is no such topic`);
    expect(await t.cluster.describeTopics([topic])).toEqual([]);
    await t.cluster.createTopic(topic, { partitions: 1 });
    expect(await producer.send({ value: '' })).toMatchObject({ offset: 0 });
    await producer.close();
  });

  it.each(['gzip', 'snappy', 'lz4'])('writes with %s', async (compression) => {
    const { producer, read } = await open(1, { compression });
    const values = range(200).map((n) => `${n} `.repeat(50));
    await producer.sendBatch(values.map((value) => ({ key: 'k', value })));
    expect(valuesOf(await read())).toEqual(values);
  });
});

describe('bad input', () => {
  it.each([
    [{}, 'either a topic or a stream'],
    [{ topic: 'a', stream: 'a' }, 'either a topic or a stream'],
    [{ topic: 'a b' }, 'a legal topic name'],
    [{ topic: 't', partitioner: 'murmur3' }, 'There is no partitioner "murmur3"'],
    [{ topic: 't', partitoner: 'java' }, 'Did you mean partitioner?'],
    [{ topic: 't', compression: 'zip' }, "received 'zip'"],
    [{ topic: 't', maxBufferedBytes: 0 }, 'maxBufferedBytes must be'],
    [{ topic: 't', valueSerializer: JSON.stringify }, 'an object with a serialize method'],
  ])('refuses the options %j', (options, message) => {
    expect(() => createProducer(memoryCluster(), options as never)).toThrow(message);
  });

  it.each([
    [undefined, 'it is undefined'],
    [{ key: 7, value: '' }, 'its key is of type number'],
    [{ key: 'k', value: {} }, 'or set valueSerializer'],
    [{ key: 'k' }, 'Pass null to write a tombstone'],
    [{ key: 'k', value: 'v', topic: 'other' }, 'it names another topic'],
    [{ key: 'k', value: 'v', partition: 0, offset: 7 }, 'it is a consumed record'],
    [{ value: '', headers: { n: 1 } }, 'header "n" is of type number'],
    [{ value: '', timestamp: new Date() }, 'its timestamp must be'],
    [{ key: '', value: '' }, 'places an empty key at random'],
  ])('rejects the record %j and goes on', async (record, message) => {
    const cluster = memoryCluster();
    await cluster.createTopic('t', { partitions: 1 });
    const producer = createProducer(cluster, { topic: 't', partitioner: 'librdkafka' });
    await expect(producer.send(record as never)).rejects.toThrow(message);
    expect(await producer.send({ key: 'k', value: '' })).toMatchObject({ offset: 0 });
    await cluster.close();
  });
});
