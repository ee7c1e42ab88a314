import { expect, it } from 'vitest';
import { createProducer } from '../../src/index.js';
import { runCliJson } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { ORDERS, scratch } from './support.js';

const { path } = scratch();

describeOnKafka('analyze on a live topic', (context) => {
  it('takes the count, the partitioner and the name from the topic', async () => {
    const topic = await context.topic(6);
    const producer = createProducer(context.cluster, { topic, partitioner: 'librdkafka' });
    await Promise.all(ORDERS.map((order) => producer.send({ key: order.customer, value: JSON.stringify(order) })));
    await producer.close();

    const live = ['--brokers', context.brokers.join(), '--topic', topic];
    const report = await runCliJson([
      'analyze',
      ...live,
      '--key',
      '@key',
      '--order-by',
      'order',
      '--plan',
      path('live.yaml'),
    ]);
    expect(report).toMatchObject({
      records: ORDERS.length,
      observed: { partitioner: 'librdkafka', matchRate: 1 },
      assumptions: { partitions: { value: 6, origin: 'measured' }, replication: { origin: 'measured' } },
      plan: { plan: { stream: topic, partitioner: 'librdkafka' } },
    });
    expect(report.candidates[0].partitions.records).toEqual(report.observed.records);
    expect(report.candidates[0].findings[0].message).toContain('acme');
  });
});
