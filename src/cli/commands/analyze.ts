import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULTS, MAX_ANALYZED_PARTITIONS } from '../../analysis/options.js';
import { FINDING_KINDS } from '../../analysis/types.js';
import { addConnectionOptions } from '../connection.js';
import {
  jsonOption,
  nonNegativeNumber,
  oneOf,
  partitionerOption,
  positiveNumber,
  repeatable,
  wholeNumber,
} from '../flags.js';
import { addInputOptions } from '../input.js';
import type { AnalyzeFlags } from '../run-analyze.js';

const FAIL_ON_WORDS = ['any', 'skew', ...FINDING_KINDS] as const;
export type FailOnWord = (typeof FAIL_ON_WORDS)[number];

function failOnWords(text: string, earlier: readonly FailOnWord[] = []): FailOnWord[] {
  return [...earlier, ...text.split(',').map(oneOf(FAIL_ON_WORDS))];
}

/** A second entity would silently replace the first, whose order would then go unchecked. */
function oneEntity(field: string, earlier?: string): string {
  if (earlier === undefined || earlier === field) return field;
  throw new InvalidArgumentError('Give it once: name the widest entity that needs order, or join fields with +.');
}

/** `0.3` is refused: whoever types it means 30%, and would get almost no headroom. */
function headroom(text: string): number {
  const percent = nonNegativeNumber(text.replace(/%$/, ''));
  if (percent === 0 || (percent >= 1 && percent < 100)) return percent / 100;
  throw new InvalidArgumentError('It is a percentage: 0, or from 1 to 99.');
}

const EXAMPLES = `
A field is a column or a dotted path. @key is a record's own key, A+B a composite key, and hour(F) rounds a time down.

Examples:
  keylane analyze orders.csv
  keylane analyze orders.csv --key customer --key country --order-by order --partitions 12 --rate 2000
  keylane analyze --brokers localhost:9092 --topic orders --html report.html`;

export function register(program: Command): void {
  const partitions = wholeNumber(1, MAX_ANALYZED_PARTITIONS);
  const command = program
    .command('analyze')
    .summary('choose a key and a partition count from real traffic')
    .description('Read real traffic, and say which key and partition count to use and what is wrong with the others.')
    .argument('[file...]', 'CSV, JSON, Parquet or topic dumps, gzipped or not; - is standard input')
    .optionsGroup('Keys:')
    .option('--key <field>', 'a candidate key; repeat it to compare (default: found in the input)', repeatable)
    .option('--order-by <field>', 'the entity whose records must stay in order', oneEntity)
    .addOption(new Option('--unordered', 'no order is needed, so a plan may salt hot keys').conflicts('orderBy'))
    .option('--time <field>', "the record's time (default: found in the input)")
    .addOption(partitionerOption())
    .optionsGroup('Sizing:')
    .option('--partitions <n>', `the count today (default: the topic's, or ${DEFAULTS.partitions})`, partitions)
    .option('--resize-to <m>', 'show what a resize to this count moves', partitions)
    .option('--rate <per-s>', "records a second at the peak (default: the sample's peak)", positiveNumber)
    .option('--handler-ms <ms>', `time to handle one record (default: ${DEFAULTS.handlerMs})`, positiveNumber)
    .option('--headroom <percent>', `time that stays free (default: ${DEFAULTS.headroom * 100})`, headroom)
    .option('--consumers <n>', 'members of the group, to count the idle ones', wholeNumber(1))
    .option('--replication <n>', "copies of each partition (default: the topic's, or 3)", wholeNumber(1, 32_767))
    .option('--broker-count <n>', "brokers that share them (default: the cluster's, or 3)", wholeNumber(1))
    .optionsGroup('Output:')
    .option('--all', 'show every candidate in full')
    .addOption(jsonOption())
    .option('--html <file>', 'also write the report as a page that works offline')
    .option('--mask', 'hide the values of keys')
    .option('--plan <file>', 'write the recommended plan to this file')
    .option('--stream <name>', "the name of that plan's stream (default: the topic's or the file's)")
    .addOption(new Option('--with-plan <file>', 'show the load before and after this plan').conflicts('plan'))
    .option('--fail-on <kinds>', `exit with 3 on these findings: ${FAIL_ON_WORDS.join(', ')}`, failOnWords);
  addInputOptions(command).optionsGroup('Connection:');
  addConnectionOptions(command)
    .addHelpText('after', EXAMPLES)
    .action(async (files: string[], flags: AnalyzeFlags) => {
      const { runAnalyze } = await import('../run-analyze.js');
      await runAnalyze(files, flags);
    });
}
