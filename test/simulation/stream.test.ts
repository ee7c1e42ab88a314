import { expect, test } from 'vitest';
import { catchMutation, describeFailure, runSeeds } from './harness/run-seeds.js';
import { mutations } from './stream/mutations.js';

const SEEDS = 200;
const PATIENCE = { timeout: 900_000 };
const REACHED = `CHANGE_ABORTED CHANGE_OPEN DELIVERY_TIMEOUT OUTCOME_UNKNOWN RECORDS_EXPIRED UNSAFE_REPLAY late leftOpen
  parked resetsAcrossCuts staleLeader suspendProducer`.split(/\s+/);

test(`a stream keeps its guarantees through ${SEEDS} seeds`, PATIENCE, async () => {
  const { failures, tally } = await runSeeds('stream', { seeds: SEEDS });
  expect(failures.map((failure) => describeFailure('stream', failure))).toEqual([]);
  expect(REACHED.filter((event) => !tally[event])).toEqual([]);
});

test('a seed repeats exactly', async () => {
  const histories = [[], []];
  for (const lines of histories) await runSeeds('stream', { seeds: 3, trace: (line) => lines.push(line) });
  expect(histories[0].length).toBeGreaterThan(100);
  expect(histories[1]).toEqual(histories[0]);
});

// The seed must pass with the rule in place, or it shows nothing about the rule.
// When one of these fails, either its edit no longer fits the code or the simulation has lost its teeth.
test.for(mutations)('fails without the rule: $rule', PATIENCE, async (mutation) => {
  const { seed } = await catchMutation('stream', mutation, 2_000);
  const edits = mutation.edits.filter(({ file }) => !file.startsWith('src/'));
  expect((await runSeeds('stream', { seeds: 1, firstSeed: seed, edits })).failures).toEqual([]);
});
