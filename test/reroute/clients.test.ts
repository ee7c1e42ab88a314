import { describe, expect, test } from 'vitest';
import { applyPlan, createConsumer, createProducer, partitionFor } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { crashMidChange, KEYS, MOVING, numberedTraffic, plan, STAYING, simulated } from './support.js';

const codeOf = (sending) =>
  sending.then(
    () => 'sent',
    ({ code }) => code,
  );

function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

describe('a stream producer', () => {
  test(
    'holds only the keys that move, for a little more than a lease',
    simulated(async ({ cluster, clock, wait }) => {
      await applyPlan(cluster, plan(2));
      const traffic = numberedTraffic(cluster, 's');
      await traffic.send(STAYING);
      const longest = { [MOVING]: 0, [STAYING]: 0 };
      const applying = applyPlan(cluster, plan(4));
      for (let step = 0; step < 200; step++, await wait(10)) {
        const sentMs = clock.monotonicMs();
        for (const key of [MOVING, STAYING]) {
          traffic
            .send(key)
            .then(() => Object.assign(longest, { [key]: Math.max(longest[key], clock.monotonicMs() - sentMs) }));
        }
      }
      await applying;
      expect(longest[STAYING]).toBeLessThan(10);
      expect(longest[MOVING]).toBeGreaterThan(800);
      expect(longest[MOVING]).toBeLessThan(1300);
    }),
  );

  test(
    'that slept through a change sends its late records again, and consumers set the first copies aside',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      const sleeper = cluster.client();
      const traffic = numberedTraffic(sleeper, 's');
      await traffic.send(MOVING);
      sleeper.freeze();
      await applyPlan(cluster, plan(4));
      const sending = traffic.sendEach([MOVING, MOVING]);
      sleeper.thaw();
      expect((await sending).map(({ partition }) => partition)).toEqual(Array(2).fill(partitionFor(MOVING, 4)));
      const { consumer, handled, isDone } = await traffic.consume('g');
      await traffic.until(() => isDone() && consumer.stats().late === 2);
      expect(handled).toEqual(traffic.sent);
    }),
  );

  test(
    'fails a send that an open change holds for too long, and says what to do',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      await crashMidChange(cluster, plan(4));
      const traffic = numberedTraffic(cluster, 's', { deliveryTimeoutMs: 3000 });
      await expect(traffic.send(MOVING)).rejects.toMatchObject({
        code: 'DELIVERY_TIMEOUT',
        message: expect.stringContaining('--abort'),
      });
      const held = codeOf(traffic.send(MOVING));
      await traffic.producer.close({ timeoutMs: 10 });
      expect(await held).toBe('PRODUCER_CLOSED');
    }),
  );

  test(
    'confirms nothing while it cannot read the control log',
    simulated(async ({ cluster, wait }) => {
      await applyPlan(cluster, plan(2));
      const traffic = numberedTraffic(cluster, 's', { deliveryTimeoutMs: 3000 });
      await traffic.send('k');
      cluster.moveLeader({ topic: 's.keylane-control', partition: 0 }, { leaderlessMs: 6000 });
      await wait(1500);
      expect(await codeOf(traffic.send('k'))).toBe('OUTCOME_UNKNOWN');
      expect(await codeOf(traffic.send('k'))).toBe('sent');
    }),
  );

  test(
    'overwrites the headers that a forwarded record brings',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(1));
      const headers = { 'keylane-epoch': '7', 'keylane-salt': '1:1:2:0', trace: 't' };
      const at = await createProducer(cluster, { stream: 's' }).send({ key: 'a:1', value: 'v', headers });
      expect(cluster.records(at)[0].headers.map(String)).toEqual(['trace,t', 'keylane-epoch,0']);
    }),
  );

  test(
    'refuses what would write around the plan',
    simulated(async ({ cluster }) => {
      const send = (options, record = {}) =>
        codeOf(createProducer(cluster, { logger: silentLogger, ...options }).send({ key: 'k', value: 'v', ...record }));
      expect(await send({ stream: 's' })).toBe('UNKNOWN_STREAM');
      await applyPlan(cluster, plan(2));
      expect(await send({ topic: 's' })).toBe('TOPIC_IS_STREAM');
      expect(await send({ stream: 's' }, { partition: 1 })).toBe('INVALID_PARTITION');
      expect(await send({ stream: 's', partitioner: 'sarama' })).toBe('INVALID_OPTION');
      await applyPlan(cluster, plan(2, { partitioner: { custom: 'mine' } }));
      expect(await send({ stream: 's' })).toBe('INVALID_OPTION');
      expect(await send({ stream: 's', partitioner: () => 1 })).toBe('sent');
    }),
  );
});

describe('a change of the key', () => {
  const order = (customer, id) => JSON.stringify({ customer, id });

  test.each([
    ['only for that customer where it stays the first part', ['customer', 'id'], ['bolt|2'], 'acme|1'],
    ['for everything below the cut otherwise', ['id'], [], '1'],
  ])('waits %s', (_, key, early, last) =>
    simulated(async ({ cluster, wait, until }) => {
      await applyPlan(cluster, plan(2, { key: ['customer'] }));
      const producer = createProducer(cluster, { stream: 's' });
      await producer.send({ value: order('acme', 1) });
      await applyPlan(cluster, plan(2, { key }));
      await producer.sendBatch([{ value: order('acme', 1) }, { value: order('bolt', 2) }]);
      const { opened, open } = latch();
      const handled = [];
      const eachRecord = async (record) => {
        if (String(record.key) === 'acme') await opened;
        handled.push(String(record.key));
      };
      await createConsumer(cluster, { stream: 's', group: 'g', logger: silentLogger, eachRecord }).start();
      await wait(10_000);
      expect(handled).toEqual(early);
      open();
      await until(() => handled.length === 3);
      expect(handled.indexOf(last)).toBeGreaterThan(handled.indexOf('acme'));
    })(),
  );

  test(
    'gives a send with the old key the new one, or refuses it',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(1, { key: ['customer'] }));
      await applyPlan(cluster, plan(1, { key: ['customer', 'id'] }));
      const producer = createProducer(cluster, { stream: 's' });
      const at = await producer.send({ key: 'acme', value: order('acme', 1) });
      expect(String(cluster.records(at)[0].key)).toBe('acme|1');
      expect(await codeOf(producer.send({ key: 'acme', value: 'not JSON' }))).toBe('INVALID_KEY');
      await expect(producer.send({ value: '{"customer":"acme"}' })).rejects.toThrow('"id", which is missing');
    }),
  );
});

describe('a stream consumer', () => {
  test(
    'gates only the moved key that is unfinished, and gives it a newer version',
    simulated(async ({ cluster, wait }) => {
      await applyPlan(cluster, plan(2));
      const traffic = numberedTraffic(cluster, 's');
      const { opened, open } = latch();
      const epochs = [];
      const before = ({ key, version }) => String(key) === MOVING && epochs.push(version.epoch) && opened;
      const { handled, isDone } = await traffic.consume('g', { before });
      await traffic.sendEach(KEYS);
      await applyPlan(cluster, plan(4));
      await wait(100);
      await traffic.sendEach(KEYS);
      await wait(10_000);
      expect([...handled.values()]).toEqual(Array(KEYS.length - 1).fill([0, 1]));
      expect(epochs).toEqual([0]);
      open();
      await traffic.until(isDone);
      expect(epochs).toEqual([0, 1]);
    }),
  );

  test.each(['key', 'partition'])('gives each key of a backlog its own version under orderBy %s', (orderBy) =>
    simulated(async ({ cluster, wait }) => {
      await applyPlan(cluster, plan(2));
      const traffic = numberedTraffic(cluster, 's');
      await traffic.sendEach(KEYS);
      await applyPlan(cluster, plan(3));
      await wait(1000);
      await traffic.sendEach([...KEYS, ...KEYS]);
      const epochs = new Map(KEYS.map((key) => [key, []]));
      const before = ({ key, version }) => epochs.get(String(key)).push(version.epoch);
      await traffic.until((await traffic.consume('g', { before, orderBy })).isDone);
      const expected = (key) => (partitionFor(key, 2) === partitionFor(key, 3) ? [0, 0, 0] : [0, 1, 1]);
      expect([...epochs.values()]).toEqual(KEYS.map(expected));
    })(),
  );

  test(
    'of one tenant waits for the group that it follows, and is refused without one',
    simulated(async ({ cluster, wait }) => {
      await applyPlan(cluster, plan(2));
      const traffic = numberedTraffic(cluster, 's');
      await expect(traffic.consume('own', { tenant: 'acme' })).rejects.toThrow('follows');
      await traffic.send('acme|1');
      await applyPlan(cluster, plan(2, { tenants: { acme: { partitions: 1 } } }));
      await traffic.send('acme|1');
      const { handled, isDone } = await traffic.consume('own', { tenant: 'acme', follows: 'rest' });
      await wait(10_000);
      expect(handled.size).toBe(0);
      await traffic.consume('rest', { exceptTenants: ['acme'], follows: 'own', handled });
      await traffic.until(isDone);
      expect(handled).toEqual(traffic.sent);
    }),
  );

  test.each([
    ['LATE_FOREIGN_RECORD', []],
    ['UNKNOWN_EPOCH', [['keylane-epoch', Buffer.from('9')]]],
  ])("blocks a key with %s at another client's record", (code, headers) =>
    simulated(async ({ cluster, until }) => {
      await applyPlan(cluster, plan(2));
      await applyPlan(cluster, plan(4));
      const { consumer, handled } = await numberedTraffic(cluster, 's').consume('g');
      const codes = [];
      consumer.on('failed', ({ error }) => codes.push(error.code));
      consumer.on('error', ({ error }) => codes.push(error.code));
      cluster.append({ topic: 's', partition: partitionFor(MOVING, 2) }, [{ key: MOVING, value: '0', headers }]);
      await until(() => codes.length > 0);
      expect([codes[0], handled.size]).toEqual([code, 0]);
    })(),
  );

  test(
    'must replace a topic consumer once the stream has changed',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      await applyPlan(cluster, plan(4));
      const consumer = createConsumer(cluster, { topic: 's', group: 'g', eachRecord() {}, logger: silentLogger });
      await expect(consumer.start()).rejects.toMatchObject({ code: 'TOPIC_IS_STREAM' });
    }),
  );
});
