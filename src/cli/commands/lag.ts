import type { Command } from 'commander';
import type { Cluster } from '../../cluster/port.js';
import type { LagOptions, LagReport } from '../../operations/index.js';
import { addConnectionOptions, type ConnectionFlags, withCluster } from '../connection.js';
import { durationMs, jsonOption, repeatable, wholeNumber } from '../flags.js';
import { commandLogger, printJson, printJsonLine, printLines } from '../output.js';

interface LagFlags extends ConnectionFlags {
  readonly group: string;
  readonly topic?: string[];
  readonly sample?: number;
  readonly maxRecords?: number;
  readonly all?: boolean;
  readonly watch?: boolean;
  readonly json?: boolean;
}

const ROWS = 12;
const CLEAR_SCREEN = '\x1b[H\x1b[J';

/** A watch outlives a broker's restart, which is when it is wanted most. */
async function watch(cluster: Cluster, options: LagOptions, show: (report: LagReport) => void): Promise<void> {
  const [{ watchLag }, { isRetriable }] = await Promise.all([
    import('../../operations/lag/group-lag.js'),
    import('../../cluster/port.js'),
  ]);
  for (;;) {
    try {
      for await (const report of watchLag(cluster, options)) show(report);
    } catch (error) {
      if (!isRetriable(error)) throw error;
      commandLogger.warn(`${(error as Error).message} Trying again.`);
    }
  }
}

function showLive(lines: readonly string[], { timestamp }: LagReport): void {
  const { isTTY, rows } = process.stdout;
  const time = new Date(timestamp).toISOString();
  if (!isTTY || process.env.TERM === 'dumb') printLines([`--- ${time}`, ...lines]);
  else printLines([`${CLEAR_SCREEN}${time}  Ctrl-C ends it`, ...lines].slice(0, rows > 2 ? rows - 1 : undefined));
}

export function register(program: Command): void {
  const command = program
    .command('lag')
    .summary('show which keys hold a group up')
    .description(
      "Show what any client's group has left to do, which keys that is, and whether more consumers can help.",
    )
    .requiredOption('--group <group>', 'the consumer group')
    .option('--topic <topic>', 'only this topic; repeatable', repeatable)
    .option(
      '--sample <time>',
      'time between the two looks that show what moves; 0s takes one (default 3s or 6s)',
      durationMs,
    )
    .option('--max-records <n>', 'sample a backlog that is longer (default 500k)', wholeNumber(0, 10_000_000))
    .option('--all', `list every partition and member, not only the worst ${ROWS}`)
    .option('--watch', 'keep it live; with --json, print one document a line')
    .addOption(jsonOption());
  addConnectionOptions(command)
    .addHelpText('after', '\nExample:\n  keylane lag --group billing --watch')
    .action(async (flags: LagFlags) => {
      const [{ groupLag }, { lagLines }] = await Promise.all([
        import('../../operations/lag/group-lag.js'),
        import('../../report/terminal/lag.js'),
      ]);
      const options = { group: flags.group, topic: flags.topic, sampleMs: flags.sample, maxRecords: flags.maxRecords };
      const linesOf = (report: LagReport): string[] => lagLines(report, flags.all ? Number.POSITIVE_INFINITY : ROWS);
      await withCluster(flags, async (cluster) => {
        if (flags.watch)
          return watch(cluster, options, flags.json ? printJsonLine : (report) => showLive(linesOf(report), report));
        const report = await groupLag(cluster, options);
        if (flags.json) printJson(report);
        else printLines(linesOf(report));
      });
    });
}
