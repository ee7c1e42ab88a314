import type { Command } from 'commander';
import type { Cluster } from '../cluster/port.js';
import { KeylaneError } from '../errors.js';

export interface ConnectionFlags {
  readonly brokers?: string;
}

export function addConnectionOptions(command: Command): Command {
  return command.option('--brokers <list>', 'host:port of Kafka brokers, separated by commas (or KAFKA_BROKERS)');
}

export function hasBrokers(flags: ConnectionFlags): boolean {
  return Boolean(flags.brokers || process.env.KAFKA_BROKERS);
}

export async function openCluster(flags: ConnectionFlags): Promise<Cluster> {
  const brokers = flags.brokers || process.env.KAFKA_BROKERS;
  if (!brokers) {
    throw new KeylaneError('No cluster is named. Give --brokers host:port, or set KAFKA_BROKERS.', {
      code: 'NO_BROKERS',
    });
  }
  const { connect } = await import('../cluster/kafka/index.js');
  return connect({ brokers });
}

export async function withCluster<T>(flags: ConnectionFlags, work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = await openCluster(flags);
  try {
    return await work(cluster);
  } finally {
    await cluster.close();
  }
}
