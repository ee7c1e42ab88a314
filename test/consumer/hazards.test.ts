import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { seededRandom } from '../../src/random.js';
import { guaranteeChecker } from '../../src/testing/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { committedOffset, eventsOf, keyed, latch, never, produce, range, startConsumer } from './support.js';

describeOnBoth('a consumer, where others have failed', (t) => {
  const setUp = async (partitions, records) => {
    const topic = await t.topic(partitions);
    const group = t.name('group');
    if (records.length > 0) await produce(t.cluster, topic, records);
    const start = (options) => startConsumer(t.cluster, { topic, group, ...options });
    const commit = (partition = 0) => committedOffset(t.cluster, group, topic, partition);
    const commitReaches = (offset, partition = 0) => waitFor(async () => (await commit(partition)) === offset);
    return { topic, group, start, commit, commitReaches };
  };
  const checked = (records) => {
    const check = guaranteeChecker();
    const eachRecordAs = (member, work) => async (record) => {
      const id = Number(record.value);
      check.started(id, member);
      await work();
      check.finished(id, member);
    };
    return { check, eachRecordAs, records: records.map(({ key }) => ({ key, value: String(check.sent(key)) })) };
  };

  it('never commits past a hole, and the next member handles only the hole', async () => {
    const { start, commit, commitReaches } = await setUp(1, keyed(10, 10));
    const first = await start({ eachRecord: ({ offset }) => offset === 3 && never() });
    await waitFor(() => first.stats().handled === 9);
    await commitReaches(3);
    await first.stop({ timeoutMs: 2000 });
    expect(await commit()).toBe(3);

    const seen = [];
    const second = await start({ eachRecord: ({ offset }) => seen.push(offset) });
    await commitReaches(10);
    await second.stop();
    expect(seen).toEqual([3]);
  });

  it('runs each record once, and each key one at a time in order', async () => {
    const { check, eachRecordAs, records } = checked(keyed(10_000, 50));
    const { start } = await setUp(2, records);
    const random = seededRandom(7);
    const consumer = await start({ concurrency: 16, eachRecord: eachRecordAs('a', () => sleep(random() * 5)) });
    await waitFor(() => check.outstanding === 0);
    await consumer.stop();
    expect(check.assert()).toMatchObject({ handled: 10_000, repeats: 0 });
  });

  it('tells binary keys apart by their bytes', async () => {
    const { start } = await setUp(
      1,
      range(100).map((i) => ({ key: Buffer.from([0xfe + (i % 2)]) })),
    );
    const offsets = { 254: [], 255: [] };
    let mostRunning = 0;
    const consumer = await start({
      async eachRecord({ key, offset }) {
        await sleep(2);
        mostRunning = Math.max(mostRunning, consumer.stats().running);
        offsets[key[0]].push(offset);
      },
    });
    await waitFor(() => consumer.stats().handled === 100);
    await consumer.stop();
    expect(offsets).toEqual({ 254: range(50).map((i) => 2 * i), 255: range(50).map((i) => 2 * i + 1) });
    expect(mostRunning).toBe(2);
  });

  it('keeps its resume point through restarts', async () => {
    const { topic, start, commit, commitReaches } = await setUp(1, keyed(5, 5));
    const seen = [];
    const eachRecord = ({ offset }) => seen.push(offset);
    for (const _ of range(11)) {
      const consumer = await start({ eachRecord });
      await commitReaches(5);
      await consumer.stop();
      expect(await commit()).toBe(5);
    }
    await produce(t.cluster, topic, [{ key: 'k' }]);
    const consumer = await start({ eachRecord });
    await commitReaches(6);
    await consumer.stop();
    expect(seen).toEqual(range(6));
  });

  it('stops a partition whose records expired, until the loss is accepted', async () => {
    const { topic, group, start, commit, commitReaches } = await setUp(1, keyed(60, 5));
    await t.cluster.writeCommits(group, [{ topic, partition: 0, offset: 5, metadata: '' }]);
    await t.cluster.deleteRecords([{ topic, partition: 0, offset: 50 }]);
    const seen = [];
    const consumer = await start({ eachRecord: ({ offset }) => seen.push(offset) });
    await waitFor(() => consumer.stats().partitions[0].state === 'stopped');
    expect(consumer.health()).toMatchObject({
      live: true,
      problems: [expect.stringContaining(`${topic}[0] offsets 5-49`)],
    });
    expect([seen, await commit()]).toEqual([[], 5]);

    await consumer.acceptLoss({ topic, partition: 0 });
    await commitReaches(60);
    await consumer.stop();
    expect(seen.sort()).toEqual(range(10, 50));
    expect(consumer.stats().expired).toBe(45);
  });

  it("replays from the offset of another client's commit", async () => {
    const { topic, group, start, commitReaches } = await setUp(1, keyed(100, 1));
    await t.cluster.writeCommits(group, [{ topic, partition: 0, offset: 40, metadata: 'bgAKAA==' }]);
    const seen = [];
    const consumer = await start({ eachRecord: ({ offset }) => seen.push(offset) });
    await commitReaches(100);
    await consumer.stop();
    expect(seen).toEqual(range(60, 40));
  });

  it('finishes a backlog through a tiny buffer while a member comes and goes', async () => {
    const { check, eachRecordAs, records } = checked(keyed(20_000, 200));
    const { start } = await setUp(6, records);
    const options = { maxBufferedBytes: 100 * 270, concurrency: 8, sessionTimeoutMs: 6000 };
    const steady = await start({ ...options, eachRecord: eachRecordAs('', () => sleep(4)) });
    for (const round of range(20)) {
      const visitor = await start({ ...options, eachRecord: eachRecordAs('', () => sleep(4)) });
      if (round % 4 === 0) await waitFor(() => visitor.stats().handled > 0 || check.outstanding === 0);
      await visitor.stop();
    }
    await waitFor(() => check.outstanding === 0, 110_000);
    await waitFor(() => steady.stats().backlog === 0 && steady.stats().bufferedBytes === 0);
    await steady.stop();
    expect(check.assert()).toMatchObject({ handled: 20_000, repeats: 0 });
  });

  it.each([false, true])('holds its buffer limit under back-pressure (paused first: %s)', async (pausedFirst) => {
    const { check, eachRecordAs, records } = checked(keyed(100_000, 100));
    const { topic, start } = await setUp(1, []);
    const hold = latch();
    const maxBufferedBytes = 500 * 270;
    let mostBuffered = 0;
    const consumer = await start({ maxBufferedBytes, eachRecord: eachRecordAs('a', () => hold.opened) });
    const watch = setInterval(() => {
      mostBuffered = Math.max(mostBuffered, consumer.stats().bufferedBytes);
    }, 5);
    if (pausedFirst) consumer.pause();
    await produce(t.cluster, topic, records);
    await sleep(500);
    expect(consumer.stats().running).toBe(pausedFirst ? 0 : 64);
    hold.open();
    consumer.resume();
    await waitFor(() => check.outstanding === 0);
    clearInterval(watch);
    await consumer.stop();
    expect(check.assert().repeats).toBe(0);
    expect(mostBuffered).toBeGreaterThan(0);
    expect(mostBuffered).toBeLessThanOrEqual(maxBufferedBytes);
  });

  it('keeps its place while a handler outlasts the session', async () => {
    const { start, commitReaches } = await setUp(1, keyed(1, 1));
    let calls = 0;
    const consumer = await start({ sessionTimeoutMs: 6000, eachRecord: () => sleep(7000, calls++) });
    const revoked = eventsOf(consumer, 'revoked');
    await commitReaches(1);
    expect([calls, revoked]).toEqual([1, []]);
    await consumer.stop();
  });

  it('handles and commits one partition while a handler holds another', async () => {
    const { topic, start, commit, commitReaches } = await setUp(2, [{ key: 'slow', partition: 0 }]);
    const hold = latch();
    const consumer = await start({ concurrency: 4, eachRecord: ({ partition }) => partition === 0 && hold.opened });
    await waitFor(() => consumer.stats().running === 1);
    await produce(
      t.cluster,
      topic,
      keyed(100, 100).map((record) => ({ ...record, partition: 1 })),
    );
    await commitReaches(100, 1);
    expect(await commit(0)).toBe(0);
    hold.open();
    await consumer.stop();
    expect(await commit(0)).toBe(1);
  });

  it('gives a hot key one slot and finishes the others first', async () => {
    const { start } = await setUp(1, [...keyed(500, 1, 'hot'), ...keyed(20, 20)]);
    let hotDone = 0;
    let othersDone = 0;
    const consumer = await start({
      concurrency: 8,
      async eachRecord({ offset }) {
        await sleep(10);
        if (offset < 500) hotDone++;
        else othersDone++;
      },
    });
    await waitFor(() => othersDone === 20);
    expect(consumer.stats().running).toBe(1);
    expect(hotDone).toBeLessThan(250);
    await consumer.stop();
  });

  it('commits what finished on a stop, aborts what does not end, and leaves', async () => {
    const { group, start, commit } = await setUp(1, keyed(100, 100));
    const hold = latch();
    const signals = [];
    const consumer = await start({
      concurrency: 4,
      eachRecord({ offset }, { signal }) {
        signals.push(signal);
        return offset === 2 ? never() : hold.opened;
      },
    });
    await waitFor(() => consumer.stats().running === 4);
    const stopping = consumer.stop({ timeoutMs: 4000 });
    hold.open();
    await stopping;
    expect(signals.map(({ aborted }) => aborted)).toEqual([false, false, true, false]);
    expect(await commit()).toBe(2);
    await waitFor(async () => (await t.cluster.describeGroup(group)).members.length === 0, 5000);

    const seen = [];
    const next = await start({ eachRecord: ({ offset }) => seen.push(offset) });
    await waitFor(() => seen.length >= 97);
    await next.stop();
    expect(seen.sort((a, b) => a - b)).toEqual([2, ...range(96, 4)]);
  });
});
