import type { Command } from 'commander';
import type { AuditOptions } from '../../audit/audit.js';
import type { AuditReport } from '../../audit/types.js';
import type { Cluster } from '../../cluster/port.js';
import { addConnectionOptions } from '../connection.js';
import { jsonOption, partitionCount, usageError, wholeNumber } from '../flags.js';
import { addInputOptions, type InputFlags, withTraffic } from '../input.js';
import { printJson, printLines } from '../output.js';

interface AuditFlags extends InputFlags, AuditOptions {
  readonly strict?: boolean;
  readonly json?: boolean;
}

const FINDINGS_EXIT_CODE = 3;

const EXAMPLES = `
Examples:
  keylane audit --brokers localhost:9092 --topic orders
  kcat -C -b localhost:9092 -t orders -e -J | keylane audit - --sequence version`;

/** A stream moves keys on purpose, and the records alone do not show that its consumers wait for them. */
async function streamNotes(cluster: Cluster | undefined, topic: string | undefined): Promise<string[]> {
  if (!cluster || topic === undefined) return [];
  const history = await (await import('../../reroute/plain-clients.js')).streamOf(cluster, topic);
  if (!history || history.current.number === 0) return [];
  return [
    `This topic belongs to stream ${history.plan.stream}, whose consumers keep the order of keys that a change of plan moved.`,
  ];
}

async function run(files: string[], flags: AuditFlags): Promise<void> {
  if (flags.orderBy !== undefined && flags.sequence === undefined) throw usageError('--order-by needs --sequence.');
  const [{ audit }, { auditLines }] = await Promise.all([
    import('../../audit/audit.js'),
    import('../../report/terminal/audit.js'),
  ]);
  const report = await withTraffic(files, flags, async (traffic, { onProgress, cluster }): Promise<AuditReport> => {
    const found = await audit(traffic, { ...flags, onProgress });
    return { ...found, notes: [...found.notes, ...(found.clean ? [] : await streamNotes(cluster, flags.topic))] };
  });
  if (flags.json) printJson(report);
  else printLines(auditLines(report));
  if (flags.strict && !report.clean) process.exitCode = FINDINGS_EXIT_CODE;
}

export function register(program: Command): void {
  const command = program
    .command('audit')
    .summary('find keys whose order has been broken, and why')
    .description('Find keys in more than one partition, with the likely cause, and sequence numbers that go backwards.')
    .argument('[file...]', 'dumps of a topic; - is standard input')
    .option('--sequence <field>', 'a whole number that should never fall within a key')
    .option('--order-by <field>', 'with --sequence: what it counts within, if not the key')
    .option('--partitions <n>', "a dump's partition count today, if you know it", partitionCount)
    .option('--examples <n>', 'examples to show for each finding', wholeNumber(0, 100_000), 5)
    .option('--mask', 'hide the values of keys')
    .option('--strict', `exit with ${FINDINGS_EXIT_CODE} if anything is found`)
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLES)
    .action(run);
  addConnectionOptions(addInputOptions(command).optionsGroup('Connection:'));
}
