import type { Command } from 'commander';
import type { RecordCoordinate } from '../../errors.js';
import type { RedriveEffect } from '../../operations/index.js';
import { wholeNumber } from '../flags.js';
import { addOperationFlags, coordinate, type LeverFlags, runOperation, traceOf } from '../operation.js';

interface RedriveFlags extends LeverFlags {
  readonly key?: string;
  readonly record?: RecordCoordinate;
  readonly limit?: number;
  readonly discard?: boolean;
  readonly repeatForOthers?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command('redrive')
    .summary("send a group's dead letters back")
    .description("Send dead letters back to the end of their topic. Each is handled after its key's later records.")
    .argument('<topic>', 'the dead-letter topic')
    .requiredOption('--group <group>', 'the group whose dead letters are sent')
    .option('--key <key>', "only this key's; write a binary key as hex:00ff")
    .option('--record <record>', 'only the one that failed at TOPIC:PARTITION:OFFSET', coordinate)
    .option('--limit <n>', 'only the first so many', wholeNumber(1))
    .option('--discard', 'mark them as dealt with, and send nothing')
    .option('--repeat-for-others', "go ahead although other clients' groups would handle them twice")
    .option('--reason <text>', 'kept in the trace');
  addOperationFlags(command)
    .addHelpText('after', '\nExample:\n  keylane redrive orders.dead --group billing --dry-run')
    .action(async (topic: string, flags: RedriveFlags) => {
      const [{ redrive }, { redriveLines }, { planKeyBytes }] = await Promise.all([
        import('../../operations/redrive/redrive.js'),
        import('../../report/terminal/effects.js'),
        import('../../partitioning/plan/names.js'),
      ]);
      const { group, record: at, limit, discard, repeatForOthers } = flags;
      const key = flags.key === undefined ? undefined : planKeyBytes(flags.key);
      const options = { group, topic, key, at, limit, discard, repeatForOthers, ...traceOf(flags) };
      await runOperation<RedriveEffect>(flags, {
        run: (cluster, consent) => redrive(cluster, { ...options, ...consent }),
        describe: redriveLines,
        question: discard ? 'Discard them?' : 'Send them back?',
        done: () => (discard ? 'Discarded.' : 'Sent back.'),
      });
    });
}
