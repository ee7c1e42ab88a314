import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { applyPlan, compositeKey, createProducer, partitionFor } from '../../src/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { numberedTraffic, range } from './support.js';

const KEYS = range(24).map((i) => compositeKey(i % 3 === 0 ? 'acme' : `tenant-${i}`, i));
const QUICK = { leaseMs: 200 };

describeOnBoth('a stream', (context) => {
  test('places keys by its plan, and applying the plan again changes nothing', async () => {
    const { cluster } = context;
    const stream = context.name();
    const plan = { stream, partitions: 4, tenants: { acme: { partitions: 2 } }, salt: { hot: 3 } };
    expect(await applyPlan(cluster, plan)).toEqual({ stream, action: 'create', epoch: 0 });
    expect(await applyPlan(cluster, plan)).toEqual({ stream, action: 'none', epoch: 0 });
    const traffic = numberedTraffic(cluster, stream);
    expect(await traffic.send('cus-1')).toMatchObject({ topic: stream, partition: partitionFor('cus-1', 4) });
    expect(await traffic.send('acme|7')).toMatchObject({
      topic: `${stream}.tenant.acme`,
      partition: partitionFor('acme|7', 2),
    });
    const salted = await traffic.sendEach(['hot', 'hot', 'hot']);
    expect(new Set(salted.map(({ partition }) => partition)).size).toBe(3);
    const { handled, isDone } = await traffic.consume(context.name());
    await waitFor(isDone);
    expect([...handled.keys()].sort()).toEqual(['acme|7', 'cus-1', 'hot']);
    await traffic.close();
  });

  test('keeps order through live changes, for a lagging group and for one that replays', async () => {
    const { cluster } = context;
    const stream = context.name();
    await applyPlan(cluster, { stream, partitions: 2 }, QUICK);
    const traffic = numberedTraffic(cluster, stream);
    let isChanging = true;
    const before = ({ topic, partition }) =>
      isChanging && topic === stream && partition === 0 ? sleep(300) : undefined;
    const lagging = await traffic.consume(context.name(), { before });
    const sending = (async () => {
      const sends = [];
      while (isChanging) sends.push(traffic.sendEach(KEYS), await sleep(40));
      await Promise.all(sends);
    })();
    for (const change of [
      { partitions: 5 },
      { partitions: 5, tenants: { acme: { partitions: 2 } } },
      { partitions: 3, partitioner: 'librdkafka' },
    ]) {
      expect(await applyPlan(cluster, { stream, ...change })).toMatchObject({ action: 'change' });
    }
    isChanging = false;
    await sending;
    const replaying = await traffic.consume(context.name());
    await waitFor(() => lagging.isDone() && replaying.isDone());
    expect(lagging.handled).toEqual(traffic.sent);
    expect(replaying.handled).toEqual(traffic.sent);
    await traffic.close();
  });

  test('adopts a topic that another partitioner wrote, and resizes it in the same step', async () => {
    const { cluster } = context;
    const stream = await context.topic(3);
    const traffic = numberedTraffic(cluster, stream);
    const plain = createProducer(cluster, { topic: stream, partitioner: 'librdkafka' });
    await plain.sendBatch(KEYS.map((key) => ({ key, value: '0' })));
    await plain.close();
    for (const key of KEYS) traffic.sent.set(key, [0]);
    expect(await applyPlan(cluster, { stream, partitions: 4 }, QUICK)).toEqual({ stream, action: 'adopt', epoch: 1 });
    await traffic.sendEach(KEYS);
    const { handled, isDone } = await traffic.consume(context.name(), {
      before: ({ value }) => sleep(Number(value) === 0 ? 200 : 0),
    });
    await waitFor(isDone);
    expect(handled).toEqual(traffic.sent);
    await traffic.close();
  });
});
