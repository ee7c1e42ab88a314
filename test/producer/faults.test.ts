import { describe, expect, it } from 'vitest';
import { partitionFor } from '../../src/partitioning/index.js';
import { sleep } from '../../src/testing/index.js';
import { outcomeOf, range, simulate } from './helpers.js';

const at = { topic: 't', partition: 0 };

describe('the producer under faults', () => {
  it.each([
    ['the leader moves', (cluster) => cluster.moveLeader(at)],
    ['the old leader does not know of the move', (cluster) => cluster.moveLeader(at, { staleMs: 500 })],
    ['an acknowledgement is lost', (cluster) => cluster.inject({ on: 'write', effect: 'loseReply', times: 1 })],
    ['a request is lost', (cluster) => cluster.inject({ on: 'write', effect: 'loseRequest', times: 1 })],
    ['a request lands late', (cluster) => cluster.inject({ on: 'write', effect: { landAfterMs: 60 }, times: 1 })],
  ])('writes 1 to 100 once each and in order when %s', (_, strike) =>
    simulate(async ({ clock, cluster, producer, log }) => {
      for (const n of range(100)) {
        if (n === 30) strike(cluster);
        void producer.send({ key: 'k', value: `${n}` });
        await sleep(clock, 1);
      }
      await producer.flush();
      await sleep(clock, 1000);
      expect(log()).toEqual(range(100).map(String));
      expect(producer.stats().retries).toBeGreaterThan(0);
    }),
  );

  it('keeps hashing over a partition without a leader, and holds up no other', () =>
    simulate(
      async ({ clock, cluster, producer }) => {
        cluster.moveLeader({ topic: 't', partition: 4 }, { leaderlessMs: 3000 });
        const startMs = clock.monotonicMs();
        const send = async (key) => {
          const { partition } = await producer.send({ key, value: '' });
          expect(partition).toBe(partitionFor(key, 6));
          expect(clock.monotonicMs() - startMs >= 3000).toBe(partition === 4);
        };
        await Promise.all(['order-1', ...range(100).map(String)].map(send));
        expect(cluster.records({ topic: 't', partition: 4 })[0].key).toEqual(Buffer.from('order-1'));
      },
      { partitions: 6 },
    ));

  it('sends no record without a key to a partition without a leader', () =>
    simulate(
      async ({ cluster, producer, log }) => {
        cluster.moveLeader(at, { leaderlessMs: 60_000 });
        for (const _ of range(6)) await producer.send({ value: '' });
        expect([0, 1, 2].map((partition) => log(partition).length)).toEqual([0, 3, 3]);
      },
      { partitions: 3 },
    ));

  it('closes by its deadline when the broker does not answer, and stays away afterwards', () =>
    simulate(async ({ clock, cluster, producer, log }) => {
      await producer.send({ key: 'k', value: 'first' });
      cluster.inject({ on: 'write', effect: 'stall' });
      const send = (n) => outcomeOf(producer.send({ key: `${n}`, value: '' }));
      const inFlight = range(500).map(send);
      await sleep(clock, 10);
      const queued = range(500).map(send);
      const startMs = clock.monotonicMs();
      await producer.close({ timeoutMs: 2000 });
      expect(clock.monotonicMs() - startMs).toBeCloseTo(2000);
      expect(new Set(await Promise.all(inFlight))).toEqual(new Set(['OUTCOME_UNKNOWN']));
      expect(new Set(await Promise.all(queued))).toEqual(new Set(['PRODUCER_CLOSED']));
      cluster.clearFaults();
      await sleep(clock, 300_000);
      expect(log()).toEqual(['first']);
    }));

  it('lets no write that it gave up land after a later one', () =>
    simulate(
      async ({ clock, cluster, producer, log }) => {
        await producer.send({ key: 'k', value: 'first' });
        cluster.inject({ on: 'write', effect: { landAfterMs: 5000 } });
        expect(await outcomeOf(producer.send({ key: 'k', value: 'given up' }))).toBe('OUTCOME_UNKNOWN');
        cluster.clearFaults();
        await producer.send({ key: 'k', value: 'later' });
        await sleep(clock, 10_000);
        expect(log()).toEqual(['first', 'later']);
      },
      { deliveryTimeoutMs: 1000 },
    ));

  it('warns while sends wait, and says on time-out that they are safe to send again', () =>
    simulate(
      async ({ cluster, producer, logger }) => {
        cluster.inject({ on: 'write', effect: { refuse: 'NOT_ENOUGH_REPLICAS' } });
        const error = await producer.send({ key: 'k', value: '' }).catch((error) => error);
        expect(error).toMatchObject({ code: 'DELIVERY_TIMEOUT', cause: { code: 'NOT_ENOUGH_REPLICAS' } });
        expect(logger.lines).toEqual([expect.stringContaining('Sends to t[0] are waiting')]);
      },
      { deliveryTimeoutMs: 10_000 },
    ));

  it.each(['metadata', 'producerIdentity', 'write'])('fails at once when %s is forbidden', (on) =>
    simulate(async ({ clock, cluster, producer }) => {
      cluster.inject({ on, effect: { refuse: 'TOPIC_AUTHORIZATION_FAILED' } });
      expect(await outcomeOf(producer.send({ key: 'k', value: '' }))).toBe('TOPIC_AUTHORIZATION_FAILED');
      expect(clock.monotonicMs()).toBeLessThan(1000);
      cluster.clearFaults();
      expect(await producer.send({ key: 'k', value: '' })).toMatchObject({ offset: 0 });
    }),
  );

  it('moves a key to a new partition only once its earlier sends have settled', () =>
    simulate(
      async ({ clock, cluster, producer }) => {
        await producer.send({ key: 'order-1', value: '0' });
        const appended = [];
        cluster.onAppend(({ partition }) => appended.push(partition));
        await cluster.growTopic('t', 12);
        cluster.moveLeader({ topic: 't', partition: 4 }, { leaderlessMs: 20_000 });
        const held = producer.send({ key: 'order-1', value: '1' });
        await sleep(clock, 15_000);
        await Promise.all([held, producer.send({ key: 'order-1', value: '2' })]);
        expect(appended).toEqual([4, 10]);
      },
      { partitions: 6 },
    ));

  it('holds a bulk load within its buffer through ready(), and refuses what would pass the waiting limit', () =>
    simulate(
      async ({ cluster, producer, log }) => {
        const value = 'x'.repeat(1000);
        for (const _ of range(500)) {
          await producer.ready();
          void producer.send({ key: 'k', value });
          const { bufferedBytes, waitingBytes } = producer.stats();
          expect(bufferedBytes + waitingBytes).toBeLessThan(22_000);
        }
        await producer.flush();
        cluster.inject({ on: 'write', effect: { delayMs: 100 } });
        const outcomes = await Promise.all(range(100).map(() => outcomeOf(producer.send({ key: 'k', value }))));
        const written = outcomes.indexOf('BUFFER_FULL');
        expect(written).toBeGreaterThan(40);
        expect(outcomes.slice(written)).not.toContain('written');
        expect(log()).toHaveLength(500 + written);
      },
      { maxBufferedBytes: 20_000, maxWaitingBytes: 50_000 },
    ));

  it('gathers the records of lingerMs into one write', () =>
    simulate(
      async ({ clock, cluster, producer }) => {
        await producer.send({ key: 'k', value: '' });
        let writes = 0;
        cluster.onAppend(() => writes++);
        for (const _ of range(9)) await Promise.race([producer.send({ key: 'k', value: '' }), sleep(clock, 10)]);
        await producer.flush();
        expect(writes).toBe(1);
      },
      { lingerMs: 100 },
    ));
});
