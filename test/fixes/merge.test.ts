import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyPlan, createMergingConsumer, createProducer, PermanentError } from '../../src/index.js';
import { PlanRouter, Salter } from '../../src/partitioning/plan/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { latch } from '../consumer/support.js';
import { describeOnKafka } from '../support/clusters.js';
import { countDistinct, expectInOrder, kafkaWorld, member, provenBy, range, simulate } from './worlds.js';

provenBy(
  "a merge restores each producer's send order, through a crash and in a small buffer",
  {
    cases: fc.record({
      buckets: fc.integer({ min: 2, max: 6 }),
      producers: fc.integer({ min: 1, max: 4 }),
      sends: fc.integer({ min: 1, max: 300 }),
      concurrency: fc.constantFrom(1, 2, 64),
      maxBufferedBytes: fc.constantFrom(30_000, 2 ** 26),
    }),
    onKafka: { buckets: 6, producers: 3, sends: 1500, concurrency: 8, maxBufferedBytes: 300_000 },
  },
  async (world, { buckets, producers, sends, ...limits }) => {
    const [stream, group] = ['pay', 'audit'].map(world.name);
    await applyPlan(world.cluster, { stream, partitions: 6, salt: { hot: buckets, warm: 2 } });
    const senders = range(producers).map(() => createProducer(world.cluster, { stream }));
    const pick = (count) => Math.floor(world.random() * count);
    const sending = (async () => {
      for (const index of range(sends)) {
        const [from, key] = [pick(producers), ['hot', 'hot', 'hot', 'warm', 'cold'][pick(5)]];
        void senders[from].send({ key, value: JSON.stringify({ run: `${key} from ${from}`, index }) });
        if (pick(10) === 0) await world.wait(2);
      }
      await Promise.all(senders.map((sender) => sender.close()));
    })();

    const [handled, gaps, overlaps] = [[], [], []];
    for (const until of [sends / 2, sends]) {
      const process = await world.spawn();
      const running = new Set();
      let isAlive = true;
      await createMergingConsumer(process.cluster, {
        ...{ stream, ...member(group), ...limits, gapTimeoutMs: 10_000, onGap: (gap) => gaps.push(gap) },
        async eachRecord(record) {
          const sent = JSON.parse(record.value);
          if (running.has(sent.run)) overlaps.push(sent);
          running.add(sent.run);
          await world.wait(pick(3));
          if (isAlive) handled.push(sent);
          running.delete(sent.run);
        },
      }).start();
      await world.until(() => countDistinct(handled, ({ index }) => index) >= until);
      isAlive = false;
      await process.crash();
    }
    await sending;
    expectInOrder(
      handled,
      ({ run }) => run,
      ({ index }) => index,
    );
    expect({ gaps, overlaps }).toEqual({ gaps: [], overlaps: [] });
  },
);

/** A stream whose salted records the test writes by hand, to leave some out. */
async function byHand(world, options = {}) {
  const plan = { stream: 'pay', partitions: 4, salt: { hot: 4 } };
  await applyPlan(world.cluster, plan);
  const key = Buffer.from('hot');
  const place = (sequence) => new Salter('p1').place(key, sequence, new PlanRouter(plan).bucketsOf(key));
  const write = (...sequences) => {
    for (const n of sequences) world.cluster.append(place(n), [{ ...place(n), value: String(n).padEnd(200) }]);
  };
  const [handled, gaps] = [[], []];
  const start = async (more = {}) => {
    const consumer = createMergingConsumer(world.cluster.client(), {
      ...{
        stream: 'pay',
        ...member('g'),
        onGap: ({ kind, from, to }) => gaps.push([kind, from, to]),
        ...options,
        ...more,
      },
      async eachRecord(record) {
        await options.eachRecord?.(Number(record.value));
        handled.push(Number(record.value));
      },
    });
    await consumer.start();
    return consumer;
  };
  const committed = (sequence) => world.cluster.committed('g', place(sequence))?.offset;
  return { place, write, handled, gaps, start, committed };
}

it('reports a gap at once when its bucket has moved on', () =>
  simulate(async (world) => {
    const { write, start, handled, gaps } = await byHand(world);
    write(0, 1, 3, 4, 5, 6, 7);
    await start();
    await world.until(() => handled.length === 7, 2000);
    expect(handled).toEqual([0, 1, 3, 4, 5, 6, 7]);
    expect(gaps).toEqual([['missing', 2, 2]]);
  }));

it('waits for a missing record without committing past its followers, then goes on, and still handles it late', () =>
  simulate(async (world) => {
    const { write, start, handled, gaps, committed } = await byHand(world);
    write(0, 2);
    await start();
    await world.wait(25_000);
    expect([handled, committed(0), committed(2)]).toEqual([[0], 1, 0]);
    await world.until(() => handled.length === 2, 40_000);
    write(1);
    await world.until(() => handled.length === 3, 2000);
    expect(gaps).toEqual([
      ['missing', 1, 1],
      ['late', 1, 1],
    ]);
  }));

it('waits once, and not for each gap, when a whole bucket is gone', () =>
  simulate(async (world) => {
    const { write, start, handled, gaps } = await byHand(world);
    const present = range(200).filter((n) => n % 4 !== 1);
    write(...present);
    await start();
    await world.until(() => handled.length === present.length, 65_000);
    expect(handled).toEqual(present);
    expect(gaps).toHaveLength(50);
  }));

it('sees no gap in a record that lies behind a long backlog of other keys', () =>
  simulate(async (world) => {
    const eachRecord = () => world.wait(100);
    const { place, write, start, handled, gaps } = await byHand(world, { eachRecord, gapTimeoutMs: 500 });
    for (const n of range(500)) world.cluster.append(place(1), [{ key: `other-${n}`, value: '-1' }]);
    write(0, 1, 2);
    await start({ concurrency: 2, maxBufferedBytes: 50_000 });
    await world.until(() => handled.length === 503);
    expect([handled.filter((n) => n >= 0), gaps]).toEqual([[0, 1, 2], []]);
  }));

it('stays within its buffer while the next record is stuck', () =>
  simulate(async (world) => {
    const stuck = latch();
    const { write, start, handled, gaps } = await byHand(world, { eachRecord: (n) => n === 1 && stuck.opened });
    write(...range(3000));
    const consumer = await start({ maxBufferedBytes: 100_000 });
    await world.wait(120_000);
    expect(handled).toEqual([0]);
    expect(consumer.stats().bufferedBytes).toBeLessThan(110_000);
    stuck.open();
    await world.until(() => handled.length === 3000);
    expect([handled, gaps]).toEqual([range(3000), []]);
  }));

it('holds later records behind a failing one, and goes on when it is skipped', () =>
  simulate(async (world) => {
    const eachRecord = (n) => n === 1 && Promise.reject(new PermanentError('bad'));
    const { place, write, start, handled, gaps } = await byHand(world, { eachRecord });
    write(...range(8));
    const consumer = await start();
    await world.wait(120_000);
    expect(handled).toEqual([0]);
    await consumer.skip({ topic: 'pay', partition: place(1).partition, offset: 0 });
    await world.until(() => handled.length === 7, 1000);
    expect([handled, gaps]).toEqual([[0, 2, 3, 4, 5, 6, 7], []]);
  }));

describeOnKafka('merging in a group of two', (context) => {
  it('gives every bucket to one member, and the other takes over when it stops', async () => {
    const { cluster, until, name } = kafkaWorld(context);
    const [stream, group] = ['pay', 'audit'].map(name);
    await applyPlan(cluster, { stream, partitions: 4, salt: { hot: 4 } });
    const handled = [];
    const eachRecord = (record) => handled.push(Number(record.value));
    const options = { stream, ...member(group), instanceId: undefined, eachRecord };
    const [first, second] = range(2).map(() => createMergingConsumer(cluster, options));
    const producer = createProducer(cluster, { stream });
    const send = (numbers) => producer.sendBatch(numbers.map((n) => ({ key: 'hot', value: String(n) })));
    await first.start();
    await second.start();
    await send(range(100));
    await until(() => handled.length === 100);
    expect([first, second].map((consumer) => consumer.stats().partitions.length)).toEqual([4, 0]);
    await first.stop();
    await send(range(100, 100));
    await until(() => handled.length === 200);
    await Promise.all([second.stop(), producer.close()]);
    expect(handled).toEqual(range(200));
  });
});

it.each([{ orderBy: 'partition' }, { topic: 't' }, { conflate: true }, { gapTimeoutMs: 0 }])('refuses %o', (option) => {
  const options = { stream: 's', group: 'g', eachRecord() {}, ...option };
  expect(() => createMergingConsumer(memoryCluster(), options)).toThrow(`${Object.keys(option)[0]} must be`);
});
