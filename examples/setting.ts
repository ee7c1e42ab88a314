import { type Cluster, type Consumer, connect } from 'keylane';
import { memoryCluster } from 'keylane/testing';

/** Runs on the cluster that KAFKA_BROKERS names, or in memory. `name` is unique, and its topics are deleted afterwards. */
export async function runExample(
  prefix: string,
  example: (cluster: Cluster, name: string) => Promise<void>,
): Promise<void> {
  const brokers = process.env.KAFKA_BROKERS?.split(',');
  const cluster = brokers ? await connect({ brokers }) : memoryCluster();
  const name = `${prefix}-${crypto.randomUUID().slice(0, 8)}`;
  try {
    await example(cluster, name);
  } finally {
    for (const topic of await cluster.describeTopics()) {
      if (topic.name.startsWith(name)) await cluster.deleteTopic(topic.name);
    }
    await cluster.close();
  }
}

/** A service would run until it is stopped. */
export async function runUntilHandled(consumer: Consumer, records: number): Promise<void> {
  await consumer.start();
  while (consumer.stats().handled < records) {
    if (!consumer.health().live) throw new Error(consumer.health().problems.join(' '));
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  await consumer.stop();
}
