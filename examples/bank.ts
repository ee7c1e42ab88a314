// A custom partitioner keeps each customer's accounts in one partition, and gives the busy clearing account its own.
// Reading by partition then keeps order across a customer's accounts, which keys alone would not.
import { type CustomPartitioner, createConsumer, createProducer, partitionFor, serializers } from 'keylane';
import { runExample, runUntilHandled } from './setting.js';

interface Entry {
  customer: string;
  cents: number;
}

const CLEARING = 'clearing';
const customers = Array.from({ length: 50 }, (_, index) => `customer-${index}`);
const typed = { keySerializer: serializers.string(), valueSerializer: serializers.json<Entry>() };

// It reads the key alone, so that a tombstone lands with the rest of its account.
const byCustomer: CustomPartitioner<string, Entry> = ({ key }, partitions) =>
  key === null || key === CLEARING ? 0 : 1 + partitionFor(key.split('/')[0], partitions - 1);

await runExample('bank', async (cluster, topic) => {
  await cluster.createTopic(topic, { partitions: 6 });
  const producer = createProducer(cluster, { topic, ...typed, partitioner: byCustomer });
  // Each card payment is covered only by the salary that went into the other account just before it.
  const month = customers.flatMap((customer) => [
    { key: `${customer}/current`, value: { customer, cents: 1000 } },
    { key: `${customer}/card`, value: { customer, cents: -990 } },
    { key: CLEARING, value: { customer: CLEARING, cents: 990 } },
  ]);
  const entries = Array.from({ length: 12 }, () => month).flat();
  const written = await producer.sendBatch(entries);
  await producer.close();
  const inFirst = new Set(entries.filter((_, index) => written[index].partition === 0).map(({ key }) => key));
  console.log(`Partition 0 holds only: ${[...inFirst].join(', ')}.`);

  const balances = new Map<string, number>();
  let overdrafts = 0;
  const ledger = createConsumer(cluster, {
    topic,
    group: `${topic}-ledger`,
    ...typed,
    orderBy: 'partition',
    async eachRecord({ value }) {
      if (!value) return;
      await new Promise((resolve) => setTimeout(resolve, Math.random() * 2));
      const balance = (balances.get(value.customer) ?? 0) + value.cents;
      balances.set(value.customer, balance);
      if (balance < 0) overdrafts++;
    },
  });
  await runUntilHandled(ledger, entries.length);
  const right = customers.filter((customer) => balances.get(customer) === 120);
  console.log(`${right.length} of ${customers.length} balances are right, with ${overdrafts} overdrafts on the way.`);
});
