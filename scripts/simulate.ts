import { existsSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Argument, program } from 'commander';
import { wholeNumber } from '../src/cli/flags.js';
import { printLines } from '../src/cli/output.js';
import { startProgress } from '../src/cli/progress.js';
import { messageOf } from '../src/errors.js';
import { catchMutation, describeFailure, runSeeds } from '../test/simulation/harness/run-seeds.js';
import type { Failure, Mutation } from '../test/simulation/harness/simulation.js';

const FOLDER = new URL('../test/simulation/', import.meta.url);
const NAMES = readdirSync(FOLDER).filter((name) => existsSync(new URL(`${name}/simulate.ts`, FOLDER)));
const FAILURES_SHOWN = 10;

interface Flags {
  readonly seeds: number;
  readonly from: number;
  readonly seed?: number;
  readonly workers: number;
  readonly mutations?: string | true;
}

async function simulate(name: string, { seeds, from, seed, workers }: Flags): Promise<void> {
  const progress = startProgress();
  const onProgress = (done: number, failure?: Failure): void => {
    if (failure) printLines(describeFailure(name, failure));
    if (seed === undefined) progress.update(`${name}: ${done} of ${seeds} seeds`);
  };
  const { seedsRun, tally, failures } = await runSeeds(
    name,
    seed === undefined
      ? { seeds, firstSeed: from, workers, maxFailures: FAILURES_SHOWN, onProgress }
      : { seeds: 1, firstSeed: seed, trace: printLines, onProgress },
  );

  const counts = Object.entries(tally).map(([event, count]) => `${event} ${count}`);
  printLines([`${name}: ${seedsRun - failures.length} of ${seedsRun} seeds passed.`, `  ${counts.sort().join(', ')}`]);
  if (failures.length > 0) process.exitCode = 1;
}

async function mutate(name: string, flags: Flags): Promise<void> {
  const { mutations }: { mutations: Mutation[] } = await import(new URL(`${name}/mutations.ts`, FOLDER).href);
  for (const mutation of mutations.filter(
    ({ rule }) => flags.mutations === true || rule.includes(`${flags.mutations}`),
  )) {
    try {
      const { seed, message } = await catchMutation(name, mutation, flags.seeds);
      printLines([`caught: ${mutation.rule}`, `  seed ${seed}: ${message.split(/\n\s*/).slice(0, 2).join(' ')}`]);
    } catch (error) {
      printLines(`MISSED: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
}

await program
  .name('npm run simulate --')
  .addArgument(new Argument('[name]', 'one simulation; default: all').choices(NAMES))
  .option('--seeds <n>', 'how many seeds to run', wholeNumber(1), 10_000)
  .option('--from <seed>', 'the first seed', wholeNumber(0), 1)
  .option('--seed <seed>', 'replay one seed and print its history', wholeNumber(0))
  .option('--workers <n>', 'threads', wholeNumber(1), availableParallelism())
  .option('--mutations [words]', 'take out each safety rule, or those with these words, and expect a failure')
  .action(async (name: string | undefined, flags: Flags) => {
    for (const each of name ? [name] : NAMES) await (flags.mutations ? mutate : simulate)(each, flags);
  })
  .parseAsync();
