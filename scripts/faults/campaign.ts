import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/errors.js';
import { seededRandom } from '../../src/random.js';
import type { GuaranteeReport } from '../../src/testing/index.js';
import { BROKER_FAULTS, deck, FAULTS, NETWORK_FAULTS, type Scene, WORKER_FAULTS } from './faults.js';
import { Fleet } from './fleet.js';
import { JournalReader } from './journal.js';
import { Judge } from './judge.js';
import { type MemoryTrend, memoryTrend } from './memory.js';
import { Testbed } from './testbed.js';
import { CONSUMERS, PRODUCERS } from './workload.js';

const RECOVERY_TIMEOUT_MS = 120_000;
const POLL_MS = 100;

/** A campaign goes on until it has played every kind of fault and reached `faults`, `records` and `minutes`. */
export interface CampaignOptions {
  readonly faults: number;
  readonly records: number;
  readonly minutes: number;
  readonly recordsPerSecond: number;
  readonly seed: number;
  readonly kafkaVersion?: string;
  readonly signal?: AbortSignal;
  readonly onRound?: (round: Round) => void;
}

/** Faults that overlap. */
export interface Round {
  readonly faults: readonly string[];
  /** From the end of the faults until every worker is busy again and all earlier records are committed. */
  readonly recoveryMs: number;
  readonly confirmed: number;
}

export interface CampaignResult {
  readonly rounds: readonly Round[];
  readonly report: GuaranteeReport;
  readonly memory: readonly MemoryTrend[];
  /** Empty when it passed. */
  readonly problems: readonly string[];
  /** Holds the journal and the workers' log. It is removed after a pass. */
  readonly directory: string;
}

async function play(scene: Scene, judge: Judge, catchUp: () => void, options: CampaignOptions, rounds: Round[]) {
  const { testbed, fleet, random } = scene;
  const recover = async (from: string): Promise<number> => {
    const startedMs = performance.now();
    catchUp();
    const workers = [...fleet.workers('producer'), ...fleet.workers('consumer')];
    const hasRecovered = judge.watchRecovery(workers.map(({ name }) => name));
    for (; !hasRecovered(); catchUp()) {
      if (fleet.problems.length > 0) throw new Error(`A worker failed after: ${from}.`);
      if (performance.now() - startedMs > RECOVERY_TIMEOUT_MS) throw new Error(`No recovery from: ${from}.`);
      await sleep(POLL_MS, undefined, { signal: options.signal });
    }
    return performance.now() - startedMs;
  };

  await recover('the start');
  const endMs = performance.now() + options.minutes * 60_000;
  const [ofBrokers, ...ofOthers] = [BROKER_FAULTS, NETWORK_FAULTS, WORKER_FAULTS].map((faults) => deck(faults, random));
  const isEnough = (played = rounds.flatMap(({ faults }) => faults)): boolean =>
    played.length >= options.faults &&
    new Set(played).size === Object.keys(FAULTS).length &&
    judge.confirmed >= options.records &&
    performance.now() >= endMs;
  while (!isEnough()) {
    const decks = (await testbed.isWhole()) ? [ofBrokers, ...ofOthers] : ofOthers;
    const faults = decks.map((names) => names.next().value);
    const outcomes = await Promise.allSettled(
      faults.map((name) => sleep(random() * 1500).then(() => FAULTS[name](scene))),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    rounds.push({ faults, recoveryMs: await recover(faults.join(' and ')), confirmed: judge.confirmed });
    options.onRound?.(rounds[rounds.length - 1]);
  }
  await Promise.all(fleet.workers('producer').map((worker) => fleet.stop(worker)));
  catchUp();
  const isDrained = judge.watchRecovery([]);
  for (const deadline = performance.now() + RECOVERY_TIMEOUT_MS; !isDrained(); catchUp()) {
    if (performance.now() > deadline) throw new Error('The last records were not committed.');
    await sleep(POLL_MS);
  }
  await Promise.all(fleet.workers('consumer').map((worker) => fleet.stop(worker)));
}

export async function runCampaign(options: CampaignOptions): Promise<CampaignResult> {
  const { seed } = options;
  const testbed = await Testbed.start(options.kafkaVersion);
  const directory = await mkdtemp(join(tmpdir(), 'keylane-faults-'));
  const journal = join(directory, 'journal.jsonl');
  const recordsPerSecond = options.recordsPerSecond / PRODUCERS;
  const fleet = new Fleet(
    { brokers: testbed.relayedBrokers, journal, seed, recordsPerSecond },
    join(directory, 'workers.log'),
  );
  for (let slot = 0; slot < PRODUCERS; slot++) fleet.start('producer', slot);
  for (let slot = 0; slot < CONSUMERS; slot++) fleet.start('consumer', slot);
  const lasting = [fleet.workers('producer')[0].name, fleet.workers('consumer')[0].name];

  const judge = new Judge();
  const reader = new JournalReader(journal);
  const catchUp = (): void => {
    for (const line of reader.read()) judge.take(line);
  };
  const rounds: Round[] = [];
  const problems: string[] = [];
  try {
    await play({ testbed, fleet, random: seededRandom(seed) }, judge, catchUp, options, rounds);
  } catch (error) {
    problems.push(messageOf(error));
  } finally {
    await fleet.close();
    await testbed.stop();
  }
  catchUp();
  reader.close();

  const verdict = judge.verdict();
  const memory = lasting.map((worker) => memoryTrend(worker, judge.memory.get(worker) ?? []));
  const leaks = memory.filter(({ isFlat }) => isFlat === false).map(({ worker }) => `The memory of ${worker} grew.`);
  problems.push(...fleet.problems, ...verdict.problems, ...leaks);
  if (problems.length === 0) await rm(directory, { recursive: true });
  return { rounds, report: verdict.report, memory, problems, directory };
}
