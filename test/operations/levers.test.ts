import { describe, expect, it } from 'vitest';
import { decodeLeverEntry, encodeLeverEntry, leverTopicOf } from '../../src/consumer/levers/format.js';
import { LeverLog } from '../../src/consumer/levers/lever-log.js';
import { acceptLoss, pullLever, resetGroup } from '../../src/index.js';
import { topicNameProblem } from '../../src/partitioning/plan/names.js';
import { onVirtualTime, produce } from '../consumer/support.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { named, useGroups } from './support.js';

describeOnBoth('levers from another process', (context) => {
  const startGroup = useGroups(context);

  async function withFailingRecord(options = {}) {
    const topic = await context.topic();
    await produce(context.cluster, topic, named('a0', 'b1', 'a2', 'c3', 'b4', 'c5'));
    const member = await startGroup({ topic, bad: ['b1', 'c3'], ...options });
    await waitFor(() => member.failures === 2 && member.handled.length === 2);
    await member.commits(1);
    const pull = (lever, offset, more = {}) =>
      pullLever(context.cluster, { group: member.group, lever, at: { topic, partition: 0, offset }, ...more });
    return { topic, member, pull };
  }

  it('skips one record, touches no other key, and leaves a trace', async () => {
    const { member, pull } = await withFailingRecord();
    expect(await pull('skip', 3, { by: 'ann', reason: 'ticket 812' })).toMatchObject({ key: 'c', applied: true });
    await waitFor(() => member.handled.includes('c5'));
    expect(member.handled).toEqual(['a0', 'a2', 'c5']);
    expect(member.failures).toBe(2);
    expect(member.logger.lines.join('\n')).toContain('offset 3: skip was requested by ann: ticket 812');
    const [request, reply] = await new LeverLog(context.cluster, member.group).readNew('earliest');
    expect(request).toMatchObject({ lever: 'skip', at: { offset: 3 }, by: 'ann', reason: 'ticket 812' });
    expect(reply).toEqual({ type: 'reply', id: request.id, timestamp: expect.any(Number) });
  });

  it('retries and dead-letters', async () => {
    const deadLetter = { topic: context.name('dead') };
    const { member, pull } = await withFailingRecord({ deadLetter });
    member.bad.delete('b1');
    await Promise.all([pull('retry', 1), pull('dead-letter', 3)]);
    await member.commits(6);
    expect(member.handled.toSorted()).toEqual(['a0', 'a2', 'b1', 'b4', 'c5']);
    expect(member.consumer.stats().deadLettered).toBe(1);
  });

  it('changes nothing in a dry run, without consent, or for a record that is not next', async () => {
    const { member, pull } = await withFailingRecord();
    expect(await pull('skip', 1, { dryRun: true })).toMatchObject({ key: 'b', applied: false });
    expect(await pull('skip', 1, { confirm: () => false })).toMatchObject({ applied: false });
    await expect(pull('skip', 1, { dryrun: true })).rejects.toThrow('Did you mean dryRun?');
    await expect(pull('skip', 0)).rejects.toMatchObject({ code: 'ALREADY_FINISHED' });
    await expect(pull('skip', 6)).rejects.toMatchObject({ code: 'NO_SUCH_RECORD' });
    await expect(pull('skip', 1, { group: `${member.group}x` })).rejects.toThrow(`Did you mean ${member.group}?`);
    expect(await new LeverLog(context.cluster, member.group).exists()).toBe(false);
    await Promise.all([
      expect(pull('skip', 4)).rejects.toMatchObject({ code: 'NOT_NEXT_IN_LANE' }),
      expect(pull('dead-letter', 1)).rejects.toMatchObject({ code: 'NO_DEAD_LETTER_TOPIC' }),
    ]);
    expect(member.consumer.stats()).toMatchObject({ skipped: 0, handled: 2 });
  });

  it('does not pull an old lever again after a reset', async () => {
    const { topic, member, pull } = await withFailingRecord();
    await pull('skip', 1);
    await member.consumer.stop();
    await resetGroup(context.cluster, { group: member.group, to: 'earliest' });
    const again = await startGroup({ topic, group: member.group, bad: ['b1', 'c3'] });
    await waitFor(() => again.failures === 2);
    // This answer proves that the new member has read the whole topic.
    await pull('skip', 3);
    expect(again.consumer.stats().skipped).toBe(1);
    expect(again.handled).not.toContain('b4');
  });

  it('skips a record of a stopped group, and repeats nothing', async () => {
    const { topic, member, pull } = await withFailingRecord();
    await member.consumer.stop();
    await expect(pull('skip', 5)).rejects.toThrow('offset 3 comes before it');
    await expect(pull('retry', 3)).rejects.toMatchObject({ code: 'GROUP_STOPPED' });
    expect(await pull('skip', 3)).toMatchObject({ running: false, applied: true });
    const again = await startGroup({ topic, group: member.group });
    await again.commits(6);
    expect(again.handled.toSorted()).toEqual(['b1', 'b4', 'c5']);
  });

  it("skips only the first unfinished record of another client's stopped group", async () => {
    const [topic, group] = [await context.topic(), context.name()];
    await produce(context.cluster, topic, named('a0', 'b1', 'c2'));
    await context.cluster.writeCommits(group, [{ topic, partition: 0, offset: 1, metadata: '' }]);
    const skip = (offset) => pullLever(context.cluster, { group, lever: 'skip', at: { topic, partition: 0, offset } });
    await expect(skip(2)).rejects.toMatchObject({ code: 'NOT_NEXT_IN_LANE' });
    await skip(1);
    expect(await context.cluster.readCommits(group)).toMatchObject([{ offset: 2, metadata: '' }]);
  });

  it.each(['running', 'stopped'])('accepts a loss to retention for a %s group', async (state) => {
    const { topic, member } = await withFailingRecord();
    const { group } = member;
    await expect(acceptLoss(context.cluster, { group })).rejects.toMatchObject({ code: 'NO_LOSS' });
    await member.consumer.stop();
    await context.cluster.deleteRecords([{ topic, partition: 0, offset: 2 }]);
    let again = state === 'running' ? await startGroup({ topic, group }) : undefined;
    if (again) await waitFor(() => again.consumer.stats().partitions[0]?.state === 'stopped');
    const { losses } = await acceptLoss(context.cluster, { group });
    expect(losses).toEqual([{ topic, partition: 0, cause: 'expired', committed: 1, resumeAt: 2 }]);
    again ??= await startGroup({ topic, group });
    await again.commits(6);
    expect(again.handled.toSorted()).toEqual(['b4', 'c3', 'c5']);
  });
});

describe('the lever topic', () => {
  const failing = { eachRecord: () => Promise.reject(new Error('no')), outageKeys: false };
  const skipOptions = { group: 'g', lever: 'skip', at: { topic: 't', partition: 0, offset: 0 } };

  it(
    'is not looked for by a member with nothing to do',
    onVirtualTime(async ({ cluster, start, append, wait }) => {
      const client = cluster.client();
      const asked = [];
      const describeTopics = client.describeTopics.bind(client);
      client.describeTopics = (names) => asked.push(...names) && describeTopics(names);
      const consumer = await start(failing, client);
      await wait(60_000);
      expect(asked).not.toContain('g.keylane-levers');
      append(named('a0'));
      await wait(3000);
      expect(asked).toContain('g.keylane-levers');
      await consumer.stop();
    }),
  );

  it(
    'holds no live request once the command has given up, or has been dead for long',
    onVirtualTime(async ({ cluster, start, append, wait }) => {
      const client = cluster.client();
      const consumer = await start(failing, client);
      append(named('a0'));
      await wait(1000);
      const describeTopics = client.describeTopics.bind(client);
      const hide = () => {
        client.describeTopics = (names) => describeTopics(names.filter((name) => !name.endsWith('levers')));
      };
      const showFor = async (ms) => {
        client.describeTopics = describeTopics;
        await wait(ms);
      };
      hide();
      await expect(pullLever(cluster, skipOptions)).rejects.toMatchObject({ code: 'LEVER_UNANSWERED' });
      await showFor(15_000);
      hide();
      const [{ memberId }] = (await cluster.describeGroup('g')).members;
      await new LeverLog(cluster, 'g').append([
        { type: 'request', id: '1', lever: 'skip', at: skipOptions.at, memberId },
      ]);
      await wait(130_000);
      await showFor(15_000);
      expect(consumer.stats().skipped).toBe(0);
      await pullLever(cluster, skipOptions);
      expect(consumer.stats().skipped).toBe(1);
      await consumer.stop();
    }),
  );

  it('has a legal name of its own for any group', () => {
    expect(leverTopicOf('billing_v2')).toBe('billing_v2.keylane-levers');
    const names = ['a b', 'a/b', '__x', '東京', 'x'.repeat(255)].map(leverTopicOf);
    expect(new Set(names).size).toBe(5);
    expect(names.map((name) => topicNameProblem(name))).toEqual(Array(5).fill(undefined));
  });

  it('keeps format 1', () => {
    const text =
      '{"format":1,"type":"request","id":"i","lever":"skip","at":{"topic":"t","partition":0,"offset":4},"memberId":"m"}';
    const entry = {
      type: 'request',
      id: 'i',
      lever: 'skip',
      at: { topic: 't', partition: 0, offset: 4 },
      memberId: 'm',
    };
    expect(encodeLeverEntry(entry).toString()).toBe(text);
    expect(decodeLeverEntry(Buffer.from(text))).toEqual(entry);
    for (const other of [text.replace('1', '2'), 'null', 'text'])
      expect(decodeLeverEntry(Buffer.from(other))).toBeUndefined();
  });
});
