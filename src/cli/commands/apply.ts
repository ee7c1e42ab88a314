import type { Command } from 'commander';
import { addConfirmFlags } from '../confirm.js';
import { addConnectionOptions } from '../connection.js';
import { durationMs, jsonOption, repeatable } from '../flags.js';
import type { ApplyFlags } from '../streams/apply-command.js';

export function register(program: Command): void {
  const command = program
    .command('apply')
    .summary('create a stream from a plan, or change it live with order kept')
    .description(
      'Create a stream, adopt an existing topic, or change a stream while traffic flows. It shows the effect and asks ' +
        'first. If it is cut short, run it again to finish the change, or with --abort to undo it.',
    )
    .argument('<plan>', "a plan file; with --abort, also the stream's name");
  addConfirmFlags(command)
    .option('--abort', "undo the stream's open change")
    .option('--drain', "hold moving keys until other clients' groups have passed the cut")
    .option('--drain-timeout <time>', 'undo the change if they take longer (default: 60s)', durationMs)
    .option('--ignore-group <group>', "another client's group that does not need order (repeatable)", repeatable)
    .option('--quiet-for <time>', "how long ago another client's last write must be (default: 60s)", durationMs)
    .option('--lease <time>', 'for a new stream: about how long a change holds moving keys (default: 1s)', durationMs)
    .addOption(jsonOption());
  addConnectionOptions(command)
    .addHelpText('after', '\nExamples:\n  keylane apply orders.yaml --dry-run\n  keylane apply --abort orders')
    .action(async (plan: string, flags: ApplyFlags) => {
      const { runAbort, runApply } = await import('../streams/apply-command.js');
      await (flags.abort ? runAbort : runApply)(plan, flags);
    });
}
