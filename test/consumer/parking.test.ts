import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import {
  committedOffset,
  eventsOf,
  keyed,
  latch,
  never,
  onVirtualTime,
  produce,
  range,
  startConsumer,
} from './support.js';

const withHotThird = (count) => range(count).map((i) => ({ key: i % 3 === 0 ? 'hot' : `k${i}` }));
const maxBufferedBytes = 100_000;

describeOnBoth('a stuck key', (t) => {
  it('delays only itself, and a restart repeats none of what finished behind it', async () => {
    const topic = await t.topic(1);
    const group = t.name('group');
    await produce(t.cluster, topic, withHotThird(30_000));
    const options = { topic, group, maxBufferedBytes };
    const first = await startConsumer(t.cluster, {
      ...options,
      eachRecord: ({ key }) => String(key) === 'hot' && never(),
    });
    await waitFor(() => first.stats().handled === 20_000);
    expect(first.stats()).toMatchObject({ parkedKeys: 1, backlog: 10_000 });
    expect(first.stats().partitions[0].holder).toMatchObject({ offset: 0, key: Buffer.from('hot'), state: 'running' });
    await first.stop({ timeoutMs: 3000 });

    const seen = [];
    const second = await startConsumer(t.cluster, { ...options, eachRecord: ({ offset }) => seen.push(offset) });
    await waitFor(async () => (await committedOffset(t.cluster, group, topic)) === 30_000);
    await second.stop();
    expect(seen).toEqual(range(10_000).map((i) => 3 * i));
    expect(second.stats().rereadBytes).toBeGreaterThan(0);
  });
});

describeOnBoth('more failing keys than the buffer holds', (t) => {
  it('leave the healthy keys behind them readable, and all finish once they heal', async () => {
    const [topic, group] = [await t.topic(1), t.name('group')];
    await produce(t.cluster, topic, [...keyed(200, 200, 'bad'), ...keyed(200, 10)]);
    let isBroken = true;
    const consumer = await startConsumer(t.cluster, {
      topic,
      group,
      maxBufferedBytes: 20_000,
      concurrency: 2,
      outageKeys: false,
      maxRetryDelayMs: 1,
      retryDelayMs: 1,
      async eachRecord({ offset }) {
        await sleep(2);
        if (offset < 200 && isBroken) throw new Error('bad');
      },
    });
    await waitFor(() => consumer.stats().handled === 200);
    isBroken = false;
    await waitFor(async () => (await committedOffset(t.cluster, group, topic)) === 400);
    await consumer.stop();
    expect(consumer.stats().handled).toBe(400);
  });
});

describe('parking', () => {
  it.each([
    ['read again', 'rereading', 0],
    ['first read', 'reading', 1],
  ])('loses no record whose orderBy throws only when it is %s', (_, badPhase, expectedLetters) =>
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      append(withHotThird(3000));
      const hold = latch();
      let phase = 'reading';
      const consumer = await start({
        maxBufferedBytes,
        deadLetter: { topic: 'dead', afterAttempts: 1 },
        outageKeys: false,
        orderBy({ offset }) {
          if (offset === 1500 && phase === badPhase) throw new Error('passing');
          return 'order';
        },
        eachRecord: ({ key }) => String(key) === 'hot' && hold.opened,
      });
      await until(() => consumer.stats().handled === 2000);
      phase = 'rereading';
      hold.open();
      await wait(5000);
      phase = 'mended';
      await until(() => committed() === 3000);
      const letters = cluster.records({ topic: 'dead', partition: 0 }).length;
      expect([consumer.stats().handled + letters, letters]).toEqual([3000, expectedLetters]);
    })(),
  );

  it(
    'does not happen while every slot is busy',
    onVirtualTime(async ({ append, start, until, wait }) => {
      append(keyed(5000, 100));
      const consumer = await start({ maxBufferedBytes, concurrency: 4, eachRecord: () => wait(5) });
      await until(() => consumer.stats().handled === 5000);
      expect(consumer.stats().rereadBytes).toBe(0);
    }),
  );

  it(
    'keeps a hot key at its own full speed',
    onVirtualTime(async ({ clock, append, start, until, wait }) => {
      append(withHotThird(6000));
      const consumer = await start({ maxBufferedBytes, eachRecord: () => wait(10) });
      const parked = eventsOf(consumer, 'parked');
      const startMs = clock.monotonicMs();
      await until(() => consumer.stats().handled === 6000);
      expect(clock.monotonicMs() - startMs).toBeLessThan(20_100);
      expect(parked.map(({ key }) => String(key))).toEqual(['hot']);
    }),
  );

  it(
    'frees the buffer from more failing keys than it can hold',
    onVirtualTime(async ({ append, start, until, committed }) => {
      append(keyed(4000, 4000));
      let isMended = false;
      const consumer = await start({
        maxBufferedBytes,
        retryDelayMs: 20_000,
        eachRecord({ offset }) {
          if (offset % 2 === 0 && !isMended) throw new Error('no');
        },
      });
      await until(() => consumer.stats().handled === 2000, 10_000);
      isMended = true;
      await until(() => committed() === 4000);
      expect(consumer.stats()).toMatchObject({ handled: 4000, bufferedBytes: 0, parkedKeys: 0 });
    }),
  );

  it(
    'stops reading only the partition that has too many parked keys',
    onVirtualTime(
      async ({ append, start, until, wait }) => {
        append(keyed(30_000, 30_000));
        const consumer = await start({
          maxBufferedBytes: 2 ** 20,
          retryDelayMs: 600_000,
          outageKeys: false,
          eachRecord({ partition }) {
            if (partition === 0) throw new Error('no');
          },
        });
        await wait(5000);
        expect(consumer.stats().failingKeys).toBeLessThan(15_000);
        expect(consumer.health().problems.join()).toMatch(/is not read while \d+ keys are parked/);
        append(keyed(10_000, 100), 1);
        await until(() => consumer.stats().handled === 10_000, 5000);
      },
      { partitions: 2 },
    ),
  );

  it.each([
    ['fill the slots', { concurrency: 4, outageKeys: false }],
    ['are slowed to probes', { outageKeys: 3 }],
  ])('reads healthy keys behind a buffer of retries that %s, and gives each its turn', (_, options) =>
    onVirtualTime(async ({ append, start, until, wait, committed }) => {
      append([...keyed(300, 300, 'bad'), ...keyed(1000, 50)]);
      const attempts = new Map();
      let isBroken = true;
      const consumer = await start({
        maxBufferedBytes: 20_000,
        retryDelayMs: 10,
        maxRetryDelayMs: 20,
        ...options,
        async eachRecord({ offset }) {
          await wait(20);
          if (offset >= 300 || !isBroken) return;
          attempts.set(offset, (attempts.get(offset) ?? 0) + 1);
          throw new Error('bad');
        },
      });
      await until(() => consumer.stats().handled === 1000);
      attempts.clear();
      await until(() => attempts.size === 300);
      await consumer.skip({ topic: 't', partition: 0, offset: 150 });
      isBroken = false;
      await until(() => committed() === 1300, 30_000);
      expect(consumer.stats()).toMatchObject({ handled: 1299, skipped: 1, bufferedBytes: 0 });
    })(),
  );

  it(
    'handles a record that is larger than the whole buffer',
    onVirtualTime(async ({ append, start, until, committed }) => {
      append([{ key: 'a' }, { key: 'a', value: 'x'.repeat(50_000) }, { key: 'b' }]);
      await start({ maxBufferedBytes: 1000, eachRecord() {} });
      await until(() => committed() === 3, 5000);
    }),
  );

  it(
    'names parked records that retention took',
    onVirtualTime(async ({ cluster, at, append, start, until, committed }) => {
      append(withHotThird(6000));
      const hold = latch();
      const consumer = await start({ maxBufferedBytes, eachRecord: ({ offset }) => offset === 0 && hold.opened });
      const errors = eventsOf(consumer, 'error');
      await until(() => consumer.stats().handled === 4000);
      cluster.expire({ ...at, offset: 3000 });
      hold.open();
      await until(() => errors.length > 0);
      expect(errors[0].error).toMatchObject({
        code: 'RECORDS_EXPIRED',
        message: expect.stringMatching(/offsets \d+-2999/),
      });
      await consumer.acceptLoss(at);
      await until(() => committed() === 6000);
    }),
  );

  it(
    'repeats nothing on a handover after batches ran far ahead for more keys than a checkpoint lists',
    onVirtualTime(async ({ append, start, until, wait, committed }) => {
      append(keyed(20_000, 4000));
      let handled = 0;
      const options = { concurrency: 16, eachKeyBatch: (records) => wait(10).then(() => (handled += records.length)) };
      const first = await start(options);
      await until(() => handled > 8000);
      await first.stop();
      await start(options);
      await until(() => committed() === 20_000);
      expect(handled).toBe(20_000);
    }),
  );

  it(
    'shortens its checkpoint for a broker that allows less metadata',
    onVirtualTime(
      async ({ cluster, at, append, start, wait }) => {
        append(keyed(1000, 1000));
        await start({ concurrency: 500, eachRecord: ({ offset }) => offset >= 10 && offset % 5 === 0 && never() });
        await wait(5000);
        expect(cluster.committed('g', at)).toMatchObject({
          offset: 10,
          metadata: expect.stringMatching(/^keylane:1:/),
        });
      },
      { maxCommitMetadata: 300 },
    ),
  );
});
