import { setTimeout as sleep } from 'node:timers/promises';
import { alterPartitionReassignmentsV0, createAPI, Writer } from '@platformatic/kafka';
import { Brokers } from '../../src/cluster/kafka/brokers.js';
import { connect } from '../../src/cluster/kafka/index.js';
import { checkConnectOptions } from '../../src/cluster/kafka/options.js';
import type { Cluster, PartitionInfo } from '../../src/cluster/port.js';
import { type LocalKafka, startKafka } from '../kafka/local-kafka.js';
import type { KafkaNode } from '../kafka/node.js';
import { freePorts, LOOPBACK } from '../kafka/ports.js';
import { Relay } from './relay.js';
import { PARTITIONS, TOPIC } from './workload.js';

export const OFFSETS_TOPIC = '__consumer_offsets';
const NODES = 3;
const SETTLE_TIMEOUT_MS = 240_000;

/** Version 1 of ElectLeaders, which the library lacks: preferred leaders, for all partitions, within 5 s. */
const electPreferredLeaders = createAPI<[], object>(
  43,
  1,
  () => Writer.create().appendInt8(0).appendInt32(-1).appendInt32(5000),
  () => ({}),
  false,
  false,
);

/** Three brokers. Workers reach them through relays, while the campaign and the brokers themselves go direct. */
export class Testbed {
  readonly relays: readonly Relay[];
  readonly relayedBrokers: readonly string[];
  readonly #kafka: LocalKafka;
  readonly #cluster: Cluster;
  readonly #brokers: Brokers;
  #isRestarting = false;
  #restartError: unknown;

  static async start(version?: string): Promise<Testbed> {
    const ports = await freePorts(2 * NODES);
    const [front, back] = [ports.slice(0, NODES), ports.slice(NODES)];
    const kafka = await startKafka({
      nodes: NODES,
      version,
      javaOptions: ['-XX:TieredStopAtLevel=1'],
      listeners: ({ id }) => [
        { name: 'RELAYED', protocol: 'PLAINTEXT', port: back[id - 1], advertisedPort: front[id - 1] },
      ],
      properties: () => ({ 'offsets.topic.num.partitions': 1, 'replica.lag.time.max.ms': 10_000 }),
    });
    try {
      const cluster = await connect({ brokers: kafka.brokers, retryForMs: SETTLE_TIMEOUT_MS });
      while ((await cluster.listBrokers()).length < NODES) await sleep(100);
      await cluster.createTopic(TOPIC, { partitions: PARTITIONS });
      return new Testbed(kafka, cluster, front, back);
    } catch (error) {
      await kafka.stop();
      throw error;
    }
  }

  private constructor(kafka: LocalKafka, cluster: Cluster, front: number[], back: number[]) {
    this.#kafka = kafka;
    this.#cluster = cluster;
    this.#brokers = new Brokers(checkConnectOptions({ brokers: kafka.brokers }));
    this.relays = front.map((port, index) => new Relay(port, back[index]));
    this.relayedBrokers = front.map((port) => `${LOOPBACK}:${port}`);
  }

  get nodes(): readonly KafkaNode[] {
    return this.#kafka.nodes;
  }

  async coordinator(): Promise<KafkaNode> {
    const [{ leader }] = await this.#until(OFFSETS_TOPIC, 'get a leader', ([{ leader }]) => leader >= 0);
    return this.nodes[leader - 1];
  }

  /** Gives every partition of the topic to another leader, as a rebalancing tool does. */
  async moveLeaders(topic: string): Promise<void> {
    const before = await this.#until(topic, 'get in sync', isInSync);
    const partitions = before.map(({ leader }, partitionIndex) => ({
      partitionIndex,
      replicas: this.nodes.map((_, step) => ((leader + step) % NODES) + 1),
    }));
    await this.#until(topic, 'move', async (now) => {
      if (
        now.every(({ leaderEpoch, leader }, at) => leaderEpoch > before[at].leaderEpoch && leader !== before[at].leader)
      ) {
        return true;
      }
      await this.#brokers.call(this.#brokers.any(), (connection, done) =>
        alterPartitionReassignmentsV0.api(connection, 5000, true, [{ name: topic, partitions }], done),
      );
      await this.#brokers.call(this.#brokers.any(), (connection, done) => electPreferredLeaders(connection, done));
      return false;
    });
  }

  /** The campaign goes on meanwhile, since the other two brokers must be enough. */
  restart(node: KafkaNode): void {
    this.#isRestarting = true;
    node.start().then(
      () => {
        this.#isRestarting = false;
      },
      (error) => {
        this.#restartError = error;
      },
    );
  }

  async isWhole(): Promise<boolean> {
    if (this.#restartError) throw this.#restartError;
    if (this.#isRestarting) return false;
    const topics = await this.#cluster.describeTopics([TOPIC, OFFSETS_TOPIC]);
    return topics.every(({ partitions }) => isInSync(partitions));
  }

  async stop(): Promise<void> {
    for (const relay of this.relays) relay.close();
    this.#brokers.close();
    await this.#cluster.close();
    await this.#kafka.stop();
  }

  async #until(
    topic: string,
    goal: string,
    isReached: (partitions: readonly PartitionInfo[]) => boolean | Promise<boolean>,
  ): Promise<readonly PartitionInfo[]> {
    for (const deadline = performance.now() + SETTLE_TIMEOUT_MS; performance.now() < deadline; await sleep(200)) {
      const [info] = await this.#cluster.describeTopics([topic]);
      // A broker that is still recovering may drop the campaign's own requests too.
      if (info && (await Promise.resolve(isReached(info.partitions)).catch(() => false))) return info.partitions;
    }
    throw new Error(`The partitions of ${topic} did not ${goal}.`);
  }
}

function isInSync(partitions: readonly PartitionInfo[]): boolean {
  return partitions.every(({ inSyncReplicas }) => inSyncReplicas.length === NODES);
}
