import { type Command, InvalidArgumentError, Option } from 'commander';
import { addConnectionOptions } from '../connection.js';
import {
  type FlagParser,
  jsonOption,
  nonNegativeNumber,
  partitionerOption,
  positiveNumber,
  wholeNumber,
} from '../flags.js';
import { addInputOptions } from '../input.js';
import type { RehearseFlags } from '../run-rehearse.js';

const MAX_PARTITIONS = 10_000;
const MAX_CONSUMERS = 256;
const MAX_HANDLER_MS = 3_600_000;

const handlerMs: FlagParser<number> = (text) => {
  if (nonNegativeNumber(text) > MAX_HANDLER_MS) throw new InvalidArgumentError('It must be an hour or less.');
  return nonNegativeNumber(text);
};

/** `analyze` takes several keys, and a second one here would silently replace the first. */
function once(field: string, earlier?: string): string {
  if (earlier === undefined || earlier === field) return field;
  throw new InvalidArgumentError('Give it once; join fields with + for a composite.');
}

const EXAMPLES = `
Without --brokers or KAFKA_BROKERS the cluster is in memory and the times are simulated.

Examples:
  keylane rehearse orders.csv --key customer --partitions 12 --handler-ms 20
  keylane rehearse orders.csv --key customer --partitions 12 --order-by order --max-batch 50
  keylane rehearse orders.csv --key customer --partitions 12 --resize-to 16 --brokers localhost:9092`;

export function register(program: Command): void {
  const partitions = wholeNumber(1, MAX_PARTITIONS);
  const command = program
    .command('rehearse')
    .summary("run real traffic through keylane's producer and consumer, and check the order")
    .description(
      'Send real traffic through keylane, check its guarantees, and compare it with the usual ways to consume.',
    )
    .argument('[file...]', 'CSV, JSON, Parquet or topic dumps, gzipped or not; - is standard input')
    .optionsGroup('Set-up:')
    .option('--key <field>', "the partition key (default for a dump or a topic: the record's own)", once)
    .option('--partitions <n>', "the count today (default for a topic: the topic's)", partitions)
    .addOption(partitionerOption())
    .option('--handler-ms <ms>', 'mean time of one handler call', handlerMs, 10)
    .option('--concurrency <n>', 'handlers that run at once in each consumer', wholeNumber(1, 100_000), 64)
    .option('--consumers <n>', 'members of the group', wholeNumber(1, MAX_CONSUMERS), 1)
    .option('--rate <per-s>', 'records arrive at this rate (default: all wait as a backlog)', positiveNumber)
    .option('--limit <n>', 'take only the first n records', wholeNumber(1))
    .addOption(new Option('--in-memory', 'simulate even though the environment names a cluster').conflicts('brokers'))
    .optionsGroup('Also try:')
    .option('--order-by <field>', 'lanes that split each key by this field', once)
    .option('--max-batch <n>', "batches of up to n of a key's records", wholeNumber(1))
    .option('--batch-record-ms <ms>', 'what each record adds to the call for a batch', handlerMs, 0.1)
    .option('--with-plan <file>', 'a stream under this plan')
    .option('--resize-to <m>', "a plain resize to this count, and keylane's", partitions)
    .optionsGroup('Output:')
    .addOption(jsonOption());
  addConnectionOptions(addInputOptions(command))
    .addHelpText('after', EXAMPLES)
    .action(async (files: string[], flags: RehearseFlags) => {
      const { runRehearse } = await import('../run-rehearse.js');
      await runRehearse(files, flags);
    });
}
