import { expect, it } from 'vitest';
import { applyPlan, createProducer, redrive } from '../../src/index.js';
import { produce } from '../consumer/support.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { named, useGroups } from './support.js';

describeOnBoth('redrive', (context) => {
  const startGroup = useGroups(context);
  const givingUp = () => ({ deadLetter: { topic: context.name('dead'), afterAttempts: 1 }, outageKeys: false });

  async function withDeadLetters(config = undefined) {
    const topic = await context.topic(1, config);
    await produce(context.cluster, topic, named('a0', 'b1', 'a2', 'c3'));
    const options = givingUp();
    const member = await startGroup({ topic, bad: ['a0', 'b1', 'c3'], ...options });
    await member.commits(4);
    const send = (more = {}) =>
      redrive(context.cluster, { group: member.group, topic: options.deadLetter.topic, ...more });
    return { topic, member, send };
  }

  it('sends each letter back once, with its first version, and for its own group only', async () => {
    const { topic, member, send } = await withDeadLetters();
    const other = await startGroup({ topic });
    member.bad.clear();
    const planned = await send({ dryRun: true });
    expect(planned).toMatchObject({ letters: 3, origins: [{ topic, letters: 3 }], foreignGroups: [], applied: false });
    expect(planned.first[0]).toMatchObject({ key: 'a', cause: 'card declined' });
    expect(await send({ key: 'a' })).toMatchObject({ letters: 1, applied: true });
    expect(await send({ at: { topic, partition: 0, offset: 3 }, discard: true })).toMatchObject({ letters: 1 });
    expect(await send()).toMatchObject({ letters: 1 });
    expect(await send()).toMatchObject({ letters: 0, applied: false });
    await Promise.all([member.commits(6), other.commits(6)]);
    expect(member.handled).toEqual(['a2', 'a0', 'b1']);
    expect(member.records[1]).toMatchObject({ offset: 4, version: { topic, offset: 0 } });
    expect(other.handled.toSorted()).toEqual(['a0', 'a2', 'b1', 'c3']);
  });

  it('keeps the first version of a letter that fails twice', async () => {
    const { member, send } = await withDeadLetters();
    await send({ limit: 1 });
    await member.commits(5);
    member.bad.clear();
    expect(await send({ key: 'a' })).toMatchObject({ letters: 1 });
    await member.commits(6);
    expect(member.records.at(-1)).toMatchObject({ offset: 5, version: { offset: 0 } });
  });

  it("refuses where another client's group would repeat it, or where it would replace a newer value", async () => {
    const { topic, send } = await withDeadLetters();
    const foreign = context.name();
    await context.cluster.writeCommits(foreign, [{ topic, partition: 0, offset: 4, metadata: '' }]);
    await expect(send()).rejects.toThrow(foreign);
    expect(await send({ repeatForOthers: true })).toMatchObject({
      letters: 3,
      foreignGroups: [foreign],
      applied: true,
    });
    const compacted = await withDeadLetters({ 'cleanup.policy': 'compact' });
    await expect(compacted.send()).rejects.toMatchObject({ code: 'TOPIC_COMPACTED' });
  });

  it('hides no new record whose headers were copied back to the same topic', async () => {
    const { topic, member, send } = await withDeadLetters();
    member.bad.clear();
    await send({ limit: 1 });
    await member.commits(5);
    await produce(context.cluster, topic, [
      { key: 'a', value: 'follow-up', headers: member.records.at(-1).headerList },
    ]);
    const other = await startGroup({ topic });
    await other.commits(6);
    expect(other.records.find(({ offset }) => offset === 5)).toMatchObject({ version: { offset: 5 } });
  });

  it('hides nothing from the readers of a topic to which a handler copied the headers', async () => {
    const { member, send } = await withDeadLetters();
    member.bad.clear();
    await send({ limit: 1 });
    await member.commits(5);
    const topic = await context.topic();
    await produce(context.cluster, topic, [{ key: 'x', value: 'copy', headers: member.records.at(-1).headerList }]);
    const downstream = await startGroup({ topic });
    await downstream.commits(1);
    expect(downstream.records).toMatchObject([{ version: { topic } }]);
  });

  it('does not let an old record conflate a newer one', async () => {
    const { topic, member, send } = await withDeadLetters();
    await member.consumer.stop();
    await produce(context.cluster, topic, named('a4', 'a5'));
    await send({ key: 'a' });
    const again = await startGroup({ topic, group: member.group, conflate: true });
    await again.commits(7);
    expect(again.handled).toEqual(['a5', 'a0']);
  });

  it('sends a letter of a stream to where its key lives now', async () => {
    const stream = context.name('stream');
    await applyPlan(context.cluster, { stream, partitions: 1 }, { leaseMs: 200 });
    const producer = createProducer(context.cluster, { stream });
    await producer.send({ key: 'acme|1', value: 'a0' });
    await producer.close();
    const options = givingUp();
    const member = await startGroup({ stream, bad: ['a0'], ...options });
    await member.commits(1, stream);
    member.bad.clear();
    await applyPlan(context.cluster, { stream, partitions: 1, tenants: { acme: { partitions: 1 } } });
    await redrive(context.cluster, { group: member.group, topic: options.deadLetter.topic });
    const record = await waitFor(() => member.records[0]);
    expect(record).toMatchObject({ topic: `${stream}.tenant.acme`, version: { epoch: 0, topic: stream, offset: 0 } });
  });
});
