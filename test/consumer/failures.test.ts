import { describe, expect, it } from 'vitest';
import { DEAD_LETTER_HEADER, readNote } from '../../src/consumer/handling/dead-letter-format.js';
import { PermanentError } from '../../src/consumer/index.js';
import { UnavailableError } from '../../src/serialization/serializer.js';
import { guaranteeChecker } from '../../src/testing/index.js';
import { eventsOf, keyed, latch, never, onVirtualTime, range, recordingLogger } from './support.js';

const DEAD = { topic: 'dead', partition: 0 };
const deadLetter = { topic: 'dead', afterAttempts: 3 };
const failing =
  (isBad, error = new Error('boom')) =>
  (record) => {
    if (isBad(record)) throw error;
  };

describe('a failing record', () => {
  it(
    'is retried with back-off, holds only its key, and is named with its business id',
    onVirtualTime(async ({ clock, append, start, until, committed }) => {
      const logger = recordingLogger();
      const attemptsAtMs = [];
      const seen = [];
      await start({
        logger,
        businessId: { field: 'id' },
        eachRecord({ offset }, { attempt }) {
          if (offset === 0 && attemptsAtMs.push(clock.monotonicMs()) && attempt < 4) throw new Error('line\nbreak');
          seen.push(offset);
        },
      });
      append([{ key: 'a', value: '{"id":"A-17"}' }, { key: 'a' }, { key: 'b' }]);
      await until(() => committed() === 3);
      expect(seen).toEqual([2, 0, 1]);
      expect(attemptsAtMs.slice(1).map((ms, i) => Math.round(ms - attemptsAtMs[i]))).toEqual([100, 200, 400]);
      expect(logger.lines[1]).toMatch(/^t\[0\] offset 0 \(id "A-17"\): attempt 1 failed \(line\S+break\)/);
    }),
  );

  it.each([
    ['the text is not valid JSON', ({ value }) => JSON.parse(value)],
    ['ECONNREFUSED', () => Promise.reject(Object.assign(new AggregateError([]), { code: 'ECONNREFUSED' }))],
    ['declined', () => Promise.reject({ message: 'declined', status: 402 })],
    ['an object without a message', () => Promise.reject(Object.create(null))],
  ])('is logged with the cause "%s", and no payload', (cause, eachRecord) =>
    onVirtualTime(async ({ append, start, until }) => {
      const logger = recordingLogger();
      append([{ key: 'a', value: '{"holder":"Ann Example","pin":x1234,"card":"4111111111111111"}' }]);
      const consumer = await start({ logger, eachRecord });
      await until(() => consumer.stats().failed === 2);
      expect(logger.lines[1]).toContain(`attempt 1 failed (${cause}).`);
    })(),
  );

  it(
    'does not run again while its timed-out handler still runs',
    onVirtualTime(async ({ append, start, until, wait, committed }) => {
      append(keyed(1, 1));
      const hold = latch();
      const signals = [];
      await start({ handlerTimeoutMs: 100, eachRecord: (_, { signal }) => signals.push(signal) && hold.opened });
      await wait(5000);
      expect(signals.map(({ reason }) => reason.code)).toEqual(['HANDLER_TIMEOUT']);
      hold.open();
      await until(() => committed() === 1);
      expect(signals).toHaveLength(2);
    }),
  );

  it(
    'becomes a dead letter with its bytes, coordinate and cause, once that is acknowledged',
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      const consumer = await start({ deadLetter, eachRecord: failing(({ offset }) => offset === 0) });
      const mend = cluster.inject({ on: 'write', effect: 'loseRequest' });
      append([{ key: 'a', value: 'bad', headers: [['own', Buffer.from('1')]] }, { key: 'a' }]);
      await wait(5000);
      expect([committed(), consumer.stats().handled]).toEqual([0, 0]);
      mend();
      await until(() => committed() === 2);
      const [letter, ...others] = cluster.records(DEAD);
      expect([String(letter.key), String(letter.value), letter.headers[0][0], others]).toEqual(['a', 'bad', 'own', []]);
      expect(readNote(letter.headers, DEAD_LETTER_HEADER)).toMatchObject({
        topic: 't',
        partition: 0,
        offset: 0,
        group: 'g',
        attempts: 3,
        cause: 'boom',
      });
      expect(consumer.stats()).toMatchObject({ handled: 1, deadLettered: 1, failed: 3 });
    }),
  );

  it(
    'is singled out of its batch',
    onVirtualTime(async ({ cluster, append, start, until, committed }) => {
      append(keyed(40, 1));
      const seen = [];
      await start({
        deadLetter,
        eachKeyBatch(records) {
          if (records.some(({ offset }) => offset === 17)) throw new PermanentError('bad');
          seen.push(...records.map(({ offset }) => offset));
        },
      });
      await until(() => committed() === 40);
      expect(seen).toEqual(range(40).filter((offset) => offset !== 17));
      expect(cluster.records(DEAD)).toHaveLength(1);
    }),
  );

  it(
    'fails like any other when it cannot be deserialized, but waits for a registry that is down',
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      append([
        { key: 'a', value: 'torn' },
        { key: 'a', value: '1' },
      ]);
      let isDown = true;
      const deserialize = async (bytes) => {
        if (isDown) throw new UnavailableError('down');
        return JSON.parse(bytes);
      };
      const values = [];
      await start({ deadLetter, valueSerializer: { deserialize }, eachRecord: ({ value }) => values.push(value) });
      await wait(60_000);
      expect(cluster.records(DEAD)).toEqual([]);
      isDown = false;
      await until(() => committed() === 2);
      expect(values).toEqual([1]);
      expect(readNote(cluster.records(DEAD)[0].headers, DEAD_LETTER_HEADER).cause).toMatch(
        /value cannot be deserialized/,
      );
    }),
  );

  it(
    'is not retried after a permanent error, until a lever says so',
    onVirtualTime(async ({ at, append, start, until, wait, committed }) => {
      append(keyed(4, 2));
      const consumer = await start({ eachRecord: failing(({ offset }) => offset === 0, new PermanentError('no')) });
      await wait(60_000);
      expect(consumer.stats()).toMatchObject({ failed: 1, handled: 2, failingKeys: 1 });
      await consumer.retry({ ...at, offset: 0 });
      await until(() => consumer.stats().failed === 2);
      await expect(consumer.skip({ ...at, offset: 2 })).rejects.toMatchObject({ code: 'NOT_NEXT_IN_LANE' });
      await expect(consumer.deadLetter({ ...at, offset: 0 })).rejects.toMatchObject({ code: 'NO_DEAD_LETTER_TOPIC' });
      await consumer.skip({ ...at, offset: 0 });
      await until(() => committed() === 4);
      expect(consumer.stats()).toMatchObject({ skipped: 1, handled: 3 });
    }),
  );

  it(
    'can be taken from a handler that hangs, whose key still waits for it',
    onVirtualTime(async ({ cluster, at, append, start, until, wait, committed }) => {
      append(keyed(2, 1));
      const hold = latch();
      const consumer = await start({ deadLetter, eachRecord: ({ offset }) => offset === 0 && hold.opened });
      await wait(100);
      await consumer.deadLetter({ ...at, offset: 0 });
      await wait(1000);
      expect([committed(), cluster.records(DEAD).length, consumer.stats().handled]).toEqual([1, 1, 0]);
      hold.open();
      await until(() => committed() === 2);
    }),
  );

  it('reads the stored form of its note', () => {
    const text =
      '{"format":1,"topic":"t","partition":2,"offset":41,"version":{"epoch":3,"topic":"t","partition":2,"offset":41},"group":"g","attempts":10,"cause":"boom"}';
    const read = (note) => readNote([[DEAD_LETTER_HEADER, Buffer.from(note)]], DEAD_LETTER_HEADER);
    expect(read(text)).toMatchObject({ offset: 41, version: { epoch: 3 }, attempts: 10 });
    expect([text.replace('"format":1', '"format":2'), text.slice(5), 'null', '{"format":1}'].map(read)).toEqual(
      Array(4).fill(undefined),
    );
  });
});

it(
  'shares the last free slots between retries and untried keys',
  onVirtualTime(async ({ append, start, until, wait }) => {
    append(keyed(300, 300));
    const consumer = await start({
      outageKeys: false,
      maxRetryDelayMs: 100,
      async eachRecord({ offset }) {
        await (offset < 62 ? never() : wait(10));
        if (offset < 200) throw new Error('boom');
      },
    });
    await until(() => consumer.stats().handled === 100, 10_000);
  }),
);

it(
  'reads past failing keys whose retries keep every slot busy',
  onVirtualTime(async ({ append, start, until, wait }) => {
    append([...keyed(5000, 16, 'bad'), ...keyed(100, 100)]);
    const consumer = await start({
      concurrency: 4,
      maxBufferedBytes: 200_000,
      maxRetryDelayMs: 100,
      async eachRecord({ offset }) {
        await wait(100);
        if (offset < 5000) throw new Error('timed out');
      },
    });
    await until(() => consumer.stats().handled === 100, 60_000);
  }),
);

describe('an outage', () => {
  it.each([1, 3])('slows to probes, dead-letters nothing (after %i attempts), and recovers in order', (afterAttempts) =>
    onVirtualTime(async ({ cluster, append, start, until, wait }) => {
      const check = guaranteeChecker();
      append(keyed(200_000, 100_000).map(({ key }) => ({ key, value: String(check.sent(key)) })));
      let isDown = true;
      const consumer = await start({
        deadLetter: { topic: 'dead', afterAttempts },
        commitIntervalMs: 1000,
        async eachRecord({ value }) {
          await wait(10);
          if (isDown) throw new Error('down');
          check.finished(Number(value));
        },
      });
      const outages = eventsOf(consumer, 'outage');
      await wait(60_000);
      expect(consumer.stats().failed).toBeLessThan(1000);
      expect(consumer.health()).toMatchObject({ live: true, ready: true });
      isDown = false;
      await until(() => consumer.stats().running === 64, 1000);
      await until(() => check.outstanding === 0);
      expect(check.assert().repeats).toBe(0);
      expect([cluster.records(DEAD), outages]).toEqual([[], [{ active: true }, { active: false }]]);
    })(),
  );

  it(
    'dead-letters nothing although one call succeeds in the middle of it',
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      append(keyed(500, 100));
      let passes = 0;
      const consumer = await start({
        deadLetter,
        eachRecord: (record) => wait(10).then(() => failing(() => passes-- <= 0)(record)),
      });
      await wait(60_000);
      passes = 1;
      await wait(60_000);
      expect(consumer.stats()).toMatchObject({ handled: 1, deadLettered: 0, outage: true });
      passes = 500;
      await until(() => committed() === 500, 5000);
      expect(cluster.records(DEAD)).toEqual([]);
    }),
  );

  it(
    'is noticed across partitions that are each one lane',
    onVirtualTime(
      async ({ append, start, wait }) => {
        for (const partition of range(30)) append(keyed(5, 5), partition);
        const consumer = await start({ deadLetter, orderBy: 'partition', eachRecord: failing(() => true) });
        await wait(10_000);
        expect(consumer.stats()).toMatchObject({ deadLettered: 0, outage: true });
      },
      { partitions: 30 },
    ),
  );

  it(
    'is not made of a run of bad keys that hides healthy ones',
    onVirtualTime(async ({ append, start, until, wait }) => {
      append(keyed(12_000, 12_000));
      const isBad = ({ offset }) => offset < 10_000;
      const consumer = await start({ eachRecord: (record) => wait(10).then(() => failing(isBad)(record)) });
      await until(() => consumer.stats().handled === 2000, 5000);
    }),
  );

  it(
    'is not made of bad records that outlast the healthy ones',
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      append(keyed(1000, 1000));
      const isBad = ({ offset }) => offset % 10 === 0;
      await start({ deadLetter, concurrency: 8, eachRecord: (record) => wait(1).then(() => failing(isBad)(record)) });
      await until(() => committed() === 1000, 10_000);
      expect(cluster.records(DEAD)).toHaveLength(100);
    }),
  );

  it.each([
    ['began before it', ({ offset }, isDown) => offset < 10 && !isDown],
    ['were its probes', (_, isDown, isDeclared) => isDown && isDeclared],
  ])('ends although calls that %s still hang', (_, hangs) =>
    onVirtualTime(async ({ append, start, until, wait }) => {
      let [isDown, isDeclared, hanging] = [false, false, 0];
      const consumer = await start({
        async eachRecord(record) {
          if (hanging < 10 && hangs(record, isDown, isDeclared)) {
            hanging++;
            await never();
          }
          await wait(10);
          if (isDown) throw new Error('down');
        },
      });
      append(keyed(20, 20, 'early'));
      await until(() => consumer.stats().handled >= 10);
      isDown = true;
      append(keyed(1000, 1000));
      await until(() => consumer.stats().outage);
      isDeclared = true;
      await wait(2000);
      isDown = false;
      await until(() => consumer.stats().handled + hanging === 1020, 5000);
      expect(hanging).toBeGreaterThanOrEqual(4);
    })(),
  );

  it(
    'of handlers that hang shows in the age of the oldest record',
    onVirtualTime(async ({ append, start, wait }) => {
      append(keyed(3, 1));
      const consumer = await start({ eachRecord: never });
      await wait(30_000);
      expect(consumer.stats().oldestUnfinishedAgeMs).toBeGreaterThanOrEqual(30_000);
    }),
  );
});
