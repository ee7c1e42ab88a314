import type { Cluster } from '../port.js';
import { type ConnectOptions, checkConnectOptions } from './options.js';

export type { ConnectOptions, SaslOptions } from './options.js';

/** Connects to a Kafka cluster, and rejects within seconds if no broker can be reached or the login is refused. */
export async function connect(options: ConnectOptions): Promise<Cluster> {
  const settings = checkConnectOptions(options);
  const { KafkaCluster } = await import('./kafka-cluster.js');
  return KafkaCluster.connect(settings);
}
