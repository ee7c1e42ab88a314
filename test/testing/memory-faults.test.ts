import { expect, test } from 'vitest';
import { memoryCluster, sleep, virtualClock } from '../../src/testing/index.js';

const at = { topic: 'orders', partition: 0 };

function scenario(title, work) {
  test(title, async () => {
    const clock = virtualClock();
    const cluster = memoryCluster({ clock });
    await clock.run(async () => {
      await cluster.createTopic('orders', { partitions: 1 });
      await work(cluster, clock);
    });
  });
}

const values = (cluster) => cluster.records(at).map((record) => String(record.value));

function write(client, value, firstSequence = 0) {
  const records = [{ timestamp: 1, key: null, value: Buffer.from(value), headers: [] }];
  return client.openWriter().write(1, [{ ...at, producer: { id: 1n, epoch: 0 }, firstSequence, records }]);
}

async function fetch(client, offset, broker = 1) {
  const partitions = [{ ...at, offset, leaderEpoch: -1, maxBytes: 1e6 }];
  const request = { partitions, maxBytes: 1e6, maxWaitMs: 500, isolation: 'committed' };
  return (await client.openReader().fetch(broker, request))[0];
}

async function join(client) {
  const channel = client.openGroup('billing');
  const request = {
    instanceId: null,
    sessionTimeoutMs: 6_000,
    rebalanceTimeoutMs: 10_000,
    protocols: ['range'],
    subscription: { topics: ['orders'], owned: [], generation: -1 },
  };
  const { memberId } = await channel.join({ ...request, memberId: '' });
  const { generation } = await channel.join({ ...request, memberId });
  const member = { memberId, instanceId: null, generation };
  await channel.sync(member, new Map());
  return { channel, member };
}

scenario(
  'a lost request writes nothing, and a lost reply writes once however often it is sent again',
  async (cluster) => {
    cluster.inject({ on: 'write', effect: 'loseRequest', times: 1 });
    await expect(write(cluster, 'a')).rejects.toMatchObject({ code: 'NETWORK_EXCEPTION', retriable: true });
    expect(values(cluster)).toEqual([]);
    cluster.inject({ on: 'write', effect: 'loseReply', times: 1 });
    await expect(write(cluster, 'a')).rejects.toMatchObject({ code: 'NETWORK_EXCEPTION' });
    expect(await write(cluster, 'a')).toEqual([{ firstOffset: 0 }]);
    expect(values(cluster)).toEqual(['a']);
  },
);

scenario('a write can land after its time-out', async (cluster, clock) => {
  cluster.inject({ on: 'write', effect: { landAfterMs: 5_000 }, times: 1 });
  await expect(write(cluster, 'a')).rejects.toMatchObject({ code: 'REQUEST_TIMED_OUT' });
  expect(values(cluster)).toEqual([]);
  await sleep(clock, 5_001);
  expect(values(cluster)).toEqual(['a']);
});

scenario('a stalled request waits for its time-out', async (cluster, clock) => {
  cluster.inject({ effect: 'stall', topic: 'orders' });
  await expect(write(cluster, 'a')).rejects.toMatchObject({ code: 'REQUEST_TIMED_OUT' });
  expect(clock.monotonicMs()).toBeGreaterThan(30_000);
});

scenario('a refused commit is a result, and a delayed look-up answers with what it saw', async (cluster, clock) => {
  const { channel, member } = await join(cluster);
  const commit = (offset) => channel.commit(member, [{ ...at, offset, metadata: '' }]);
  cluster.inject({ on: 'commit', effect: { refuse: 'NOT_COORDINATOR' }, times: 1 });
  expect(await commit(3)).toMatchObject([{ error: { code: 'NOT_COORDINATOR', retriable: true } }]);
  expect(await commit(4)).toEqual([at]);
  cluster.inject({ on: 'readCommits', effect: { delayReplyMs: 2_000 } });
  const lookUp = cluster.readCommits('billing');
  await sleep(clock, 100);
  await commit(5);
  expect(await lookUp).toMatchObject([{ offset: 4 }]);
});

scenario('a deposed leader keeps its old end offset and metadata for a while', async (cluster, clock) => {
  cluster.append(at, [{ value: 'a' }]);
  cluster.moveLeader(at, { to: 2, staleMs: 5_000 });
  cluster.append(at, [{ value: 'b' }]);
  expect(await fetch(cluster, 0, 1)).toMatchObject({ endOffset: 1 });
  expect(await fetch(cluster, 0, 2)).toMatchObject({ endOffset: 2 });
  expect((await cluster.describeTopicsAt(1, ['orders']))[0].partitions[0].leader).toBe(1);
  const seen = await Promise.all(Array.from({ length: 30 }, () => cluster.listOffsets([at], 'latest')));
  expect(new Set(seen.map(([{ offset, leaderEpoch }]) => `${offset}/${leaderEpoch}`))).toEqual(new Set(['1/0', '2/1']));
  await sleep(clock, 5_000);
  expect(await fetch(cluster, 0, 1)).toMatchObject({ error: { code: 'NOT_LEADER_OR_FOLLOWER' } });
});

scenario('a write needs min.insync.replicas, and deposed leaders do not count', async (cluster, clock) => {
  await cluster.deleteTopic('orders');
  await cluster.createTopic('orders', { partitions: 1, config: { 'min.insync.replicas': '2' } });
  for (const to of [2, 3, 1]) cluster.moveLeader(at, { to, staleMs: 5_000 });
  expect(await write(cluster, 'a')).toMatchObject([{ error: { code: 'NOT_ENOUGH_REPLICAS' } }]);
  await sleep(clock, 5_000);
  expect(await write(cluster, 'a')).toEqual([{ firstOffset: 0 }]);
});

scenario('a look-up waits out a leaderless partition', async (cluster, clock) => {
  cluster.moveLeader(at, { leaderlessMs: 3_000 });
  expect((await cluster.describeTopics())[0].partitions[0].leader).toBe(-1);
  expect(await cluster.listOffsets([at], 'latest')).toMatchObject([{ leader: 2 }]);
  expect(clock.monotonicMs()).toBeGreaterThan(3_000);
});

scenario('transactions and compaction leave gaps that a fetch passes', async (cluster) => {
  const aborted = cluster.beginTransaction();
  aborted.append(at, [{ key: 'k', value: 'never' }]);
  cluster.append(at, [{ key: 'k', value: 'old' }]);
  expect(await fetch(cluster, 0)).toMatchObject({ records: [], endOffset: 0 });
  aborted.abort();
  const committed = cluster.beginTransaction();
  committed.append(at, [{ key: 'k', value: 'new' }]);
  committed.commit();
  expect(await fetch(cluster, 0)).toMatchObject({ records: [{ offset: 1 }, { offset: 3 }], nextOffset: 5 });
  expect(cluster.compact(at)).toEqual([0, 1]);
  expect(await fetch(cluster, 0)).toMatchObject({ records: [{ offset: 3 }], nextOffset: 5 });
  cluster.expire({ ...at, offset: 4 });
  expect(await fetch(cluster, 3)).toMatchObject({ error: { code: 'OFFSET_OUT_OF_RANGE' } });
});

scenario('a crashed client hears nothing more, though its last write lands', async (cluster, clock) => {
  const client = cluster.client();
  const heard = [];
  await join(client);
  write(client, 'a').finally(() => heard.push('reply'));
  client.clock.after(10, () => heard.push('timer'));
  client.crash();
  write(client, 'b', 1).finally(() => heard.push('later reply'));
  await sleep(clock, 60_000);
  expect({ heard, values: values(cluster) }).toEqual({ heard: [], values: ['a'] });
  expect(await cluster.describeGroup('billing')).toMatchObject({ state: 'Empty' });
});

scenario('a frozen client wakes late and finds that it was evicted', async (cluster, clock) => {
  const client = cluster.client();
  const { channel, member } = await join(client);
  const woke = sleep(client.clock, 10).then(() => client.clock.monotonicMs());
  client.freeze();
  clock.after(7_000, () => client.thaw());
  expect(await woke).toBeGreaterThan(7_000);
  await expect(channel.heartbeat(member)).rejects.toMatchObject({ code: 'UNKNOWN_MEMBER_ID' });
});

scenario('a client can be cut off, evicted and given a slow clock alone', async (cluster, clock) => {
  const client = cluster.client('a');
  const { channel, member } = await join(client);
  client.cutOff();
  await expect(channel.heartbeat(member)).rejects.toMatchObject({ code: 'NETWORK_EXCEPTION' });
  client.reconnect();
  await channel.heartbeat(member);
  cluster.evict('billing', 'a');
  await expect(channel.heartbeat(member)).rejects.toMatchObject({ code: 'UNKNOWN_MEMBER_ID' });
  client.setClockRate(0.5);
  await sleep(client.clock, 1_000);
  expect(clock.monotonicMs() - client.clock.monotonicMs()).toBeCloseTo(1_000);
});
