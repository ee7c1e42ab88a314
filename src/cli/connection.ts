import { type Command, InvalidArgumentError, Option } from 'commander';
import type { GivenSettings } from '../cluster/kafka/settings/given.js';
import { environmentName, FILE_VARIABLE, PROPERTY_NAMES, type SettingName } from '../cluster/kafka/settings/names.js';
import type { Cluster } from '../cluster/port.js';

export interface ConnectionFlags {
  readonly brokers?: string;
  readonly commandConfig?: string;
  readonly tls?: boolean;
  readonly tlsCa?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly saslMechanism?: string;
  readonly saslUsername?: string;
  readonly saslPassword?: string;
  readonly saslTokenCommand?: string;
}

const FLAGS: readonly (readonly [flag: string, help: string, setting?: SettingName])[] = [
  ['--brokers <list>', 'host:port of Kafka brokers, separated by commas (or KAFKA_BROKERS)', 'brokers'],
  ['--command-config <file>', `a client.properties file, Java's or librdkafka's (or ${FILE_VARIABLE})`],
  ['--tls', 'connect with TLS'],
  ['--tls-ca <file>', "the authority that signed the brokers' certificates", 'trustStore'],
  ['--tls-cert <file>', 'a client certificate, for mutual TLS', 'certFile'],
  ['--tls-key <file>', 'its private key', 'keyFile'],
  ['--sasl-mechanism <name>', 'PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER', 'mechanism'],
  ['--sasl-username <name>', 'the user to log in as', 'username'],
  ['--sasl-password <text>', 'shows in the list of processes, so prefer KAFKA_SASL_PASSWORD', 'password'],
  ['--sasl-token-command <command>', 'prints an OAUTHBEARER token, and runs again to renew it', 'tokenCommand'],
];

/** An unset shell variable must not fall back on the environment, which may name another cluster. */
function notEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty. Give a value, or leave the option out.');
  return text;
}

export function addConnectionOptions(command: Command): Command {
  for (const [flag, help] of FLAGS) {
    const option = new Option(flag, help).helpGroup('Connection:');
    command.addOption(option.required ? option.argParser(notEmpty) : option);
  }
  return command;
}

/** The flags as they were given, for a command that a report suggests. Those that can hold a secret are left out. */
export function connectionWords(flags: ConnectionFlags): string[] {
  return FLAGS.flatMap(([flag, , setting]) => {
    const option = new Option(flag);
    const value: string | boolean | undefined = Reflect.get(flags, option.attributeName());
    if (!value || setting === 'password' || setting === 'tokenCommand') return [];
    return value === true ? [`--${option.name()}`] : [`--${option.name()}`, value];
  });
}

export function hasBrokers(flags: ConnectionFlags): boolean {
  const variables = [FILE_VARIABLE, ...PROPERTY_NAMES.brokers.map(environmentName)];
  return Boolean(flags.brokers || flags.commandConfig) || variables.some((name) => process.env[name]);
}

async function openCluster(flags: ConnectionFlags): Promise<Cluster> {
  const [{ connect }, { resolveSettings }, { Rank }] = await Promise.all([
    import('../cluster/kafka/index.js'),
    import('../cluster/kafka/settings/resolve.js'),
    import('../cluster/kafka/settings/given.js'),
  ]);
  const given: GivenSettings = {};
  for (const [flag, , setting] of FLAGS) {
    const option = new Option(flag);
    const value: string | undefined = Reflect.get(flags, option.attributeName());
    if (setting && value) given[setting] = { value, place: `--${option.name()}`, rank: Rank.flag };
  }
  const file = flags.commandConfig ? { value: flags.commandConfig, place: '--command-config' } : undefined;
  return connect(await resolveSettings({ environment: process.env, file, flags: given, forceTls: flags.tls }));
}

export async function withCluster<T>(flags: ConnectionFlags, work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = await openCluster(flags);
  try {
    return await work(cluster);
  } finally {
    await cluster.close();
  }
}
