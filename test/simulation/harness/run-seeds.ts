import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { bundleSimulation, ROOT } from './bundle.js';
import type { Edit, Failure, Mutation, Outcome, Tally, Trace } from './simulation.js';

/** Virtual time cannot stop a loop that never waits. */
const SEED_TIMEOUT_MS = 600_000;

export interface RunOptions {
  readonly seeds: number;
  /** Default 1. */
  readonly firstSeed?: number;
  /** Default 1. */
  readonly workers?: number;
  /** The run ends at this many failures. Default 1. */
  readonly maxFailures?: number;
  readonly edits?: readonly Edit[];
  readonly trace?: Trace;
  onProgress?(seedsRun: number, failure: Failure | undefined): void;
}

export interface RunResult {
  readonly seedsRun: number;
  readonly tally: Tally;
  readonly failures: readonly Failure[];
}

function runSeed(worker: Worker, seed: number, trace: Trace): Promise<Outcome> {
  return new Promise((resolve) => {
    const finish = (outcome: Outcome): void => {
      clearTimeout(timeout);
      worker.off('message', receive).off('error', crash);
      resolve(outcome);
    };
    const crash = (error: Error): void =>
      finish({ tally: {}, failure: { seed, message: error.stack ?? String(error), isViolation: false } });
    const receive = (message: string | Outcome): void =>
      typeof message === 'string' ? trace?.(message) : finish(message);
    const timeout = setTimeout(() => crash(new Error(`The run took over ${SEED_TIMEOUT_MS} ms.`)), SEED_TIMEOUT_MS);
    worker.on('message', receive).on('error', crash).postMessage(seed);
  });
}

/** Runs `test/simulation/NAME/simulate.ts` on a range of seeds, in worker threads. */
export async function runSeeds(name: string, options: RunOptions): Promise<RunResult> {
  const { seeds, firstSeed = 1, workers = 1, maxFailures = 1, edits = [], trace, onProgress } = options;
  // Inside the project, where the bundle finds its packages.
  const bundle = join(ROOT, '.cache', `simulation-${randomUUID()}.mjs`);
  const tally: Tally = {};
  const failures: Failure[] = [];
  let started = 0;
  let seedsRun = 0;
  const hasMore = (): boolean => started < seeds && failures.length < maxFailures;

  const work = async (): Promise<void> => {
    while (hasMore()) {
      const worker = new Worker(bundle, { workerData: { trace: trace !== undefined }, execArgv: [] });
      for (let isSound = true; isSound && hasMore(); ) {
        const outcome = await runSeed(worker, firstSeed + started++, trace);
        for (const [event, count] of Object.entries(outcome.tally)) tally[event] = (tally[event] ?? 0) + count;
        if (outcome.failure) failures.push(outcome.failure);
        isSound = outcome.failure?.isViolation ?? true;
        seedsRun++;
        onProgress?.(seedsRun, outcome.failure);
      }
      await worker.terminate();
    }
  };
  await bundleSimulation(name, edits, bundle);
  await Promise.all(Array.from({ length: workers }, work)).finally(() => rm(bundle));
  return { seedsRun, tally, failures };
}

export function describeFailure(name: string, { seed, message }: Failure): string {
  return `Seed ${seed} failed. Replay it with: npm run simulate -- ${name} --seed ${seed}\n${message}`;
}

/** The first seed that breaks a guarantee once the rule is out. Throws when none does, or when the edit itself is at fault. */
export async function catchMutation(name: string, { rule, edits }: Mutation, seeds: number): Promise<Failure> {
  const [failure] = (await runSeeds(name, { seeds, edits })).failures;
  if (!failure) throw new Error(`${seeds} seeds pass without the rule "${rule}".`);
  if (!failure.isViolation)
    throw new Error(`Without the rule "${rule}", seed ${failure.seed} crashes: ${failure.message}`);
  return failure;
}
