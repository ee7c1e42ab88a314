import { describe, expect, test } from 'vitest';
import { abortChange, applyPlan, createConsumer, createProducer, streamStatus } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { crashMidChange, KEYS, MOVING, numberedTraffic, plan, STAYING, simulated } from './support.js';

const shape = async (cluster) => (await cluster.describeTopics()).map((t) => `${t.name}:${t.partitions.length}`).sort();

async function expectRefusal(cluster, wanted, code, words, options = undefined) {
  const before = await shape(cluster);
  await expect(applyPlan(cluster, wanted, options)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(words),
  });
  expect(await shape(cluster)).toEqual(before);
}

const commitAll = (cluster, group, offsetOf) =>
  cluster.writeCommits(
    group,
    [0, 1].map((partition) => ({ topic: 's', partition, offset: offsetOf({ topic: 's', partition }), metadata: '' })),
  );

describe('applyPlan refuses, before it creates anything,', () => {
  test(
    'a call that was interrupted while it looked',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      await expectRefusal(cluster, plan(4), 'CHANGE_ABORTED', 'interrupted', { signal: AbortSignal.abort() });
    }),
  );

  test(
    'an invalid plan or option, and more replicas than brokers',
    simulated(async ({ cluster }) => {
      await expectRefusal(cluster, plan(0), 'INVALID_PLAN', 'partitions');
      await expectRefusal(cluster, plan(2), 'INVALID_OPTION', 'leaseMs', { leaseMs: 1 });
      await expectRefusal(cluster, plan(2), 'INVALID_OPTION', 'no option "dryRun"', { dryRun: true });
      const tenants = { acme: { partitions: 1, replicationFactor: 4 } };
      await expectRefusal(cluster, plan(2, { tenants }), 'TOPIC_SETTINGS_DIFFER', '3 live brokers');
    }),
  );

  test(
    'a change of a compacted topic, which it still adopts as it is',
    simulated(async ({ cluster }) => {
      await cluster.createTopic('s', { partitions: 2, config: { 'cleanup.policy': 'compact,delete' } });
      await expectRefusal(cluster, plan(4), 'COMPACTED_TOPIC', 'apply partitions: 2');
      expect(await applyPlan(cluster, plan(2))).toMatchObject({ action: 'adopt', epoch: 0 });
    }),
  );

  test(
    'a topic that another client is writing, until it has been quiet',
    simulated(async ({ cluster, wait }) => {
      await cluster.createTopic('s', { partitions: 2 });
      const other = createProducer(cluster, { topic: 's' });
      let isWriting = true;
      const writing = (async () => {
        while (isWriting) await other.send({ key: 'k', value: 'v' }).then(() => wait(400));
      })();
      await wait(100);
      await expectRefusal(cluster, plan(4), 'FOREIGN_WRITER', 'just now');
      await applyPlan(cluster, plan(2));
      await wait(1000);
      isWriting = false;
      await writing;
      await expectRefusal(cluster, plan(4), 'FOREIGN_WRITER', 'in the last 60 s');
      await wait(60_000);
      expect(await applyPlan(cluster, plan(4))).toMatchObject({ epoch: 1 });
    }),
  );

  test(
    "another client's group and a running topic consumer, unless told to ignore them",
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      await commitAll(cluster, 'java', () => 0);
      await createConsumer(cluster, { topic: 's', group: 'plain', eachRecord() {}, logger: silentLogger }).start();
      await expectRefusal(cluster, plan(4), 'FOREIGN_GROUP', 'groups "java", "plain"');
      const moved = plan(2, { tenants: { acme: { partitions: 1 } } });
      await expectRefusal(cluster, moved, 'FOREIGN_GROUP', '"s.tenant.acme", which is not read', { drain: true });
      expect(await applyPlan(cluster, plan(4), { ignoreGroups: ['java', 'plain'] })).toMatchObject({ epoch: 1 });
    }),
  );

  test(
    "a tenant topic that holds other records, is another stream's, or was deleted",
    simulated(async ({ cluster }) => {
      const into = (topic) => plan(2, { tenants: { acme: { partitions: 1, topic } } });
      await applyPlan(cluster, into('s.first'));
      const traffic = numberedTraffic(cluster, 's');
      await traffic.send('acme|1');
      await applyPlan(cluster, plan(2));
      await expectRefusal(
        cluster,
        plan(2, { tenants: { bolt: into('s.first').tenants.acme } }),
        'TOPIC_IN_USE',
        'acme',
      );
      await cluster.deleteTopic('s.first');
      await expectRefusal(cluster, into('s.first'), 'TOPIC_IN_USE', 'was deleted');
      await cluster.createTopic('s.full', { partitions: 1 });
      cluster.append({ topic: 's.full', partition: 0 }, [{ value: 'v' }]);
      await expectRefusal(cluster, into('s.full'), 'TOPIC_IN_USE', 'already holds records');
      await applyPlan(cluster, { stream: 's.eu', partitions: 1 });
      await expectRefusal(cluster, into('s.eu'), 'TOPIC_IN_USE', 'belongs to stream "s.eu"');

      await applyPlan(cluster, into('s.second'));
      await traffic.send('acme|1');
      const { handled } = await traffic.consume('g');
      await traffic.until(() => handled.size > 0);
      expect(handled.get('acme|1')).toEqual([1]);
    }),
  );

  test(
    'settings that an existing topic lacks, a control topic that expires, and a swap of custom partitioners',
    simulated(async ({ cluster }) => {
      const custom = (name, more = {}) => plan(2, { partitioner: { custom: name }, ...more });
      await applyPlan(cluster, custom('a'));
      await expectRefusal(
        cluster,
        custom('a', { config: { 'retention.ms': 5 } }),
        'TOPIC_SETTINGS_DIFFER',
        'retention',
      );
      await expectRefusal(cluster, custom('b'), 'UNSAFE_CHANGE', 'built-in partitioner');
      await cluster.createTopic('t.keylane-control', { partitions: 1 });
      await expectRefusal(cluster, { stream: 't', partitions: 1 }, 'TOPIC_SETTINGS_DIFFER', 'retention.ms=-1');
    }),
  );
});

describe('a change', () => {
  test(
    'is undone when another client starts to write while it is open',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      const onProgress = ({ step }) =>
        step === 'holding' && cluster.append({ topic: 's', partition: 0 }, [{ key: 'k' }]);
      await expect(applyPlan(cluster, plan(4), { onProgress })).rejects.toThrow(/wrote s\[0\] offset 0.*is undone/);
      expect(await streamStatus(cluster, 's')).toMatchObject({ epoch: 0, openChange: null });
    }),
  );

  test(
    "with drain holds moving keys until another client's group has passed the cut, or gives up",
    simulated(async ({ cluster, wait }) => {
      await applyPlan(cluster, plan(2));
      const traffic = numberedTraffic(cluster, 's');
      await traffic.sendEach(KEYS);
      await commitAll(cluster, 'java', () => 1);
      await expect(applyPlan(cluster, plan(4), { drain: true, drainTimeoutMs: 2000 })).rejects.toMatchObject({
        code: 'DRAIN_TIMEOUT',
      });
      const applying = applyPlan(cluster, plan(4), { drain: true });
      await wait(2000);
      const held = traffic.send(MOVING);
      await wait(10_000);
      expect(traffic.producer.stats().pending).toBe(1);
      await commitAll(cluster, 'java', (at) => cluster.offsets(at).end);
      expect(await applying).toMatchObject({ epoch: 1 });
      expect((await held).partition).toBeGreaterThan(1);
    }),
  );

  test.each([
    ['finished by a second run', (cluster) => applyPlan(cluster, plan(4)), { action: 'finish', epoch: 1 }, true],
    ['undone by abortChange', (cluster) => abortChange(cluster, 's'), 'aborted', false],
  ])('whose operator died is %s', (_, recover, result, hasMoved) =>
    simulated(async ({ cluster, wait }) => {
      await applyPlan(cluster, plan(2));
      await crashMidChange(cluster, plan(4));
      await expectRefusal(cluster, plan(8), 'CHANGE_OPEN', '--abort');
      expect((await streamStatus(cluster, 's')).openChange.plan.partitions).toBe(4);
      const traffic = numberedTraffic(cluster, 's');
      const held = traffic.send(MOVING);
      await traffic.send(STAYING);
      await wait(5000);
      expect(traffic.producer.stats().pending).toBe(1);
      expect(await recover(cluster)).toEqual(typeof result === 'string' ? result : expect.objectContaining(result));
      expect((await held).partition > 1).toBe(hasMoved);
      expect(await abortChange(cluster, 's')).toBe('none');
    })(),
  );

  test(
    'is undone by its signal',
    simulated(async ({ cluster }) => {
      await applyPlan(cluster, plan(2));
      const interrupt = new AbortController();
      const onProgress = ({ step }) => step === 'holding' && interrupt.abort();
      await expect(applyPlan(cluster, plan(4), { signal: interrupt.signal, onProgress })).rejects.toThrow('is undone');
      expect(await streamStatus(cluster, 's')).toMatchObject({ epoch: 0, openChange: null });
    }),
  );

  test(
    'by two operators at once happens once: both succeed with one plan, and one is refused with two',
    simulated(async ({ cluster }) => {
      const race = (...plans) => Promise.allSettled(plans.map((each) => applyPlan(cluster.client(), each)));
      for (const [epoch, partitions] of [2, 4].entries()) {
        expect((await race(plan(partitions), plan(partitions))).map(({ value }) => value?.epoch)).toEqual([
          epoch,
          epoch,
        ]);
      }
      const outcomes = await race(plan(5), plan(6));
      expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
      const winner = outcomes[0].status === 'fulfilled' ? 5 : 6;
      expect(await streamStatus(cluster, 's')).toMatchObject({ epoch: 2, plan: { partitions: winner } });
    }),
  );
});

describe('adoption', () => {
  const CUSTOM = { partitioner: { custom: 'mine' } };
  const UNKNOWN = { partitioner: { custom: 'unknown before adoption' } };
  const UNVERIFIED = { partitioner: { custom: 'unverified before adoption' } };

  test.each([
    ['another partitioner', { partitioner: 'librdkafka' }, {}, { partitioner: 'librdkafka' }],
    [
      'a placement that no scheme explains',
      { partitioner: () => 1 },
      {},
      { partitioner: { custom: expect.any(String) } },
    ],
    ['a built-in partitioner, where the plan has a custom one,', {}, CUSTOM, { partitioner: 'java' }],
    ["a function that may not be the plan's", { partitioner: () => 1 }, CUSTOM, UNVERIFIED],
    ['keys that the fields do not make', {}, { key: ['other'] }, { partitioner: 'java' }],
  ])('records %s as epoch 0 and changes from there', (_, producerOptions, wanted, first) =>
    simulated(async ({ cluster }) => {
      await cluster.createTopic('s', { partitions: 5 });
      const other = createProducer(cluster, { topic: 's', ...producerOptions });
      await other.sendBatch(KEYS.map((key) => ({ key, value: JSON.stringify({ id: key, other: 1 }) })));
      expect(await applyPlan(cluster, plan(5, wanted))).toMatchObject({ action: 'adopt', epoch: 1 });
      expect((await streamStatus(cluster, 's')).epochs[0].plan).toEqual({
        ...plan(5, first),
        version: 1,
        tenants: {},
        salt: {},
      });
    })(),
  );

  test(
    'needs no change where the plan describes the topic',
    simulated(async ({ cluster }) => {
      await cluster.createTopic('s', { partitions: 5 });
      await createProducer(cluster, { topic: 's' }).sendBatch(KEYS.map((key) => ({ key, value: `{"id":"${key}"}` })));
      expect(await applyPlan(cluster, plan(5, { key: ['id'] }))).toMatchObject({ action: 'adopt', epoch: 0 });
    }),
  );

  test.each([
    ['one partition', 1, 'a'],
    ['no keys', 5, null],
  ])('takes a custom partitioner without a change on a topic with %s', (_, partitions, key) =>
    simulated(async ({ cluster }) => {
      await cluster.createTopic('s', { partitions });
      await createProducer(cluster, { topic: 's' }).send({ key, value: '0' });
      expect(await applyPlan(cluster, plan(partitions, CUSTOM))).toMatchObject({ action: 'adopt', epoch: 0 });
    })(),
  );

  test(
    'that stops short of its change lets no function place a key, until a plan is applied',
    simulated(async ({ cluster }) => {
      await cluster.createTopic('s', { partitions: 5 });
      const other = createProducer(cluster, { topic: 's', partitioner: () => 1 });
      await other.sendBatch(KEYS.map((key) => ({ key, value: '0' })));
      await crashMidChange(cluster, plan(5, CUSTOM));
      await abortChange(cluster, 's');
      const producer = createProducer(cluster, { stream: 's', partitioner: () => 2, logger: silentLogger });
      await expect(producer.send({ key: 'k', value: '1' })).rejects.toThrow(/adoption.*Apply its plan again/);
      expect(await applyPlan(cluster, plan(5, CUSTOM))).toMatchObject({ epoch: 1 });
      expect(await producer.send({ key: 'k', value: '1' })).toMatchObject({ partition: 2 });
    }),
  );

  test(
    'tells how to adopt a topic whose custom partitioner is still at work',
    simulated(async ({ cluster }) => {
      await cluster.createTopic('s', { partitions: 5 });
      const other = createProducer(cluster, { topic: 's', partitioner: () => 1 });
      await other.sendBatch(KEYS.map((key) => ({ key, value: '0' })));
      await commitAll(cluster, 'other', () => 0);
      await expectRefusal(cluster, plan(5, CUSTOM), 'FOREIGN_GROUP', JSON.stringify(UNKNOWN.partitioner));
      expect(await applyPlan(cluster, plan(5, UNKNOWN))).toMatchObject({ action: 'adopt', epoch: 0 });
    }),
  );
});

test(
  'the status tells which groups have passed the cut, and what holds the others',
  simulated(async ({ cluster, wait }) => {
    await applyPlan(cluster, plan(2));
    const traffic = numberedTraffic(cluster, 's');
    const { partition, offset } = await traffic.send(MOVING);
    await traffic.consume('quick');
    await traffic.consume('stuck', { before: () => new Promise(() => {}) });
    await applyPlan(cluster, plan(4));
    await wait(5000);
    expect((await streamStatus(cluster, 's')).groups).toMatchObject([
      { group: 'quick', keepsGate: true, passedEpoch: 1, holders: [] },
      { group: 'stuck', passedEpoch: 0, recordsBelowCut: 1, holders: [{ partition, offset, key: MOVING, cut: 1 }] },
    ]);
  }),
);
