import { expect, it } from 'vitest';
import { applyPlan, compositeKey, createProducer, resetGroup } from '../../src/index.js';
import { produce, range } from '../consumer/support.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { named, useGroups } from './support.js';

const HOUR_AGO = Date.now() - 36e5;

describeOnBoth('resetGroup', (context) => {
  const startGroup = useGroups(context);

  async function withCheckpoint() {
    const topic = await context.topic();
    const records = named('a0', 'b1', 'a2', 'a3').map((record, index) => ({ ...record, timestamp: HOUR_AGO + index }));
    await produce(context.cluster, topic, records);
    const member = await startGroup({ topic, bad: ['b1'] });
    await waitFor(() => member.handled.length === 3);
    return { topic, group: member.group, member };
  }

  it('moves a stopped group to a time and clears its checkpoint', async () => {
    const { topic, group, member } = await withCheckpoint();
    const options = { group, to: new Date(HOUR_AGO + 1) };
    await expect(resetGroup(context.cluster, options)).rejects.toMatchObject({ code: 'GROUP_RUNNING' });
    await member.consumer.stop();
    const before = await context.cluster.readCommits(group);
    const { moves } = await resetGroup(context.cluster, { ...options, dryRun: true });
    expect(moves).toMatchObject([{ from: 1, to: 1, repeats: 3, skips: 0, ahead: 3 }]);
    expect(await context.cluster.readCommits(group)).toEqual(before);
    await resetGroup(context.cluster, options);
    const again = await startGroup({ topic, group });
    await again.commits(4);
    expect(again.handled.toSorted()).toEqual(['a2', 'a3', 'b1']);
  });

  it('moves one partition to an offset within the log, and can place a new group', async () => {
    const [topic, group] = [await context.topic(2), context.name()];
    await produce(
      context.cluster,
      topic,
      range(10).map((index) => ({ partition: index % 2 })),
    );
    const reset = (options) => resetGroup(context.cluster, { group, ...options });
    await expect(reset({ to: 'latest' })).rejects.toMatchObject({ code: 'UNKNOWN_GROUP' });
    expect((await reset({ to: 'latest', topic })).moves).toMatchObject([{ from: null, skips: 5 }, { to: 5 }]);
    await expect(reset({ to: [{ topic, partition: 1, offset: 6 }] })).rejects.toThrow('from 0 to 5');
    await expect(reset({ to: [{ topic, partition: 2, offset: 0 }] })).rejects.toThrow('does not exist');
    await reset({ to: [{ topic, partition: 1, offset: 2 }] });
    const commits = (await context.cluster.readCommits(group)).sort((a, b) => a.partition - b.partition);
    expect(commits).toMatchObject([{ offset: 5, metadata: '' }, { offset: 2 }]);
  });

  /** The second epoch's first records have the oldest timestamps, as from a producer whose clock is slow. */
  async function changedStream(change, keyOf = (index) => `k${index}`) {
    const stream = context.name('stream');
    await applyPlan(context.cluster, { stream, partitions: 2 }, { leaseMs: 200 });
    const producer = createProducer(context.cluster, { stream });
    const round = (number, timestamp) =>
      producer.sendBatch(range(12).map((index) => ({ key: keyOf(index), value: `${index}:${number}`, timestamp })));
    await round(0, HOUR_AGO);
    await round(1, HOUR_AGO + 2000);
    await applyPlan(context.cluster, { stream, partitions: 2, ...change });
    await round(2, HOUR_AGO);
    await round(3, HOUR_AGO + 4000);
    await producer.close();
    return stream;
  }

  it("replays all of a key's later records when it goes back across a cut", async () => {
    const stream = await changedStream({ partitions: 5 });
    const group = context.name();
    const below = [{ topic: stream, partition: 0, offset: 0 }];
    await expect(resetGroup(context.cluster, { group, to: below })).rejects.toMatchObject({ code: 'UNSAFE_RESET' });
    const later = await resetGroup(context.cluster, { group, stream, to: new Date(HOUR_AGO + 3000) });
    expect(later.moves.filter(({ loweredToCut }) => loweredToCut)).toEqual([]);
    await resetGroup(context.cluster, { group, to: new Date(HOUR_AGO + 1000) });
    const member = await startGroup({ stream, group });
    await waitFor(() => member.handled.filter((value) => value.endsWith(':3')).length === 12);
    for (const index of range(12)) {
      expect(member.handled.filter((value) => value.startsWith(`${index}:`))).toEqual(
        [1, 2, 3].map((n) => `${index}:${n}`),
      );
    }
  });

  it('takes groups that share a stream across a cut only together', async () => {
    const stream = await changedStream({ tenants: { acme: { partitions: 1 } } }, (i) =>
      compositeKey(i % 2 ? 'acme' : 'b', i),
    );
    const [rest, tenant] = [context.name(), context.name()];
    await resetGroup(context.cluster, { group: rest, topic: stream, to: 'latest' });
    await resetGroup(context.cluster, { group: tenant, topic: `${stream}.tenant.acme`, to: 'latest' });
    const to = new Date(HOUR_AGO + 1000);
    await expect(resetGroup(context.cluster, { group: rest, to })).rejects.toThrow(`leaves out ${stream}.tenant.acme`);
    await resetGroup(context.cluster, { group: [rest, tenant], to });
    expect(await context.cluster.readCommits(tenant)).toMatchObject([{ offset: 0 }]);
  });
});
