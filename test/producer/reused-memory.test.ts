import { expect, it, onTestFinished } from 'vitest';
import { ClusterError, createProducer } from '../../src/index.js';
import { describeOnBoth, describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { outcomeOf, range, readTopic } from './helpers.js';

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

describeOnBoth('the copy of a value', (t) => {
  /** `intercept` gets each write as a function, to call or not. */
  function intercepted(intercept) {
    const openWriter = () => {
      const writer = t.cluster.openWriter();
      const write = writer.write.bind(writer);
      return Object.assign(writer, { write: (...request) => intercept(() => write(request[0], request[1])) });
    };
    return new Proxy(t.cluster, {
      get: (real, name) => (name === 'openWriter' ? openWriter : (real[name].bind?.(real) ?? real[name])),
    });
  }

  /** Sends values that would take over any memory that was released. */
  async function churn(bytes) {
    const producer = createProducer(t.cluster, { topic: await t.topic() });
    for (const _ of range(3)) await producer.sendBatch(range(40).map(() => ({ value: Buffer.alloc(bytes, '#') })));
    await producer.close();
  }

  it.each([2000, 50_000])('outlasts its neighbours while a retry needs it: %d bytes', async (bytes) => {
    const [held, free] = [await t.topic(), await t.topic()];
    let isDown = true;
    const down = new ClusterError('down', { code: 'NETWORK_EXCEPTION', retriable: true });
    const cluster = intercepted((write) => (isDown ? Promise.reject(down) : write()));
    const producers = [createProducer(cluster, { topic: held }), createProducer(t.cluster, { topic: free })];
    const sends = range(80).map((id) => producers[id % 2].send({ key: `${id}`, value: valueFor(id, bytes) }));
    await producers[1].close();
    await churn(bytes);
    isDown = false;
    await Promise.all([...sends, producers[0].close()]);
    const records = await readTopic(t.cluster, held);
    expect(records).toHaveLength(40);
    expect(damaged(records, bytes)).toEqual([]);
  });

  it('outlasts a send that was given up while its write was under way', async () => {
    const topic = await t.topic();
    let lateWrite;
    const cluster = intercepted((write) => {
      lateWrite = write;
      return new Promise(() => {});
    });
    const producer = createProducer(cluster, { topic, deliveryTimeoutMs: 3000 });
    expect(await outcomeOf(producer.send({ key: 'k', value: valueFor('k', 50_000) }))).toBe('OUTCOME_UNKNOWN');
    await churn(50_000);
    await lateWrite();
    await producer.close();
    const records = await readTopic(t.cluster, topic);
    expect(records).toHaveLength(1);
    expect(damaged(records, 50_000)).toEqual([]);
  });

  it('stays as it was for a partitioner that keeps it', async () => {
    const seen = [];
    const partitioner = ({ keyBytes, valueBytes }) => {
      seen.push({ key: keyBytes, value: valueBytes });
      return 0;
    };
    const producer = createProducer(t.cluster, { topic: await t.topic(), partitioner });
    await producer.send({ key: 'k', value: valueFor('k', 50_000) });
    await producer.close();
    await churn(50_000);
    expect(seen).toHaveLength(1);
    expect(damaged(seen, 50_000)).toEqual([]);
  });

  it('has the UTF-8 bytes of a long text', async () => {
    const topic = await t.topic();
    const producer = createProducer(t.cluster, { topic });
    const texts = [511, 512, 20_000].flatMap((length) => ['a'.repeat(length), 'é東😀\ud800'.repeat(length)]);
    for (const value of texts) await producer.send({ value });
    await producer.close();
    const records = await readTopic(t.cluster, topic);
    expect(records.map(({ value }, index) => value.equals(Buffer.from(texts[index])))).toEqual(texts.map(() => true));
  });
});
