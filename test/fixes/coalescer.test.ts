import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readRanges } from '../../src/cluster/read-ranges.js';
import { applyPlan, createCoalescer, serializers } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { expectInOrder, provenBy, range, simulate } from './worlds.js';

async function readAll(cluster, topic) {
  const [{ offset: to }] = await cluster.listOffsets([{ topic, partition: 0 }], 'latest');
  const log = [];
  for await (const { records } of readRanges(cluster, [{ topic, partition: 0, from: 0, to }])) log.push(...records);
  return log;
}

const step = fc.record({
  key: fc.constantFrom('a', 'b', 'c'),
  isTombstone: fc.nat(5).map((n) => n === 0),
  pauseMs: fc.nat(12),
});

provenBy(
  'coalescing keeps each key in order, and every confirmed send has its record, through a crash',
  {
    cases: fc.array(step, { minLength: 2, maxLength: 100, size: 'max' }),
    onKafka: range(400).map((i) => ({ key: `k${i % 3}`, isTombstone: i % 41 === 0, pauseMs: i % 4 })),
    runs: 50,
  },
  async (world, steps) => {
    const topic = world.name('pings');
    await world.cluster.createTopic(topic, { partitions: 1 });
    const confirmed = new Map();
    const half = steps.length >> 1;
    for (const indexes of [range(half), range(steps.length - half, half)]) {
      const process = await world.spawn();
      const coalescer = createCoalescer(process.cluster, { topic, intervalMs: 40, logger: silentLogger });
      for (const index of indexes) {
        const { key, isTombstone, pauseMs } = steps[index];
        const record = { key, value: isTombstone ? null : 'v', headers: { index: String(index) } };
        coalescer.send(record).then(
          ({ offset }) => confirmed.set(index, offset),
          () => {},
        );
        await world.wait(pauseMs);
      }
      if (indexes[0] === half) await coalescer.close();
      await process.crash();
      // A request that was on its way may still land, and two producers have no order between them.
      await world.wait(500);
    }
    const log = await readAll(world.cluster, topic);
    const indexOf = (record) => Number(record.headers[0][1]);
    expectInOrder(log, ({ key }) => String(key), indexOf);
    for (const index of range(steps.length - half, half)) expect(confirmed.has(index)).toBe(true);
    for (const [index, offset] of confirmed) {
      expect(String(log[offset].key)).toBe(steps[index].key);
      expect(indexOf(log[offset])).toBeGreaterThanOrEqual(index);
      if (steps[index].isTombstone) expect(log[offset].value).toBeNull();
    }
  },
);

async function open({ cluster }, options) {
  await cluster.createTopic('t', { partitions: 1 });
  const values = () => cluster.records({ topic: 't', partition: 0 }).map(({ value }) => value && String(value));
  return {
    values,
    coalescer: createCoalescer(cluster, { topic: 't', intervalMs: 1000, logger: silentLogger, ...options }),
  };
}

it('writes one record per key per interval, and a reduction loses nothing', () =>
  simulate(async (world) => {
    const { coalescer, values } = await open(world, { valueSerializer: serializers.json(), reduce: (a, b) => a + b });
    for (const _ of range(700)) {
      void coalescer.send({ key: 'a', value: 1 });
      await world.wait(7);
    }
    await coalescer.close();
    expect(values()).toEqual(['143', '143', '143', '143', '128']);
    expect(coalescer.stats()).toEqual({ received: 700, coalesced: 695, heldKeys: 0 });
    await expect(coalescer.send({ key: 'a', value: 1 })).rejects.toMatchObject({ code: 'PRODUCER_CLOSED' });
  }));

it('writes a tombstone in its own interval, and reduces nothing across it', () =>
  simulate(async (world) => {
    const { coalescer, values } = await open(world, { reduce: (a, b) => a + b });
    for (const value of ['1', null, '2', null, '3', '4']) void coalescer.send({ key: 'a', value });
    await world.wait(1900);
    expect(values()).toEqual([null]);
    await world.wait(600);
    expect(values()).toEqual([null, '34']);
  }));

it('fails the value that waits behind a failed tombstone', () =>
  simulate(async (world) => {
    const { coalescer, values } = await open(world);
    world.cluster.inject({ on: 'write', effect: { refuse: 'TOPIC_AUTHORIZATION_FAILED' }, times: 1 });
    const results = await Promise.allSettled([null, 'v'].map((value) => coalescer.send({ key: 'a', value })));
    expect(results.map(({ reason }) => reason.code)).toEqual(['TOPIC_AUTHORIZATION_FAILED', 'EARLIER_SEND_FAILED']);
    await coalescer.close();
    expect(values()).toEqual([]);
  }));

it('copies bytes, tells keys by their bytes, passes keyless records on, and refuses keys past maxKeys', () =>
  simulate(async (world) => {
    const { coalescer, values } = await open(world, { maxKeys: 2 });
    const reused = Buffer.from('2');
    for (const [key, value] of [
      ['é', '1'],
      [Buffer.from('é'), reused],
      [Buffer.of(0xe9), '3'],
    ])
      void coalescer.send({ key, value });
    reused.write('x');
    await coalescer.send({ value: '0' });
    await expect(coalescer.send({ key: 'more', value: '4' })).rejects.toMatchObject({ code: 'BUFFER_FULL' });
    await coalescer.flush();
    expect(values()).toEqual(['0', '2', '3']);
  }));

it('writes the headers as they were when the record was sent', () =>
  simulate(async (world) => {
    const { coalescer } = await open(world, {});
    const headers = { trace: Buffer.from('1'), step: 'first' };
    void coalescer.send({ key: 'a', value: 'v', headers });
    headers.trace.write('2');
    headers.step = 'second';
    await coalescer.close();
    const [record] = world.cluster.records({ topic: 't', partition: 0 });
    expect(record.headers.map(String)).toEqual(['trace,1', 'step,first']);
  }));

it("refuses a stream's record without its key, which would overtake those that are held", () =>
  simulate(async ({ cluster }) => {
    await applyPlan(cluster, { stream: 's', partitions: 1, key: ['id'] });
    const coalescer = createCoalescer(cluster, { stream: 's', intervalMs: 1000 });
    await expect(coalescer.send({ value: '{"id":"a"}' })).rejects.toThrow('key must be given');
    await expect(coalescer.send({ key: null, value: '{"id":"a"}' })).resolves.toMatchObject({ offset: 0 });
    await coalescer.close();
  }));
