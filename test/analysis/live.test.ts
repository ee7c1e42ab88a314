import { expect, it } from 'vitest';
import { createProducer } from '../../src/index.js';
import { runCli, runCliJson } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { describeShared, sharedPath } from '../support/helpers.js';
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
    expect(JSON.stringify(report)).toContain(`keylane rehearse ${live.join(' ')}`);
  });
});

describeShared('the plan for the retail data', () => {
  describeOnKafka('applied and rehearsed', (context) => {
    it('loses and reorders nothing', { timeout: 180_000 }, async () => {
      const retail = sharedPath('data/online-retail.csv.gz');
      const today = [retail, '--key', 'Country', '--order-by', 'InvoiceNo', '--partitions', '12'];
      const brokers = ['--brokers', context.brokers.join()];
      const stream = context.name();
      await runCliJson(['analyze', ...today, '--plan', path('retail.yaml'), '--stream', stream]);
      expect((await runCli(['apply', path('retail.yaml'), '--yes', ...brokers])).exitCode).toBe(0);
      expect((await context.cluster.describeTopics([stream]))[0].partitions).toHaveLength(12);

      const slice = ['--limit', '3000', '--handler-ms', '1'];
      const rehearsal = await runCliJson([
        'rehearse',
        ...today,
        '--with-plan',
        path('retail.yaml'),
        ...slice,
        ...brokers,
      ]);
      expect(rehearsal).toMatchObject({ sent: 3000, handled: 3000, lost: 0, outOfOrder: 0 });
    });
  });
});
