import { expect, it } from 'vitest';
import { describeOnBoth } from '../support/clusters.js';
import { uniqueName, waitFor } from '../support/helpers.js';
import { rawMember, retried } from './port-helpers.js';

describeOnBoth('groups', (t) => {
  async function groupOfOne(settings = {}) {
    const [topic, group] = [await t.topic(2), uniqueName()];
    const [p0, p1] = [0, 1].map((partition) => ({ topic, partition }));
    const member = (more = {}) => rawMember(t.cluster, group, [topic], more);
    const a = member(settings);
    await a.joinAlone([p0, p1]);
    const commit = async (who, offset, metadata = '') =>
      (await a.channel.commit(who, [{ ...p0, offset, metadata }]))[0].error?.code;
    return { topic, group, p0, p1, member, a, commit };
  }

  it('gives a new member its id before it waits', async () => {
    const { channel, request } = rawMember(t.cluster, uniqueName(), [await t.topic()]);
    const result = await retried(() => channel.join(request([])));
    expect(result).toEqual({ kind: 'memberIdRequired', memberId: expect.stringMatching(/./) });
  });

  it("shows the leader each member's subscription, and hands out its assignment", async () => {
    const { topic, group, p0, p1, member, a } = await groupOfOne();
    const { generation } = a.identity;
    const b = member({ protocols: ['range', 'cooperative-sticky'] });
    const following = b.join();
    await a.untilRebalancing();
    const led = await a.join([p0, p1]);
    expect(led).toMatchObject({ generation: generation + 1, protocol: 'cooperative-sticky' });
    expect(await following).toMatchObject({ generation: generation + 1, members: [] });
    expect(Object.fromEntries(led.members.map(({ memberId, subscription }) => [memberId, subscription]))).toEqual({
      [a.identity.memberId]: { topics: [topic], owned: [p0, p1], generation },
      [b.identity.memberId]: { topics: [topic], owned: [], generation: -1 },
    });

    const share = { partitions: [p1], userData: Buffer.from('note') };
    const synced = b.sync();
    const own = await a.channel.sync(a.identity, new Map([[b.identity.memberId, share]]));
    expect([own, await synced]).toEqual([{ partitions: [], userData: null }, share]);
    const description = await t.cluster.describeGroup(group);
    expect(description).toMatchObject({ group, state: 'Stable', protocol: 'cooperative-sticky' });
    expect(description.members.find(({ memberId }) => memberId === b.identity.memberId)).toMatchObject({
      instanceId: null,
      topics: [topic],
      partitions: [p1],
    });
  });

  it('refuses a member with no assignor in common', async () => {
    const { member } = await groupOfOne();
    await expect(member({ protocols: ['range'] }).join()).rejects.toMatchObject({
      code: 'INCONSISTENT_GROUP_PROTOCOL',
    });
  });

  it('stores up to 4,096 characters with a commit, and refuses more for that partition alone', async () => {
    const { group, p0, p1, a } = await groupOfOne();
    const fits = { ...p0, offset: 2 ** 40, metadata: 'm'.repeat(4096) };
    const results = await a.channel.commit(a.identity, [{ ...p1, offset: 1, metadata: 'm'.repeat(4097) }, fits]);
    expect(results).toEqual([{ ...p1, error: expect.objectContaining({ code: 'OFFSET_METADATA_TOO_LARGE' }) }, p0]);
    expect(await t.cluster.readCommits(group, [p1, p0])).toEqual([fits]);
    expect(await t.cluster.readCommits(group)).toEqual([fits]);
    expect(await t.cluster.readCommits(group, [])).toEqual([]);
  });

  it('takes a commit while a rebalance is prepared, but not before the sync or from an old generation', async () => {
    const { group, member, a, commit } = await groupOfOne();
    const old = { ...a.identity };
    const following = member().join();
    await a.untilRebalancing();
    expect(await commit(a.identity, 1)).toBeUndefined();
    await Promise.all([a.join(), following]);
    expect(await commit(a.identity, 2)).toBe('REBALANCE_IN_PROGRESS');
    await a.sync();
    expect(await commit(old, 3)).toBe('ILLEGAL_GENERATION');
    expect(await commit({ ...a.identity, memberId: 'stranger' }, 4)).toBe('UNKNOWN_MEMBER_ID');
    await expect(a.channel.heartbeat(old)).rejects.toMatchObject({ code: 'ILLEGAL_GENERATION', retriable: false });
    expect(await t.cluster.readCommits(group)).toMatchObject([{ offset: 1 }]);
  });

  it('takes commits from outside, and deletes the group, only once it is empty', async () => {
    const { group, p0, a } = await groupOfOne();
    const commits = [{ ...p0, offset: 7, metadata: '' }];
    expect(await t.cluster.writeCommits(group, commits)).toMatchObject([{ error: { code: 'UNKNOWN_MEMBER_ID' } }]);
    await expect(t.cluster.deleteGroup(group)).rejects.toMatchObject({ code: 'NON_EMPTY_GROUP' });
    await a.channel.leave(a.identity);
    expect(await t.cluster.describeGroup(group)).toMatchObject({ state: 'Empty', members: [] });
    expect(await t.cluster.writeCommits(group, commits)).toEqual([p0]);
    expect(await t.cluster.readCommits(group)).toEqual(commits);
    expect(await t.cluster.listGroups()).toContain(group);

    await t.cluster.deleteGroup(group);
    expect(await t.cluster.describeGroup(group)).toEqual({ group, state: 'Dead', protocol: '', members: [] });
    expect(await t.cluster.readCommits(group, [p0])).toEqual([]);
    await expect(t.cluster.deleteGroup(group)).rejects.toMatchObject({ code: 'GROUP_ID_NOT_FOUND' });
  });

  it('evicts a member whose session ends', async () => {
    const { group, a, commit } = await groupOfOne({ sessionTimeoutMs: 6000 });
    await waitFor(async () => (await t.cluster.describeGroup(group)).members.length === 0);
    await expect(a.channel.heartbeat(a.identity)).rejects.toMatchObject({ code: 'UNKNOWN_MEMBER_ID' });
    expect(await commit(a.identity, 1)).toBe('UNKNOWN_MEMBER_ID');
  });

  it('evicts a member that does not rejoin within the rebalance time-out', async () => {
    const { member } = await groupOfOne({ rebalanceTimeoutMs: 3000 });
    const b = member({ rebalanceTimeoutMs: 3000 });
    expect((await b.join()).members).toMatchObject([{ memberId: b.identity.memberId }]);
  });

  it('lets a static member return to its partitions without a rebalance, and fences its old self', async () => {
    const { p0, p1, member, a } = await groupOfOne({ instanceId: 'pod-0' });
    const again = member({ instanceId: 'pod-0' });
    expect(await again.join()).toMatchObject({ generation: a.identity.generation, members: [] });
    expect((await again.sync()).partitions).toEqual([p0, p1]);
    await expect(a.channel.heartbeat(a.identity)).rejects.toMatchObject({
      code: 'FENCED_INSTANCE_ID',
      retriable: false,
    });
  });

  it('rejects a waiting join when its channel closes', async () => {
    const { member, a } = await groupOfOne();
    const b = member();
    const joining = b.join();
    await a.untilRebalancing();
    b.channel.close();
    await expect(joining).rejects.toMatchObject({ retriable: false });
  });
});
