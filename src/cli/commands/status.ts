import type { Command } from 'commander';
import { addConnectionOptions, type ConnectionFlags, withCluster } from '../connection.js';
import { jsonOption } from '../flags.js';
import { printJson, printLines } from '../output.js';

export function register(program: Command): void {
  const command = program
    .command('status')
    .summary("show a stream's plan, and which groups have passed its last change")
    .description("Show a stream's plan, any open change, which groups have passed each cut, and what holds the others.")
    .argument('<stream>', "the stream's name, or its plan file")
    .addOption(jsonOption());
  addConnectionOptions(command)
    .addHelpText('after', '\nExample:\n  keylane status orders')
    .action(async (argument: string, flags: ConnectionFlags & { readonly json?: boolean }) => {
      const [{ streamStatus }, { statusLines }, { streamNamedBy }] = await Promise.all([
        import('../../reroute/operator/status.js'),
        import('../streams/status-lines.js'),
        import('../streams/apply-command.js'),
      ]);
      const stream = await streamNamedBy(argument);
      const status = await withCluster(flags, (cluster) => streamStatus(cluster, stream));
      if (flags.json) printJson(status);
      else printLines(statusLines(status, Date.now()));
    });
}
