import { describe, expect, it } from 'vitest';
import { createConsumer } from '../../src/consumer/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { eventsOf, keyed, latch, onVirtualTime, produce, recordingLogger, startConsumer } from './support.js';

const owned = (consumer) =>
  consumer
    .stats()
    .partitions.map(({ partition }) => partition)
    .sort();

describeOnBoth('a member', (t) => {
  it('gives up only what moves when another joins, and a spare one says that it is idle', async () => {
    const options = { topic: await t.topic(2), group: t.name('group'), eachRecord() {} };
    const a = await startConsumer(t.cluster, options);
    const revoked = eventsOf(a, 'revoked');
    const b = await startConsumer(t.cluster, options);
    await waitFor(() => owned(b).length === 1);
    const logger = recordingLogger();
    const c = await startConsumer(t.cluster, { ...options, logger });
    expect(revoked).toEqual([{ partitions: [{ topic: options.topic, partition: owned(b)[0] }], lost: false }]);
    expect(logger.lines).toEqual([expect.stringMatching(/is idle: other members hold all 2 partitions/)]);
    await Promise.all([a.stop(), b.stop(), c.stop()]);
  });

  it('keeps its partitions through a restart when it is static, and fences a twin', async () => {
    const options = { topic: await t.topic(4), group: t.name('group'), eachRecord() {} };
    const a = await startConsumer(t.cluster, { ...options, instanceId: 'a' });
    const b = await startConsumer(t.cluster, { ...options, instanceId: 'b' });
    await waitFor(() => owned(b).length === 2);
    const before = owned(b);
    const moves = eventsOf(a, 'assigned');
    await b.stop();
    const again = await startConsumer(t.cluster, { ...options, instanceId: 'b' });
    expect([owned(again), moves]).toEqual([before, []]);

    const twin = await startConsumer(t.cluster, { ...options, instanceId: 'b' });
    await waitFor(() => !again.health().live);
    expect(again.health().problems[0]).toMatch(/took the instanceId b/);
    await Promise.all([a.stop(), twin.stop(), again.stop()]);
  });

  it.each([
    ['earliest', [0, 1, 2, 3], '3 records ahead'],
    ['latest', [3], '0 records ahead'],
    ['a time', [1, 2, 3], '2 records ahead'],
  ])('starts a new group from %s and says so', async (from, expected, told) => {
    const topic = await t.topic(1);
    const nowMs = Date.now();
    await produce(
      t.cluster,
      topic,
      [3000, 2000, 1000].map((ageMs) => ({ key: 'k', timestamp: nowMs - ageMs })),
    );
    const seen = [];
    const logger = recordingLogger();
    const consumer = await startConsumer(t.cluster, {
      topic,
      group: t.name('group'),
      from: from === 'a time' ? new Date(nowMs - 2500) : from,
      logger,
      eachRecord: ({ offset }) => seen.push(offset),
    });
    await produce(t.cluster, topic, [{ key: 'k' }]);
    await waitFor(() => seen.includes(3));
    await consumer.stop();
    expect(seen).toEqual(expected);
    expect(logger.lines).toEqual([expect.stringContaining(told)]);
  });

  it('refuses a topic that does not exist', async () => {
    const topic = await t.topic(1);
    const starting = startConsumer(t.cluster, { topic: `${topic}s`, eachRecord() {} });
    await expect(starting).rejects.toThrow(`The topic ${topic}s does not exist. Did you mean ${topic}?`);
  });
});

describe('a member', () => {
  it(
    'follows a pattern to new topics and partitions, from their first record',
    onVirtualTime(async ({ cluster, append, start, until }) => {
      append(keyed(1, 1));
      const seen = [];
      await start({
        topic: /^t/g,
        from: 'latest',
        eachRecord: ({ topic, partition }) => seen.push(`${topic}/${partition}`),
      });
      await cluster.createTopic('t2', { partitions: 1 });
      await cluster.createTopic('other', { partitions: 1 });
      await cluster.growTopic('t', 2);
      append(keyed(1, 1), 1);
      for (const topic of ['t2', 'other']) cluster.append({ topic, partition: 0 }, keyed(1, 1));
      await until(() => seen.length === 2);
      expect(seen.sort()).toEqual(['t/1', 't2/0']);
    }),
  );

  it(
    'starts nothing once its session may have ended',
    onVirtualTime(async ({ cluster, append, start, until, wait }) => {
      append(keyed(10_000, 1));
      const client = cluster.client();
      const consumer = await start({ sessionTimeoutMs: 6000, eachRecord: () => wait(10) }, client);
      const revoked = eventsOf(consumer, 'revoked');
      client.cutOff();
      await wait(6100);
      const { handled } = consumer.stats();
      await wait(10_000);
      expect(consumer.stats().handled).toBe(handled);
      expect(consumer.health()).toMatchObject({ live: true, ready: false });
      client.reconnect();
      await until(() => consumer.stats().handled > handled);
      expect(revoked).toMatchObject([{ lost: true }]);
    }),
  );

  it(
    'does not start a key twice when it regains a partition whose old handler still runs',
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      append(keyed(2, 2));
      const hold = latch();
      const calls = [];
      await start({ eachRecord: ({ offset }) => calls.push(offset) && offset === 0 && hold.opened });
      await wait(1000);
      cluster.evict('g');
      await wait(10_000);
      expect(calls).toEqual([0, 1]);
      hold.open();
      await until(() => committed() === 2);
      expect(calls).toEqual([0, 1, 0]);
    }),
  );

  it(
    'pauses and resumes one partition',
    onVirtualTime(
      async ({ at, append, start, until, wait }) => {
        const consumer = await start({ eachRecord() {} });
        consumer.pause([at]);
        append(keyed(7, 7), 0);
        await wait(1000);
        append(keyed(5, 5), 1);
        append(keyed(3, 3), 0);
        await wait(10_000);
        expect(consumer.stats()).toMatchObject({ handled: 5, backlog: 10 });
        consumer.resume([at]);
        await until(() => consumer.stats().handled === 15, 1000);
      },
      { partitions: 2 },
    ),
  );

  it(
    'stops when its cluster is closed',
    onVirtualTime(async ({ cluster, start, until }) => {
      const client = cluster.client();
      const stopped = eventsOf(await start({ eachRecord() {} }, client), 'stopped');
      await client.close();
      await until(() => stopped.length === 1, 5000);
    }),
  );

  it('listens for signals only when asked to', async () => {
    const cluster = memoryCluster();
    await cluster.createTopic('t', { partitions: 1 });
    const before = process.listenerCount('SIGTERM');
    const plain = await startConsumer(cluster, { topic: 't', eachRecord() {} });
    expect(process.listenerCount('SIGTERM')).toBe(before);
    await plain.stop();
    const stopped = eventsOf(
      await startConsumer(cluster, { topic: 't', stopOnSignals: ['SIGUSR2'], eachRecord() {} }),
      'stopped',
    );
    process.emit('SIGUSR2');
    await waitFor(() => stopped.length === 1);
    await cluster.close();
  });

  it.each([
    [{ concurrency: 0 }, 'concurrency must be a whole number from 1 to 100000; received 0.'],
    [{ concurency: 2 }, 'no option "concurency". Did you mean concurrency?'],
    [{ group: undefined }, 'group must be a non-empty string'],
    [{ eachRecord: undefined }, 'either eachRecord or eachKeyBatch'],
    [{ stream: 's' }, 'either topic or stream'],
    [{ orderBy: 'orderId' }, "orderBy must be 'key', 'partition', { header"],
    [{ conflate: true, orderBy: 'partition' }, 'would drop the records of other keys'],
    [{ deadLetter: { topic: 't' } }, 'which this consumer reads'],
  ])('refuses the options %j', (options, message) => {
    expect(() => createConsumer(memoryCluster(), { topic: 't', group: 'g', eachRecord() {}, ...options })).toThrow(
      message,
    );
  });
});
