import { afterAll, beforeAll, describe } from 'vitest';
import type { Cluster, TopicSettings } from '../../src/cluster/port.js';
import { uniqueName } from './helpers.js';
import { describeKafka, kafkaBrokers } from './kafka.js';

/** `cluster` and `brokers` are set once the suite's tests run. */
export interface TestCluster {
  readonly kind: 'memory' | 'kafka';
  cluster: Cluster;
  /** Empty on the memory cluster. */
  brokers: string[];
  /** A unique topic or stream name. Every topic whose name contains it is deleted after the suite. */
  name(prefix?: string): string;
  /** Creates a topic under such a name. */
  topic(partitions?: number, config?: TopicSettings['config']): Promise<string>;
}

function useCluster(kind: TestCluster['kind']): TestCluster {
  const names: string[] = [];
  const context: TestCluster = {
    kind,
    cluster: undefined as never,
    brokers: [],
    name(prefix) {
      names.push(uniqueName(prefix));
      return names[names.length - 1];
    },
    async topic(partitions = 1, config = undefined) {
      const name = context.name();
      await context.cluster.createTopic(name, { partitions, config });
      return name;
    },
  };
  beforeAll(async () => {
    if (kind === 'memory') {
      context.cluster = (await import('../../src/testing/index.js')).memoryCluster();
    } else {
      context.brokers = await kafkaBrokers();
      context.cluster = await (await import('../../src/cluster/kafka/index.js')).connect({ brokers: context.brokers });
    }
  });
  afterAll(async () => {
    const { cluster } = context;
    if (!cluster) return;
    const ours = (await cluster.describeTopics()).filter((topic) => names.some((name) => topic.name.includes(name)));
    await Promise.allSettled(ours.map((topic) => cluster.deleteTopic(topic.name)));
    await cluster.close();
  });
  return context;
}

export function describeOnKafka(name: string, suite: (context: TestCluster) => void): void {
  describeKafka(`${name} (kafka)`, () => suite(useCluster('kafka')));
}

/** Runs one suite on the memory cluster and on real Kafka. */
export function describeOnBoth(name: string, suite: (context: TestCluster) => void): void {
  describe(`${name} (memory)`, () => suite(useCluster('memory')));
  describeOnKafka(name, suite);
}
