import { type Command, Option } from 'commander';
import type { Cluster } from '../../cluster/port.js';
import { addConfirmFlags, type ConfirmFlags, confirm, showEffect } from '../confirm.js';
import { addConnectionOptions, type ConnectionFlags, withCluster } from '../connection.js';
import { durationMs, jsonOption, partitionCount, repeatable } from '../flags.js';
import { printJson, printLines } from '../output.js';
import { startProgress } from '../progress.js';

interface ResizeFlags extends ConnectionFlags, ConfirmFlags {
  readonly partitions: number;
  readonly quietFor: number;
  readonly drainTimeout: number;
  readonly ignoreGroup?: string[];
}

export function register(program: Command): void {
  const command = program
    .command('resize')
    .summary("add partitions to a plain topic that other clients' producers write")
    .description(
      'Add partitions to a plain topic without breaking order: check that writes have stopped, wait for every group to ' +
        'drain, then add them. To resize without a stop, make the topic a stream with "keylane apply".',
    )
    .argument('<topic>', 'the topic')
    .requiredOption('--partitions <n>', 'the new partition count', partitionCount)
    .addOption(
      new Option('--quiet-for <time>', 'how long nothing may be written').argParser(durationMs).default(10_000, '10s'),
    )
    .addOption(
      new Option('--drain-timeout <time>', 'how long to wait for the groups')
        .argParser(durationMs)
        .default(600_000, '10m'),
    )
    .option('--ignore-group <group>', 'a group that does not need order (repeatable)', repeatable)
    .addOption(jsonOption());
  addConnectionOptions(addConfirmFlags(command))
    .addHelpText('after', '\nExample:\n  keylane resize orders --partitions 24')
    .action((topic: string, flags: ResizeFlags) => withCluster(flags, (cluster) => resize(cluster, topic, flags)));
}

async function resize(cluster: Cluster, topic: string, flags: ResizeFlags): Promise<void> {
  const [{ proposeResize, resizeTopic }, { resizedLines, resizeLines, waitingText }] = await Promise.all([
    import('../../reroute/operator/resize.js'),
    import('../streams/resize-lines.js'),
  ]);
  const options = {
    quietMs: flags.quietFor,
    drainTimeoutMs: flags.drainTimeout,
    ignoreGroups: flags.ignoreGroup ?? [],
  };
  const proposal = await proposeResize(cluster, topic, flags.partitions, options);
  const { from, to, behind } = proposal;
  if (from !== to) showEffect(resizeLines(proposal, options.quietMs), flags);
  else if (!flags.json) printLines(`Topic ${topic} already has ${to} partitions. There is nothing to do.`);
  if (from === to || !(await confirm('\nAre the producers stopped?', flags))) {
    if (flags.json) printJson({ topic, from, to, behind, resized: false });
    return;
  }
  const progress = startProgress();
  const runningGroups = await resizeTopic(cluster, proposal, {
    ...options,
    onProgress: (left) => progress.update(waitingText(left)),
  }).finally(() => progress.stop());
  if (flags.json) printJson({ topic, from, to, behind, resized: true, runningGroups });
  else printLines(['', ...resizedLines(proposal, runningGroups)]);
}
