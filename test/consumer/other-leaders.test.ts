import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { assignPartitions } from '../../src/consumer/group/assignors.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { startConsumer } from './support.js';

/** Offers what Java's consumer offers by default, and notes the rounds that it leads. */
function javaLikeMember(cluster, group, topic, rounds) {
  const channel = cluster.openGroup(group);
  const request = { instanceId: null, sessionTimeoutMs: 30_000, rebalanceTimeoutMs: 30_000 };
  const offer = {
    protocols: ['range', 'cooperative-sticky'],
    subscription: { topics: [topic], owned: [], generation: -1 },
  };
  let isRunning = true;
  const running = (async () => {
    for (let memberId = ''; isRunning; ) {
      try {
        const joined = await channel.join({ ...request, ...offer, memberId });
        memberId = joined.memberId;
        if (joined.kind !== 'joined') continue;
        if (joined.members.length > 0) rounds.push(joined);
        const { byMember } = assignPartitions(joined.protocol, joined.members, await cluster.describeTopics([topic]));
        const identity = { memberId, instanceId: null, generation: joined.generation };
        await channel.sync(
          identity,
          new Map([...byMember].map(([id, partitions]) => [id, { partitions, userData: null }])),
        );
        while (isRunning) await channel.heartbeat(identity).then(() => sleep(20));
      } catch {
        await sleep(5);
      }
    }
  })();
  return () => {
    isRunning = false;
    channel.close();
    return running;
  };
}

describeOnBoth("under another client's leader", (context) => {
  it('holds no partition when the vote turns from a cooperative assignor to an eager one', async () => {
    const { cluster } = context;
    const [topic, group, rounds] = [await context.topic(6), context.name(), []];
    const stops = [javaLikeMember(cluster, group, topic, rounds)];
    try {
      await waitFor(() => rounds.length > 0);
      const start = () => startConsumer(cluster, { topic, group, sessionTimeoutMs: 6000, eachRecord() {} });
      const consumers = await Promise.all([start(), start()]);
      stops.push(...consumers.map((consumer) => () => consumer.stop()));
      await waitFor(() => consumers.every((consumer) => consumer.stats().partitions.length === 2));
      expect(rounds.at(-1).protocol).toBe('cooperative-sticky');

      stops.push(...[1, 2].map(() => javaLikeMember(cluster, group, topic, rounds)));
      await waitFor(() => rounds.at(-1).members.length === 5);
      expect(rounds.at(-1).protocol).toBe('range');
      const eager = rounds.filter(({ protocol }) => protocol === 'range');
      expect(eager.flatMap(({ members }) => members.flatMap(({ subscription }) => subscription.owned))).toEqual([]);
    } finally {
      await Promise.all(stops.map((stop) => stop()));
    }
  });
});
