import fc from 'fast-check';
import { expect } from 'vitest';
import { applyPlan, compositeKey, createConsumer, createProducer, splitCompositeKey } from '../../src/index.js';
import { countDistinct, expectInOrder, groupBy, member, provenBy, range } from './worlds.js';

const numberOf = (record) => Number(record.value);
const keyOf = (record) => record.key.toString();
const parts = fc.constantFrom('a', 'b', 'a|b', 'a\\', '', '|', '東京');

/** Sends one record for each key, and reads with one group for each of `readers`, crashing each halfway. */
async function sendAndRead(world, plan, keys, readers = [{ group: world.name('all') }]) {
  const { stream } = plan;
  await applyPlan(world.cluster, plan);
  const producer = createProducer(world.cluster, { stream });
  await Promise.all(keys.map((key, index) => producer.send({ key, value: String(index) })));
  await producer.close();

  const handled = [];
  for (const until of [keys.length / 2, keys.length]) {
    const process = await world.spawn();
    let isAlive = true;
    const start = ({ group, ...part }) => {
      async function eachRecord(record) {
        await world.wait(world.random() * 4);
        if (isAlive) handled.push({ ...record, group });
      }
      return createConsumer(process.cluster, { stream, ...member(group), ...part, concurrency: 4, eachRecord }).start();
    };
    await Promise.all(readers.map(start));
    await world.until(() => countDistinct(handled, numberOf) >= until);
    isAlive = false;
    await process.crash();
  }
  for (const record of handled) expect(keyOf(record)).toBe(keys[numberOf(record)]);
  return handled;
}

provenBy(
  'a composite key keeps each (tenant, sub-id) in order, and apart from every other',
  {
    cases: fc.array(fc.tuple(parts, parts), { minLength: 1, maxLength: 120, size: 'max' }),
    onKafka: range(600).map((i) => [['a|b', 'a'][i % 2], ['c', 'b|c', `${i % 31}`][i % 3]]),
  },
  async (world, pairs) => {
    const keys = pairs.map((pair) => compositeKey(...pair));
    const handled = await sendAndRead(world, { stream: world.name('orders'), partitions: 6 }, keys);
    for (const record of handled) expect(splitCompositeKey(record.key)).toEqual(pairs[numberOf(record)]);
    expectInOrder(handled, (record) => JSON.stringify(pairs[numberOf(record)]), numberOf);
  },
);

for (const inTwoGroups of [false, true]) {
  provenBy(
    `tenant topics keep every key in order, read by ${inTwoGroups ? 'a group each' : 'one group'}`,
    {
      cases: fc.array(fc.tuple(parts, fc.nat(5)), { minLength: 1, maxLength: 120, size: 'max' }),
      onKafka: range(600).map((i) => [['a', 'a|b', 'b'][i % 3], i % 20]),
      runs: 15,
    },
    async (world, pairs) => {
      const [stream, big, rest] = ['orders', 'big', 'rest'].map(world.name);
      const plan = { stream, partitions: 3, tenants: { a: { partitions: 4 } } };
      const groups = [
        { group: big, tenant: 'a', follows: rest },
        { group: rest, exceptTenants: ['a'], follows: big },
      ];
      const keys = pairs.map((pair) => compositeKey(...pair));
      const handled = await sendAndRead(world, plan, keys, inTwoGroups ? groups : undefined);
      for (const record of handled) {
        const isBig = pairs[numberOf(record)][0] === 'a';
        expect(record.topic).toBe(isBig ? `${stream}.tenant.a` : stream);
        if (inTwoGroups) expect(record.group).toBe(isBig ? big : rest);
      }
      expectInOrder(handled, keyOf, numberOf);
    },
  );
}

provenBy(
  'salt spreads the named key over N partitions under its own name, and keeps the others in order',
  {
    cases: fc.record({
      buckets: fc.integer({ min: 2, max: 8 }),
      keys: fc.array(fc.constantFrom('hot', 'hot', 'hot:0', 'hot:1', 'cold'), {
        minLength: 1,
        maxLength: 120,
        size: 'max',
      }),
    }),
    onKafka: { buckets: 8, keys: range(400).map((i) => ['hot', 'hot:0', 'hot', `cold-${i % 7}`][i % 4]) },
  },
  async (world, { buckets, keys }) => {
    const handled = await sendAndRead(
      world,
      { stream: world.name('pay'), partitions: 8, salt: { hot: buckets } },
      keys,
    );
    for (const [key, records] of groupBy(handled, keyOf)) {
      const expected = key === 'hot' ? Math.min(buckets, countDistinct(records, numberOf)) : 1;
      expect(countDistinct(records, (record) => record.partition)).toBe(expected);
    }
    expectInOrder(
      handled.filter((record) => keyOf(record) !== 'hot'),
      keyOf,
      numberOf,
    );
  },
);
