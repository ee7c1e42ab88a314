import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Cluster } from '../cluster/port.js';
import type { DateOrder, Progress, TextFormat, Traffic } from '../traffic/types.js';
import { type ConnectionFlags, withCluster } from './connection.js';
import { durationMs, oneOf, usageError, wholeNumber } from './flags.js';
import { startProgress } from './progress.js';

export interface InputFlags extends ConnectionFlags {
  readonly topic?: string;
  readonly since?: string;
  readonly until?: string;
  readonly sample?: number;
  /** The command's own flag, if it has one. A live topic is then sampled to fit it, not cut off unevenly. */
  readonly limit?: number;
  readonly avroSchema?: string;
  readonly schemaRegistry?: string;
  readonly dateOrder?: DateOrder;
  readonly inputFormat?: TextFormat;
}

export interface OpenedInput {
  /** Draws the progress line. Pass it to whatever reads the traffic. */
  readonly onProgress: (progress: Progress) => void;
  /** Present for a live topic. */
  readonly cluster?: Cluster;
}

/** Adds the flags that say what to read. The command adds its own `[file...]` argument and the connection's flags. */
export function addInputOptions(command: Command): Command {
  const options = [
    new Option('--topic <name>', 'read a live topic instead of files, without joining a group'),
    new Option('--since <time>', 'with --topic: start at this time, or this long ago, such as 2h'),
    new Option('--until <time>', 'with --topic: end at this time, or this long ago'),
    new Option('--sample <n>', 'with --topic: read the latest stretch of time that has about n records').argParser(
      wholeNumber(1),
    ),
    new Option('--avro-schema <file>', 'decode Avro values with this .avsc file'),
    new Option('--schema-registry <url>', 'decode Avro or Protobuf through this registry (or SCHEMA_REGISTRY_URL)'),
    new Option('--date-order <order>', 'dmy or mdy, if dates such as 01/02/2024 do not tell').argParser(
      oneOf(['dmy', 'mdy']),
    ),
    new Option('--input-format <format>', 'csv or console, if a text file is taken for the other').argParser(
      oneOf(['csv', 'console']),
    ),
  ];
  for (const option of options) command.addOption(option.helpGroup('Input:'));
  return command;
}

async function momentMs(flag: string, text: string | undefined, nowMs: number): Promise<number | undefined> {
  if (text === undefined) return undefined;
  try {
    return nowMs - durationMs(text);
  } catch (error) {
    if (!(error instanceof InvalidArgumentError)) throw error;
  }
  const { parseTime, dateOrderOf } = await import('../traffic/fields/times.js');
  const ms = /^\d{1,7}$/.test(text) || dateOrderOf(text) ? Number.NaN : parseTime(text);
  if (Number.isNaN(ms))
    throw usageError(`${flag} must be a time such as 2024-01-31T09:00Z, or a span such as 2h; received "${text}".`);
  return ms;
}

function checkChoice(files: readonly string[], { topic, since, until, sample }: InputFlags): void {
  if (topic !== undefined && files.length > 0) throw usageError('Give files or --topic, not both.');
  if (topic !== undefined) return;
  if (files.length === 0) throw usageError('Name a file to read, - for standard input, or a live topic with --topic.');
  if ((since ?? until ?? sample) !== undefined) throw usageError('--since, --until and --sample need --topic.');
}

/** Opens what the arguments name, and closes it and clears the progress line once `work` ends. */
export async function withTraffic<T>(
  files: readonly string[],
  flags: InputFlags,
  work: (traffic: Traffic, opened: OpenedInput) => Promise<T>,
): Promise<T> {
  checkChoice(files, flags);
  const { openTraffic } = await import('../traffic/open.js');
  const { topic, avroSchema, dateOrder } = flags;
  const schemaRegistry = flags.schemaRegistry ?? (process.env.SCHEMA_REGISTRY_URL || undefined);
  const decoding = { avroSchema, schemaRegistry, dateOrder };
  const run = async (traffic: Traffic, cluster?: Cluster): Promise<T> => {
    const line = startProgress();
    const onProgress = ({ records, fraction }: Progress): void =>
      line.update(() => {
        const share = fraction === undefined ? '' : ` (${Math.floor(100 * fraction)}%)`;
        return `Reading ${traffic.name}: ${records.toLocaleString('en-US')} records${share}`;
      });
    try {
      return await work(traffic, { onProgress, cluster });
    } finally {
      line.stop();
      await traffic.close();
    }
  };
  if (topic === undefined) return run(await openTraffic({ files, format: flags.inputFormat, ...decoding }));
  const sinceMs = await momentMs('--since', flags.since, Date.now());
  const untilMs = await momentMs('--until', flags.until, Date.now());
  return withCluster(flags, async (cluster) =>
    run(
      await openTraffic({ cluster, topic, sinceMs, untilMs, sampleRecords: flags.sample ?? flags.limit, ...decoding }),
      cluster,
    ),
  );
}
