import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { kafkaClassPath } from './jars.js';
import { KafkaNode, type Properties } from './node.js';
import { freePorts, isFree, LOOPBACK } from './ports.js';

export interface NodeAddress {
  readonly id: number;
  readonly port: number;
  readonly controllerPort: number;
}

export interface Listener {
  readonly name: string;
  readonly protocol: 'PLAINTEXT' | 'SSL' | 'SASL_PLAINTEXT' | 'SASL_SSL';
  readonly port: number;
  /** Where the broker sends its clients, if that is another port. */
  readonly advertisedPort?: number;
}

export interface LocalKafkaOptions {
  readonly nodes?: 1 | 3;
  readonly version?: string;
  /** The first node's port; the others follow it. By default, free ports. */
  readonly port?: number;
  /** Ports beside the plain one. */
  readonly listeners?: (node: NodeAddress) => readonly Listener[];
  /** Broker settings, laid over the defaults. */
  readonly properties?: (node: NodeAddress) => Properties;
  /** Further arguments for Kafka's storage tool, such as `--add-scram`. */
  readonly formatArguments?: readonly string[];
  readonly javaOptions?: readonly string[];
}

export interface LocalKafka {
  readonly brokers: string[];
  readonly nodes: readonly KafkaNode[];
  /** Ends every node and removes the data. */
  stop(): Promise<void>;
}

function defaultProperties(node: NodeAddress, all: readonly NodeAddress[], extra: readonly Listener[]): Properties {
  const forClients: Listener[] = [{ name: 'PLAINTEXT', protocol: 'PLAINTEXT', port: node.port }, ...extra];
  const listeners = [...forClients, { name: 'CONTROLLER', protocol: 'PLAINTEXT', port: node.controllerPort }];
  const inSync = Math.min(2, all.length);
  return {
    'node.id': node.id,
    'process.roles': 'broker,controller',
    listeners: listeners.map(({ name, port }) => `${name}://${LOOPBACK}:${port}`).join(','),
    'advertised.listeners': forClients
      .map((at) => `${at.name}://${LOOPBACK}:${at.advertisedPort ?? at.port}`)
      .join(','),
    'listener.security.protocol.map': listeners.map(({ name, protocol }) => `${name}:${protocol}`).join(','),
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'PLAINTEXT',
    'controller.quorum.voters': all.map((voter) => `${voter.id}@${LOOPBACK}:${voter.controllerPort}`).join(','),
    'default.replication.factor': all.length,
    'offsets.topic.replication.factor': all.length,
    'transaction.state.log.replication.factor': all.length,
    'share.coordinator.state.topic.replication.factor': all.length,
    'min.insync.replicas': inSync,
    'transaction.state.log.min.isr': inSync,
    'share.coordinator.state.topic.min.isr': inSync,
    'offsets.topic.num.partitions': all.length,
    'transaction.state.log.num.partitions': 1,
    'auto.create.topics.enable': false,
    // The rest shortens Kafka's own waits.
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'log.segment.delete.delay.ms': 1000,
    'log.cleaner.backoff.ms': 500,
    'log.cleaner.dedupe.buffer.size': 16 * 2 ** 20,
    'broker.heartbeat.interval.ms': 500,
    // A lone broker has nobody to fail over to, so a busy machine must not get it fenced.
    'broker.session.timeout.ms': all.length === 1 ? 60_000 : 4000,
  };
}

/** Starts Apache Kafka on loopback, with its data in a temporary directory. */
export async function startKafka(options: LocalKafkaOptions = {}): Promise<LocalKafka> {
  const { nodes: count = 1, port, formatArguments = [], javaOptions = [] } = options;
  const classPath = await kafkaClassPath(options.version);
  const spare = await freePorts(2 * count);
  const addresses = Array.from({ length: count }, (_, index) => ({
    id: index + 1,
    port: port === undefined ? spare[count + index] : port + index,
    controllerPort: spare[index],
  }));
  for (const address of addresses) {
    if (!(await isFree(address.port))) throw new Error(`Port ${address.port} is in use. Choose another with --port.`);
  }

  const root = await mkdtemp(join(tmpdir(), 'keylane-kafka-'));
  const nodes = addresses.map(
    ({ id, port }) => new KafkaNode({ id, port, classPath, javaOptions, directory: join(root, `node-${id}`) }),
  );
  const stop = async (): Promise<void> => {
    // The data goes too, and a controlled shutdown of the last nodes would wait for a quorum that has left.
    await Promise.all(nodes.map((node) => node.kill()));
    await rm(root, { recursive: true, force: true });
  };
  try {
    const clusterId = randomBytes(16).toString('base64url');
    await Promise.all(
      addresses.map((address, index) => {
        const defaults = defaultProperties(address, addresses, options.listeners?.(address) ?? []);
        const properties = { ...defaults, ...options.properties?.(address) };
        return nodes[index].format(clusterId, properties, formatArguments);
      }),
    );
    await Promise.all(nodes.map((node) => node.start()));
  } catch (error) {
    await stop();
    throw error;
  }
  return { brokers: nodes.map((node) => `${LOOPBACK}:${node.port}`), nodes, stop };
}
