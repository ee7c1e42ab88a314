import { expect, test } from 'vitest';
import { murmur2 } from '../../src/partitioning/hashes.js';
import { mutations } from './consumer/mutations.js';
import { TWIN_OF_OFFSET, TWINS } from './consumer/traffic.js';
import { catchMutation, describeFailure, runSeeds } from './harness/run-seeds.js';

const SEEDS = 300;
const PATIENCE_MS = 900_000;
const REACHED =
  `abortedHandlers abortedTransactions compact crash deadLettered fullCheckpoints hungHandlers orderByChanges parked
  refuseCommits reportedLosses restoredCheckpoints rewriteCommit skipped zombies`.split(/\s+/);

test(`the consumer keeps its guarantees through ${SEEDS} seeds`, { timeout: PATIENCE_MS }, async () => {
  const { failures, tally } = await runSeeds('consumer', { seeds: SEEDS });
  expect(failures.map((failure) => describeFailure('consumer', failure))).toEqual([]);
  expect(REACHED.filter((event) => !tally[event])).toEqual([]);
});

test('a seed repeats exactly', async () => {
  const histories = [[], []];
  for (const lines of histories) await runSeeds('consumer', { seeds: 1, trace: (line) => lines.push(line) });
  expect(histories[0].length).toBeGreaterThan(100);
  expect(histories[1]).toEqual(histories[0]);
});

test('the twin keys share their hashes', () => {
  const hashOf = (key) => murmur2(Buffer.from(key));
  for (const [one, other] of TWINS) expect(hashOf(one)).toBe(hashOf(other));
  expect(hashOf(TWIN_OF_OFFSET)).toBe(60);
});

// When one of these fails, either its edit no longer fits the code or the simulation has lost its teeth.
test.for(mutations)('fails without the rule: $rule', { timeout: PATIENCE_MS }, async (mutation) => {
  expect(await catchMutation('consumer', mutation, 1_000)).toMatchObject({ isViolation: true });
});

test('an edit that changes nothing, fits nowhere or only crashes is not counted as caught', async () => {
  const attempt = (find, replace) =>
    catchMutation('consumer', { rule: 'none', edits: [{ file: 'src/consumer/ordering.ts', find, replace }] }, 2);
  await expect(attempt('export class Ordering', 'export class Ordering')).rejects.toThrow('2 seeds pass');
  await expect(attempt('no such text', '')).rejects.toThrow('has 0 places');
  await expect(attempt('this.wholePartition = orderBy', 'this.missing.field = orderBy')).rejects.toThrow('crashes');
});
