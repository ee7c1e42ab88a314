import { type Command, InvalidArgumentError } from 'commander';
import type { TopicPartition } from '../../cluster/port.js';
import type { LossEffect } from '../../operations/index.js';
import { addLeverFlags, type LeverFlags, readPlace, runOperation, traceOf } from '../operation.js';

function partitionList(text: string, earlier: readonly TopicPartition[] = []): TopicPartition[] {
  const place = readPlace(text);
  if (place && place.offset === undefined) return [...earlier, place];
  throw new InvalidArgumentError('Write it as TOPIC:PARTITION, such as orders:3.');
}

export function register(program: Command): void {
  const command = program
    .command('accept-loss')
    .summary('go on after retention deleted unfinished records')
    .description('Let partitions whose unfinished records are gone go on from their earliest record.')
    .argument('[partition...]', 'TOPIC:PARTITION (default: every partition with a loss)', partitionList);
  addLeverFlags(command)
    .addHelpText('after', '\nExample:\n  keylane accept-loss --group billing --dry-run')
    .action(async (named: TopicPartition[], flags: LeverFlags) => {
      const [{ acceptLoss }, { lossLines }] = await Promise.all([
        import('../../operations/levers/accept-loss.js'),
        import('../../report/terminal/effects.js'),
      ]);
      const partitions = named.length > 0 ? named : undefined;
      const options = { group: flags.group, partitions, timeoutMs: flags.timeout, ...traceOf(flags) };
      await runOperation<LossEffect>(flags, {
        run: (cluster, consent) => acceptLoss(cluster, { ...options, ...consent }),
        describe: lossLines,
        question: 'Accept the loss?',
        done: () => 'The loss is accepted.',
      });
    });
}
