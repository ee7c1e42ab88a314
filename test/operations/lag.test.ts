import { describe, expect, it } from 'vitest';
import { applyPlan, createProducer, groupLag, watchLag } from '../../src/index.js';
import { lagLines } from '../../src/report/terminal/lag.js';
import { keyed, onVirtualTime, produce, range } from '../consumer/support.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { named, squeezed, useGroups } from './support.js';

const textOf = (report) => squeezed(lagLines(report, 12).join('\n'));
const skewed = (count) => range(count).map((index) => ({ key: index % 10 < 3 ? 'hot' : `k${index % 997}` }));

describeOnBoth('groupLag', (context) => {
  const startGroup = useGroups(context);
  const lagOf = (group, options = {}) => groupLag(context.cluster, { group, sampleMs: 100, ...options });
  const settled = (group, toDo) =>
    waitFor(async () => (await lagOf(group, { sampleMs: 0 })).toDo === toDo).then(() => lagOf(group));

  it("counts the keys behind another client's commit, whole or from a sample", async () => {
    const [topic, group] = [await context.topic(2), context.name()];
    const records = [...keyed(10_000, 50, 'early'), ...skewed(20_000)];
    await produce(
      context.cluster,
      topic,
      records.map((record) => ({ ...record, partition: 1 })),
    );
    await context.cluster.writeCommits(group, [{ topic, partition: 1, offset: 5000, metadata: 'theirs' }]);
    const report = await lagOf(group);
    expect(report).toMatchObject({ client: 'other', lag: 25_000, toDo: 25_000, exact: true });
    expect(report.scaling.reason).toBe('no-members');
    expect(report.partitions[0]).toMatchObject({ committed: null, lag: 0, keys: [], holder: null });
    expect(report.partitions[1].holder).toMatchObject({ key: 'early0', offset: 5000 });
    expect(report.partitions[1].keys[0]).toMatchObject({ key: 'hot', toDo: 6000, share: 0.24 });

    const sampled = await lagOf(group, { maxRecords: 2000 });
    expect(sampled).toMatchObject({ toDo: 25_000, exact: false });
    expect(sampled.recordsRead).toBeLessThanOrEqual(2000);
    expect(sampled.partitions[1].keys[0]).toMatchObject({ key: 'hot', share: expect.closeTo(0.24, 1) });
    expect(await lagOf(group, { maxRecords: 0 })).toMatchObject({ toDo: 25_000, recordsRead: 0 });
  });

  it('tells work from the offset gap, and names the records that fail', async () => {
    const topic = await context.topic();
    await produce(context.cluster, topic, [...named('a0', 'b1', 'c2'), ...keyed(500, 20), ...named('b3', 'b4')]);
    const { group } = await startGroup({ topic, bad: ['b1', 'c2'] });
    const report = await settled(group, 4);
    expect(report).toMatchObject({ client: 'keylane', lag: 504, toDo: 4, scaling: { reason: 'stuck' } });
    const { holder, keys } = report.partitions[0];
    expect(holder).toMatchObject({ key: 'b', offset: 1, toDo: 3, overtaken: true, trend: 'stuck' });
    expect(holder.retentionInMs).toBeCloseTo(7 * 864e5, -6);
    expect(keys[1]).toMatchObject({ key: 'c', offset: 2, trend: 'stuck' });
    expect(textOf(report)).toContain(`keylane skip ${topic}:0:1 --group ${group}`);
  });

  it("follows the group's orderBy", async () => {
    const topic = await context.topic();
    const records = ['x', 'y', 'x', 'y'].map((order, index) => ({ key: 'a', value: `a${index}`, headers: { order } }));
    await produce(context.cluster, topic, records);
    const member = await startGroup({ topic, bad: ['a0'], orderBy: { header: 'order' } });
    await waitFor(() => member.handled.length === 2);
    expect(await settled(member.group, 2)).toMatchObject({ orderBy: 'header:order', lag: 4 });
  });

  it('shows a loss to retention', async () => {
    const [topic, group] = [await context.topic(), context.name()];
    await produce(context.cluster, topic, keyed(10, 3));
    await context.cluster.writeCommits(group, [{ topic, partition: 0, offset: 2, metadata: '' }]);
    await context.cluster.deleteRecords([{ topic, partition: 0, offset: 7 }]);
    const report = await lagOf(group);
    expect(report.partitions).toMatchObject([{ lag: 8, toDo: 3, expired: 5 }]);
    expect(textOf(report)).toContain('retention deleted offsets 2-6');
  });

  it('tells a key that waits at a cut from the record that it waits for', async () => {
    const stream = context.name('stream');
    await applyPlan(context.cluster, { stream, partitions: 1 }, { leaseMs: 200 });
    const producer = createProducer(context.cluster, { stream });
    await producer.send({ key: 'acme|1', value: 'bad' });
    await applyPlan(context.cluster, { stream, partitions: 1, tenants: { acme: { partitions: 1 } } });
    await producer.sendBatch([
      { key: 'acme|1', value: 'waits' },
      { key: 'acme|2', value: 'passes' },
    ]);
    await producer.close();
    const { group } = await startGroup({ stream, bad: ['bad'] });
    const report = await settled(group, 2);
    expect(report.streams).toEqual([{ stream, epoch: 1 }]);
    expect(report.partitions.map(({ holder }) => holder.gated)).toEqual([false, true]);
    expect(textOf(report).match(/keylane skip \S+/g)).toEqual([`keylane skip ${stream}:0:0`]);
  });
});

describe('groupLag over time', () => {
  it(
    'warns of a key that falls behind, with the time until retention reaches it',
    onVirtualTime(async ({ cluster, start, wait }) => {
      await cluster.createTopic('short', { partitions: 1, config: { 'retention.ms': '600000' } });
      const consumer = await start({ topic: 'short', commitIntervalMs: 1000, eachRecord: () => wait(100) });
      let isWriting = true;
      const writing = (async () => {
        for (let tick = 0; isWriting; tick++, await wait(100)) {
          cluster.append({ topic: 'short', partition: 0 }, [...keyed(4, 1, 'hot'), ...keyed(6, 6, `${tick}-`)]);
        }
      })();
      await wait(40_000);
      const report = await groupLag(cluster, { group: 'g' });
      const [hot] = report.partitions[0].keys;
      expect(hot).toMatchObject({ key: 'hot0', trend: 'falling-behind', overtaken: true });
      expect(hot.arrivingPerSecond).toBeCloseTo(40, -1);
      expect(hot.handledPerSecond).toBeCloseTo(10, -0.6);
      // Its head ages by 0.75 s a second, so it is 600 s old 800 s after the start.
      expect(hot.retentionInMs / 1000).toBeCloseTo(757, -2);
      expect(report.scaling).toMatchObject({ moreConsumersHelp: false, reason: 'one-key' });
      expect(textOf(report)).toMatch(
        /Key hot0 .* falling behind.* Retention reaches it in 12\.\d min.*eachKeyBatch.*orderBy/,
      );

      isWriting = false;
      await writing;
      const draining = await groupLag(cluster, { group: 'g' });
      expect(draining.partitions[0].holder).toMatchObject({ trend: 'catching-up', retentionInMs: null });
      await consumer.stop();
    }),
  );

  it(
    'says when more consumers can help, and names idle members',
    onVirtualTime(
      async ({ cluster, start, append, wait }) => {
        for (const partition of [0, 1]) append(keyed(2000, 2000), partition);
        const member = () => start({ concurrency: 1, eachRecord: () => wait(100) }, cluster.client());
        const members = [await member()];
        await wait(5000);
        const reports = [];
        const stopping = new AbortController();
        for await (const report of watchLag(cluster, { group: 'g', signal: stopping.signal })) {
          if (reports.push(report) === 2) stopping.abort();
        }
        expect(reports.map(({ sampleMs }) => sampleMs && Math.round(sampleMs / 1000))).toEqual([null, 3]);
        expect(reports[1].scaling).toMatchObject({ moreConsumersHelp: true, bestSpeedUp: expect.closeTo(2, 0) });
        expect(textOf(reports[1])).not.toContain('did not move');

        members.push(await member(), await member());
        await wait(10_000);
        const report = await groupLag(cluster, { group: 'g' });
        expect(report.scaling).toMatchObject({ moreConsumersHelp: false, reason: 'one-partition' });
        expect(textOf(report)).toContain('1 of 3 members is idle');
        await Promise.all(members.map((consumer) => consumer.stop()));
      },
      { partitions: 2 },
    ),
  );

  it(
    'raises no alarm for a group that keeps up under a short retention',
    onVirtualTime(async ({ cluster, start, wait }) => {
      await cluster.createTopic('short', { partitions: 1, config: { 'retention.ms': '600000' } });
      const consumer = await start({ topic: 'short', commitIntervalMs: 1000, eachRecord: () => wait(30) });
      const writing = (async () => {
        for (let tick = 0; tick < 400; tick++, await wait(70))
          cluster.append({ topic: 'short', partition: 0 }, keyed(6, 6));
      })();
      await wait(2400);
      for (const sampleMs of [0, 3000, 3100, 3100]) {
        const report = await groupLag(cluster, { group: 'g', sampleMs });
        expect(report.toDo).toBeGreaterThan(0);
        expect(textOf(report)).not.toContain('!');
      }
      await writing;
      await consumer.stop();
    }),
  );

  it(
    'reports on the other partitions while one has no leader',
    onVirtualTime(
      async ({ cluster, at, append }) => {
        append(keyed(5, 1), 1);
        await cluster.writeCommits('g', [{ ...at, offset: 0, metadata: '' }]);
        cluster.moveLeader(at, { leaderlessMs: 600_000 });
        const report = await groupLag(cluster, { group: 'g' });
        expect(report).toMatchObject({ offline: [at], toDo: 5 });
        expect(textOf(report)).toContain('t[0] has no leader');
      },
      { partitions: 2 },
    ),
  );

  it(
    'counts no gaps as work, and names an open transaction',
    onVirtualTime(async ({ cluster, at, start }) => {
      const aborted = cluster.beginTransaction();
      aborted.append(at, keyed(5, 1));
      aborted.abort();
      await cluster.writeCommits('stopped', [{ ...at, offset: 0, metadata: '' }]);
      expect(await groupLag(cluster, { group: 'stopped' })).toMatchObject({ lag: 6, toDo: 0, exact: true });
      cluster.beginTransaction().append(at, keyed(3, 1));
      const consumer = await start({ eachRecord() {} });
      expect(textOf(await groupLag(cluster, { group: 'g' }))).toContain('open transaction at offset 6 hides 3 offsets');
      await consumer.stop();
    }),
  );
});
