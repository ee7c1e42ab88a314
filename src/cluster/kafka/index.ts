import { checkText, invalidOption } from '../../option-checks.js';
import type { Cluster } from '../port.js';
import { type ConnectOptions, checkConnectOptions } from './options.js';

export type { ConnectOptions, SaslOptions } from './options.js';

/** Connects to a Kafka cluster, and rejects within seconds if no broker can be reached or the login is refused. */
export async function connect(options: ConnectOptions): Promise<Cluster> {
  const settings = checkConnectOptions(options);
  const { KafkaCluster } = await import('./kafka-cluster.js');
  return KafkaCluster.connect(settings);
}

export interface ConnectSources {
  /** A `client.properties` file, Java's or librdkafka's. Default: the one that KAFKA_CLIENT_PROPERTIES names, if any. */
  readonly file?: string;
  /** Default `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** Options for `connect`, read as the command line reads them: from a file, and what that lacks from KAFKA_* variables. */
export async function readConnectOptions(sources: ConnectSources = {}): Promise<ConnectOptions> {
  if (typeof sources !== 'object') throw invalidOption('The argument', "like { file: 'client.properties' }", sources);
  const { file, env = process.env } = sources;
  const { resolveSettings } = await import('./settings/resolve.js');
  const named = file === undefined ? undefined : { value: checkText('file', file), place: 'the file option' };
  return resolveSettings({ environment: env, file: named });
}
