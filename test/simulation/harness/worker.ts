import { parentPort, workerData } from 'node:worker_threads';
import { hasCode } from '../../../src/errors.js';
import type { Outcome, Simulate } from './simulation.js';

/** Answers each seed that the runner posts. */
export function serve(simulate: Simulate): void {
  const trace = workerData.trace ? (line: string) => parentPort?.postMessage(line) : undefined;
  // Runs make errors by the thousand. A replay shows where one came from.
  if (!trace) Error.stackTraceLimit = 0;
  parentPort?.on('message', async (seed: number) => {
    let outcome: Outcome;
    try {
      outcome = { tally: await simulate(seed, trace) };
    } catch (error) {
      const isViolation = hasCode(error, 'GUARANTEE_BROKEN', 'TIME_LIMIT', 'DEADLOCK');
      const { message, stack = message } = error as Error;
      outcome = { tally: {}, failure: { seed, message: isViolation ? message : stack, isViolation } };
    }
    parentPort?.postMessage(outcome);
  });
}
