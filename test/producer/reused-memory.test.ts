import { expect, it, onTestFinished } from 'vitest';
import { createProducer } from '../../src/index.js';
import { describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { range, readTopic } from './helpers.js';

const valueFor = (id, bytes) => Buffer.alloc(bytes, `record ${id};`);

/** The keys whose values are not what was sent. */
const damaged = (records, bytes) =>
  records.filter(({ key, value }) => !value.equals(valueFor(key, bytes))).map(({ key }) => String(key));

describeOnKafka('memory that the producer uses again', (t) => {
  it('is left alone while requests queue for a full socket', async () => {
    const topic = await t.topic(1);
    const [{ partitions }] = await t.cluster.describeTopics([topic]);
    const writer = t.cluster.openWriter();
    onTestFinished(() => writer.close());
    const producer = await writer.newProducerIdentity();
    const write = (id) => {
      const records = [{ key: Buffer.from(`${id}`), value: valueFor(id, 900_000), headers: [], timestamp: Date.now() }];
      return writer.write(partitions[0].leader, [{ topic, partition: 0, producer, firstSequence: id, records }]);
    };
    await waitFor(async () => !(await write(0))[0].error);
    const ids = range(30).slice(1);
    expect(await Promise.all(ids.map(write))).toEqual(ids.map((firstOffset) => [{ firstOffset }]));
    expect(damaged(await readTopic(t.cluster, topic), 900_000)).toEqual([]);
  });

  it.each([
    ['none', 900_000, 24],
    ['none', 2000, 5000],
    ['gzip', 300_000, 24],
    ['lz4', 300_000, 24],
  ] as const)('never mixes the records of two producers: %s, %d bytes', async (compression, bytes, count) => {
    const topic = await t.topic(6);
    const producers = range(2).map(() => createProducer(t.cluster, { topic, compression }));
    onTestFinished(() => Promise.all(producers.map((producer) => producer.close())).then(() => {}));
    const sends = [];
    for (const id of range(count)) {
      const producer = producers[id % 2];
      await producer.ready();
      sends.push(producer.send({ key: `${id}`, value: valueFor(id, bytes) }));
    }
    await Promise.all(sends);
    const records = await readTopic(t.cluster, topic);
    expect(records).toHaveLength(count);
    expect(damaged(records, bytes)).toEqual([]);
  });
});
