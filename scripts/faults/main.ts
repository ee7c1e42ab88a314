import { randomInt } from 'node:crypto';
import { Command } from 'commander';
import { nonNegativeNumber, wholeNumber } from '../../src/cli/flags.js';
import { messageOf } from '../../src/errors.js';
import { formatCount, formatDuration } from '../../src/report/terminal/index.js';
import { DEFAULT_VERSION } from '../kafka/jars.js';
import { type CampaignResult, type Round, runCampaign } from './campaign.js';

const flags = new Command('npm run faults --')
  .description('Runs producers and consumers on three brokers through faults, and checks the guarantees.')
  .option('--faults <count>', 'faults, at least', wholeNumber(0), 100)
  .option('--records <count>', 'acknowledged records, at least', wholeNumber(0), 1_000_000)
  .option('--minutes <count>', 'duration, at least; memory is judged from 10 minutes on', nonNegativeNumber, 20)
  .option('--rate <per-second>', 'records sent', wholeNumber(100, 100_000), 2000)
  .option('--seed <number>', 'repeats the order of the faults (default: random)', wholeNumber(0))
  .option('--version <version>', 'Kafka version', DEFAULT_VERSION)
  .parse()
  .opts<{ faults: number; records: number; minutes: number; rate: number; seed?: number; version: string }>();

function printRound({ faults, recoveryMs, confirmed }: Round): void {
  const time = new Date().toISOString().slice(11, 19);
  const recovery = `recovered in ${formatDuration(recoveryMs)}`;
  console.log(
    `${time}  ${formatCount(confirmed).padStart(9)} records  ${recovery.padEnd(20)} from ${faults.join(' + ')}`,
  );
}

function printResult({ rounds, report, memory, problems, directory }: CampaignResult): void {
  const recoveries = rounds.map(({ recoveryMs }) => recoveryMs).sort((a, b) => a - b);
  const [median, longest] = [recoveries[rounds.length >> 1], recoveries.at(-1)].map((ms) => formatDuration(ms ?? 0));
  console.log(
    `\n${rounds.flatMap(({ faults }) => faults).length} faults in ${rounds.length} rounds. Recovery took ${median} at the median and ${longest} at most.`,
  );
  const { examples: _, ...counts } = report;
  for (const [name, count] of Object.entries(counts)) console.log(`  ${name.padEnd(22)}${formatCount(count)}`);
  console.log('MiB by quarter of the run, live (resident), of the producer and the consumer that ran throughout:');
  for (const { worker, quarters, isFlat } of memory) {
    const sizes = quarters.map(
      (at) => `${(at.liveBytes / 2 ** 20).toFixed(1)} (${Math.round(at.residentBytes / 2 ** 20)})`,
    );
    console.log(
      `  ${worker}  ${sizes.join('  ')}  ${isFlat === undefined ? 'too short to judge' : isFlat ? 'flat' : 'GROWS'}`,
    );
  }
  console.log(problems.length === 0 ? 'Passed.' : ['FAILED.', ...problems, `See ${directory}.`].join('\n  '));
}

const interrupt = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interrupt.abort());
const seed = flags.seed ?? randomInt(2 ** 30);
console.log(`Starting three brokers of Kafka ${flags.version}. Seed ${seed}.`);
try {
  const result = await runCampaign({
    ...flags,
    seed,
    recordsPerSecond: flags.rate,
    kafkaVersion: flags.version,
    signal: interrupt.signal,
    onRound: printRound,
  });
  if (interrupt.signal.aborted) console.log('Interrupted. Records that were under way count as lost.');
  printResult(result);
  process.exitCode = result.problems.length === 0 ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
