import { describe, expect, it } from 'vitest';
import { eventsOf, keyed, latch, never, onVirtualTime, range, recordingLogger } from './support.js';

const order = (customer, id) => ({
  key: customer,
  value: JSON.stringify({ order: { id } }),
  headers: [['order', Buffer.from(id)]],
});

describe('scheduling', () => {
  it(
    'starts the longest lane at once although its records come last',
    onVirtualTime(async ({ clock, append, start, until, wait }) => {
      append([...keyed(2300, 2300), ...keyed(100, 1, 'hot')]);
      const consumer = await start({ concurrency: 24, eachRecord: () => wait(10) });
      const startMs = clock.monotonicMs();
      await until(() => consumer.stats().handled === 2400);
      expect(clock.monotonicMs() - startMs).toBeLessThan(1060);
    }),
  );

  it.each([1, 4])('starves no short lane while long ones could fill all %i slots', (concurrency) =>
    onVirtualTime(async ({ append, start, wait }) => {
      append(keyed(4000, concurrency, 'hot'));
      let isDone = false;
      await start({
        concurrency,
        async eachRecord({ key }) {
          await wait(10);
          isDone ||= String(key) === 'cold';
        },
      });
      await wait(100);
      append([{ key: 'cold' }]);
      await wait(100);
      expect(isDone).toBe(true);
    })(),
  );

  it(
    "serves a live partition beside another's backlog",
    onVirtualTime(
      async ({ append, start, wait }) => {
        append(keyed(50_000, 50_000));
        let live = 0;
        const eachRecord = ({ partition }) => wait(10).then(() => (live += partition));
        await start({ concurrency: 4, maxBufferedBytes: 2 ** 20, eachRecord });
        await wait(1000);
        append(keyed(5, 5), 1);
        await wait(200);
        expect(live).toBe(5);
      },
      { partitions: 2 },
    ),
  );

  it(
    "hands a lane's waiting records over in batches, in order",
    onVirtualTime(async ({ append, start, until, committed }) => {
      append(keyed(24, 2));
      const batches = [];
      await start({ maxBatch: 5, eachKeyBatch: (records) => batches.push(records.map(({ offset }) => offset)) });
      await until(() => committed() === 24);
      expect(batches.filter(([first]) => first % 2 === 0)).toEqual([
        [0, 2, 4, 6, 8],
        [10, 12, 14, 16, 18],
        [20, 22],
      ]);
    }),
  );

  it.each([
    ['a header', { orderBy: { header: 'order' } }],
    ['a field', { orderBy: { field: 'order.id' } }],
    ['a function', { orderBy: ({ value }) => JSON.parse(value).order.id }],
    [
      'a decoded field',
      { orderBy: { field: 'id' }, valueSerializer: { deserialize: async (bytes) => JSON.parse(bytes).order } },
    ],
  ])('splits a key into lanes by %s', (_, options) =>
    onVirtualTime(async ({ append, start, wait }) => {
      append([order('acme', 'a'), order('acme', 'b'), order('acme', 'a'), order('acme', 'b'), order('other', 'a')]);
      const seen = [];
      await start({ ...options, eachRecord: ({ offset }) => (offset === 0 ? never() : seen.push(offset)) });
      await wait(1000);
      expect(seen.sort()).toEqual([1, 3, 4]);
    })(),
  );

  it(
    'fails a record for which orderBy throws, rather than run it out of order',
    onVirtualTime(async ({ append, start, wait }) => {
      append([{ key: 'acme', value: 'torn' }]);
      const consumer = await start({ orderBy: ({ value }) => JSON.parse(value).id, eachRecord() {} });
      const failed = eventsOf(consumer, 'failed');
      await wait(1000);
      expect(consumer.stats().handled).toBe(0);
      expect(failed[0].error.message).toMatch(/t\[0\] offset 0.*orderBy threw/);
    }),
  );

  it.each([
    ['order.idd', 1],
    ['order.id', 0],
  ])('warns of a field that no record has: %s', (field, warnings) =>
    onVirtualTime(async ({ append, start, until, committed }) => {
      const logger = recordingLogger();
      await start({ logger, orderBy: { field }, eachRecord() {} });
      for (const round of [1, 2]) {
        append([order('acme', 'a'), ...keyed(149, 5)]);
        await until(() => committed() === 150 * round);
      }
      expect(logger.lines.filter((line) => line.includes('orderBy has found no value'))).toHaveLength(warnings);
    })(),
  );

  it(
    'conflates no record that orderBy could not place',
    onVirtualTime(async ({ append, start, wait }) => {
      append(keyed(3, 1));
      const consumer = await start({ conflate: true, orderBy: ({ value }) => JSON.parse(value).id, eachRecord() {} });
      await wait(1000);
      expect(consumer.stats()).toMatchObject({ conflated: 0, backlog: 3 });
    }),
  );

  it(
    'runs a whole partition in order when asked to',
    onVirtualTime(async ({ append, start, until, wait }) => {
      append([...keyed(3000, 7), { key: null }]);
      const seen = [];
      const eachRecord = ({ offset }) => wait(3 - (offset % 3)).then(() => seen.push(offset));
      await start({ orderBy: 'partition', maxBufferedBytes: 20_000, eachRecord });
      await until(() => seen.length === 3001);
      expect(seen).toEqual(range(3001));
    }),
  );

  it(
    'runs records without a key side by side',
    onVirtualTime(async ({ append, start, wait }) => {
      append([...range(5).map(() => ({ key: null })), { key: '' }, { key: '' }]);
      const consumer = await start({ eachRecord: never });
      await wait(100);
      expect(consumer.stats().running).toBe(6);
    }),
  );

  it(
    'conflates to the newest record of a key, and counts the rest',
    onVirtualTime(async ({ append, start, until, wait, committed }) => {
      append(keyed(1, 1));
      const hold = latch();
      const seen = [];
      const consumer = await start({ conflate: true, eachRecord: ({ offset }) => seen.push(offset) && hold.opened });
      await wait(100);
      append([...keyed(8, 1), { key: 'k0', value: null }]);
      await wait(100);
      hold.open();
      await until(() => committed() === 10);
      expect(seen).toEqual([0, 9]);
      expect(consumer.stats()).toMatchObject({ handled: 2, conflated: 8 });
    }),
  );

  it(
    'keeps to a rate limit',
    onVirtualTime(async ({ append, start, wait }) => {
      append(keyed(5000, 100));
      const consumer = await start({ maxRecordsPerSecond: 200, eachRecord() {} });
      await wait(10_000);
      expect(consumer.stats().handled).toBeGreaterThan(1980);
      expect(consumer.stats().handled).toBeLessThan(2010);
    }),
  );

  it(
    'reads on without a pause while an orderBy function places records',
    onVirtualTime(
      async ({ clock, append, start, wait }) => {
        let longestMs = 0;
        await start({
          orderBy: ({ value }) => value,
          eachRecord({ value }) {
            longestMs = Math.max(longestMs, clock.monotonicMs() - Number(value));
          },
        });
        for (let sent = 0; sent < 20; sent++) {
          await wait(10);
          append([{ key: 'k', value: String(clock.monotonicMs()) }]);
        }
        await wait(100);
        expect(longestMs).toBeLessThan(10);
      },
      { partitions: 12 },
    ),
  );
});
