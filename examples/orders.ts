// One customer places 30% of all orders. A composite key and a topic of its own spread it out, and each order stays in order.
import { applyPlan, compositeKey, createConsumer, createProducer, type RecordCoordinate, serializers } from 'keylane';
import { runExample, runUntilHandled } from './setting.js';

interface OrderEvent {
  customer: string;
  order: number;
  step: string;
}

const STEPS = ['placed', 'paid', 'shipped'];
const orders = Array.from({ length: 2000 }, (_, order) => ({
  order,
  customer: order % 10 < 3 ? 'acme' : `customer-${order % 500}`,
}));
const events: OrderEvent[] = STEPS.flatMap((step) => orders.map((order) => ({ ...order, step })));
const valueSerializer = serializers.json<OrderEvent>();

function busiestShare(written: RecordCoordinate[]): string {
  const loads = new Map<string, number>();
  for (const { topic, partition } of written)
    loads.set(`${topic} ${partition}`, (loads.get(`${topic} ${partition}`) ?? 0) + 1);
  return `${Math.round((100 * Math.max(...loads.values())) / written.length)}%`;
}

await runExample('orders', async (cluster, stream) => {
  const topic = `${stream}-by-customer`;
  await cluster.createTopic(topic, { partitions: 12 });
  const plain = createProducer(cluster, { topic, valueSerializer });
  const before = await plain.sendBatch(events.map((value) => ({ key: value.customer, value })));
  await plain.close();
  console.log(`Keyed by customer, the busiest of 12 partitions has ${busiestShare(before)}.`);

  await applyPlan(cluster, { stream, partitions: 8, key: ['customer', 'order'], tenants: { acme: { partitions: 4 } } });
  const producer = createProducer(cluster, { stream, valueSerializer });
  const after = await producer.sendBatch(
    events.map((value) => ({ key: compositeKey(value.customer, value.order), value })),
  );
  await producer.close();
  console.log(`Under the plan, the busiest of 8 + 4 has ${busiestShare(after)}.`);

  const stepsSeen = new Map<number, string[]>();
  const billing = createConsumer(cluster, {
    stream,
    group: `${stream}-billing`,
    valueSerializer,
    async eachRecord({ value }) {
      await new Promise((resolve) => setTimeout(resolve, Math.random() * 3));
      if (value) stepsSeen.set(value.order, [...(stepsSeen.get(value.order) ?? []), value.step]);
    },
  });
  await runUntilHandled(billing, events.length);
  const inOrder = [...stepsSeen.values()].filter((steps) => steps.join() === STEPS.join());
  console.log(`${inOrder.length} of ${orders.length} orders were placed, paid and shipped, in that order.`);
});
