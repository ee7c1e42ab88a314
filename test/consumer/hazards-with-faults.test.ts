import { describe, expect, it } from 'vitest';
import { eventsOf, keyed, latch, never, onVirtualTime, range } from './support.js';

describe('a consumer, under faults that others have failed on', () => {
  it.each(['in its handler', 'not yet started'])('leaves a hole to the next member when killed with it %s', (state) =>
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      append(keyed(10, 10));
      const doomed = cluster.client();
      const concurrency = state === 'in its handler' ? 10 : 1;
      const stuckAt = state === 'in its handler' ? 3 : 2;
      await start({ concurrency, eachRecord: ({ offset }) => offset === stuckAt && never() }, doomed);
      await wait(1000);
      doomed.crash();
      expect(committed()).toBe(stuckAt);
      const seen = [];
      await start({ eachRecord: ({ offset }) => seen.push(offset) });
      await until(() => committed() === 10);
      expect(seen).toEqual(state === 'in its handler' ? [3] : range(8, 2));
    })(),
  );

  it(
    'does not wait for offsets that compaction removed',
    onVirtualTime(async ({ cluster, at, append, start, until, committed }) => {
      append(range(21).map((offset) => ({ key: [0, 1, 5].includes(offset) ? `kept${offset}` : 'overwritten' })));
      cluster.compact(at);
      const seen = [];
      await start({ eachRecord: ({ offset }) => seen.push(offset) });
      await until(() => committed() === 21);
      expect(seen).toEqual([0, 1, 5, 20]);
    }),
  );

  it(
    'commits past a transaction marker, and hides aborted records',
    onVirtualTime(async ({ cluster, at, start, until, wait, committed }) => {
      const transaction = cluster.beginTransaction();
      transaction.append(at, keyed(3, 3));
      transaction.commit();
      const hold = latch();
      const consumer = await start({ eachRecord: ({ offset }) => offset === 1 && hold.opened });
      await wait(1000);
      expect(committed()).toBe(1);
      hold.open();
      await until(() => committed() === 4);

      const aborted = cluster.beginTransaction();
      aborted.append(at, keyed(3, 3));
      aborted.abort();
      await until(() => committed() === 8);
      expect(consumer.stats().handled).toBe(3);
    }),
  );

  it(
    'retries a refused commit although no more records come',
    onVirtualTime(async ({ cluster, append, start, until, committed }) => {
      const consumer = await start({ eachRecord() {} });
      cluster.inject({ on: 'commit', effect: { refuse: 'COORDINATOR_NOT_AVAILABLE' }, times: 1 });
      append(keyed(10, 10));
      await until(() => committed() === 10);
      append(keyed(1, 1));
      await until(() => consumer.stats().handled === 11);
    }),
  );

  it(
    'commits again after a commit without an answer has landed on top of the last one',
    onVirtualTime(async ({ cluster, append, start, until, wait, committed }) => {
      await start({ eachRecord: () => wait(100) });
      append(keyed(10, 1));
      await until(() => committed() > 0);
      cluster.inject({ on: 'commit', effect: { landAfterMs: 5000 }, times: 1 });
      await until(() => committed() === 10);
      await until(() => committed() < 10);
      await until(() => committed() === 10);
    }),
  );

  it.each(['join', 'sync'])('starts nothing once a round has timed out on its %s, though heartbeats passed', (on) =>
    onVirtualTime(async ({ cluster, append, start, until, wait }) => {
      append(keyed(2000, 1));
      const inGroup = [];
      const eachRecord = () => {
        inGroup.push(cluster.members('g').includes('a'));
        return wait(100);
      };
      await start({ eachRecord }, cluster.client('a'));
      cluster.inject({ on, effect: 'stall', client: 'a', times: 1 });
      cluster.rebalance('g');
      await until(() => cluster.members('g').length === 0);
      const startedBefore = inGroup.length;
      expect(startedBefore).toBeGreaterThan(500);
      await until(() => inGroup.length > startedBefore + 10);
      expect(inGroup).not.toContain(false);
    })(),
  );

  it(
    'takes a partition back from the commit, however slow the look-up',
    onVirtualTime(
      async ({ cluster, append, start, until, wait, committed }) => {
        const seen = [];
        const eachRecord = ({ partition, offset }) => seen.push(`${partition}/${offset}`);
        const appendToBoth = (count) => [0, 1].map((partition) => append(keyed(count, 10), partition));
        const a = await start({ eachRecord }, cluster.client('a'));
        appendToBoth(100);
        await until(() => seen.length === 200);
        const b = await start({ eachRecord }, cluster.client('b'));
        await until(() => b.stats().partitions.length === 1);
        appendToBoth(100);
        await until(() => committed(0) === 200 && committed(1) === 200);

        const commits = [];
        cluster.onCommit(({ offset }) => commits.push(offset));
        cluster.inject({ on: 'readCommits', effect: { delayMs: 2000 }, client: 'a' });
        await b.stop();
        await until(() => a.stats().partitions.length === 2);
        await wait(1000);
        await a.stop();
        expect(Math.min(...commits)).toBe(200);
        expect(seen).toHaveLength(400);
      },
      { partitions: 2 },
    ),
  );

  it(
    'reports a last commit that is refused, and still stops in time',
    onVirtualTime(async ({ cluster, clock, append, start, until, wait, committed }) => {
      append(keyed(100, 100));
      const consumer = await start({ concurrency: 4, eachRecord: () => wait(500) });
      const errors = eventsOf(consumer, 'error');
      await until(() => consumer.stats().running === 4);
      cluster.inject({ on: 'commit', effect: { refuse: 'COORDINATOR_NOT_AVAILABLE' } });
      const startMs = clock.monotonicMs();
      await consumer.stop({ timeoutMs: 2000 });
      expect(clock.monotonicMs() - startMs).toBeLessThan(2000);
      expect(errors.at(-1).error).toMatchObject({
        code: 'COMMIT_FAILED',
        message: expect.stringContaining('t[0] offset 0'),
      });
      expect(committed()).toBe(0);
      expect((await cluster.describeGroup('g')).members).toEqual([]);
    }),
  );

  it(
    'does not wait out its drain when it may not commit',
    onVirtualTime(async ({ cluster, clock, append, start, until }) => {
      const consumer = await start({ eachRecord() {} });
      cluster.inject({ on: 'commit', effect: { refuse: 'GROUP_AUTHORIZATION_FAILED' } });
      append(keyed(1, 1));
      await until(() => consumer.stats().handled === 1);
      const startMs = clock.monotonicMs();
      await consumer.stop();
      expect(clock.monotonicMs() - startMs).toBeLessThan(1000);
    }),
  );

  it(
    'starts no handler for a record that was deserialized past the end of its session',
    onVirtualTime(async ({ cluster, append, start, wait }) => {
      let calls = 0;
      await start({
        sessionTimeoutMs: 1000,
        valueSerializer: { deserialize: (bytes) => wait(3000).then(() => bytes) },
        eachRecord: () => calls++,
      });
      append(keyed(1, 1));
      await wait(100);
      cluster.inject({ on: ['heartbeat', 'commit'], effect: 'loseRequest' });
      await wait(5000);
      expect(calls).toBe(0);
    }),
  );
});
