import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyPlan, createConsumer, createProducer, createRekeyer, sourceOf } from '../../src/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { eventsOf } from '../consumer/support.js';
import { countDistinct, expectInOrder, member, provenBy, range, simulate } from './worlds.js';

provenBy(
  're-keying keeps each source key in order within each new key, through a crash',
  {
    cases: fc.array(fc.tuple(fc.nat(5), fc.nat(3)), { minLength: 1, maxLength: 150, size: 'max' }),
    onKafka: range(2000).map((i) => [i % 37, i % 5]),
  },
  async (world, pairs) => {
    const { cluster } = world;
    const [stream, topic, group, reader] = ['rides', 'cities', 'rekey', 'reader'].map(world.name);
    await applyPlan(cluster, { stream, partitions: 4 });
    await cluster.createTopic(topic, { partitions: 3 });
    const producer = createProducer(cluster, { stream });
    const sent = await producer.sendBatch(
      pairs.map(([ride, city], id) => ({ key: `ride-${ride}`, value: JSON.stringify({ id, city: `city-${city}` }) })),
    );
    await producer.close();
    const arrived = [];
    const eachRecord = (record) => arrived.push({ key: String(record.key), source: sourceOf(record) });
    const consumer = createConsumer(cluster, { topic, ...member(reader), eachRecord });
    await consumer.start();

    const idOf = ({ source }) => Number(source.businessId);
    for (const until of [pairs.length / 2, pairs.length]) {
      const process = await world.spawn();
      const options = { stream, ...member(group), maxBatch: 3, concurrency: 8, businessId: { field: 'id' } };
      await createRekeyer(process.cluster, { ...options, to: { topic }, key: { field: 'city' } }).start();
      await world.until(() => countDistinct(arrived, idOf) >= until);
      await process.crash();
    }
    await consumer.stop();
    for (const record of arrived) {
      const [ride, city] = pairs[idOf(record)];
      expect(record).toMatchObject({
        key: `city-${city}`,
        source: { ...sent[idOf(record)], key: Buffer.from(`ride-${ride}`) },
      });
    }
    expectInOrder(arrived, ({ key, source }) => `${source.key} in ${key}`, idOf);
  },
);

const [IN, OUT] = ['in', 'out'].map((topic) => ({ topic, partition: 0 }));

async function startWith({ cluster }, records, options) {
  for (const topic of ['in', 'out', 'dead']) await cluster.createTopic(topic, { partitions: 1 });
  cluster.append(IN, records);
  const rekeyer = createRekeyer(cluster, {
    topic: 'in',
    ...member('g'),
    to: { topic: 'out' },
    key: { field: 'to' },
    ...options,
  });
  const failures = eventsOf(rekeyer, 'failed');
  await rekeyer.start();
  return failures;
}

it('neither commits nor dead-letters while the destination takes no writes', () =>
  simulate(async (world) => {
    const { cluster } = world;
    const mend = cluster.inject({ on: 'write', topic: 'out', effect: { refuse: 'NOT_ENOUGH_REPLICAS' } });
    const options = { to: { topic: 'out', deliveryTimeoutMs: 500 }, deadLetter: { topic: 'dead', afterAttempts: 1 } };
    const failures = await startWith(world, [{ key: 'a', value: '{"to":"x"}' }], options);
    await world.until(() => failures.length > 3);
    expect(cluster.committed('g', IN).offset).toBe(0);
    mend();
    await world.until(() => cluster.committed('g', IN).offset === 1);
    expect([cluster.records(OUT).length, cluster.records({ topic: 'dead', partition: 0 }).length]).toEqual([1, 0]);
  }));

it('dead-letters nothing while the destination is missing, and only the record that it refuses', () =>
  simulate(async (world) => {
    const { cluster } = world;
    const records = [
      { key: 'a', value: '{"to":"x"}' },
      { key: 'b', value: '{"to":"y"}' },
    ];
    const partitioner = ({ keyBytes }) => (String(keyBytes) === 'y' ? -1 : 0);
    const options = { to: { topic: 'later', partitioner }, deadLetter: { topic: 'dead', afterAttempts: 1 } };
    const failures = await startWith(world, records, options);
    const deadKeys = () => cluster.records({ topic: 'dead', partition: 0 }).map(({ key }) => String(key));
    await world.until(() => failures.length > 3 || deadKeys().length > 0);
    expect(deadKeys()).toEqual([]);
    await cluster.createTopic('later', { partitions: 1 });
    await world.until(() => cluster.committed('g', IN).offset === 2);
    expect(deadKeys()).toEqual(['b']);
  }));

it("writes format 1 of the source header, with the user's headers and the timestamp", () =>
  simulate(async (world) => {
    const headers = [
      ['trace', Buffer.from('t')],
      ['keylane-epoch', Buffer.from('7')],
    ];
    const records = [
      { key: 'skip', value: 'v' },
      { key: 'a', value: 'v', headers, timestamp: 5 },
    ];
    const options = { key: async () => 42, value: ({ value }) => `${value}!`, businessId: { header: 'trace' } };
    await startWith(world, records, { ...options, filter: ({ key }) => String(key) !== 'skip' });
    await world.until(() => world.cluster.committed('g', IN).offset === 2);
    const written = world.cluster.records(OUT);
    expect(written.map(({ key, value, timestamp }) => `${key} ${value} ${timestamp}`)).toEqual(['42 v! 5']);
    expect(written[0].headers.map(([name, value]) => `${name}=${value}`)).toEqual([
      'trace=t',
      'keylane-source={"format":1,"topic":"in","partition":0,"offset":1,"version":{"epoch":0,"topic":"in","partition":0,"offset":1},"businessId":"t"}',
      'keylane-source-key=a',
    ]);
  }));

it.each([
  ['{"other":1}', 'no new key'],
  ['{"to":9007199254740993.0}', 'too large to read exactly'],
])('blocks the source key of %s instead of misplacing it', (value, reason) =>
  simulate(async (world) => {
    const failures = await startWith(world, [{ key: 'a', value }]);
    await world.until(() => failures.length > 0);
    expect(failures[0].error.message).toContain(reason);
    expect(world.cluster.records(OUT)).toEqual([]);
  }),
);

it('refuses to feed itself, and sourceOf refuses a record from elsewhere', () => {
  for (const topic of ['in', ['x', 'in'], /^i/]) {
    const options = { topic, group: 'g', to: { topic: 'in' }, key: { field: 'a' } };
    expect(() => createRekeyer(memoryCluster(), options)).toThrow('another topic');
  }
  expect(() => sourceOf({ headerList: [] })).toThrow('no rekeyer wrote it');
});
