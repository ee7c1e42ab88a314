import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'keylane';
import { Fleet, type Worker } from '../../scripts/faults/fleet.js';
import { JournalReader } from '../../scripts/faults/journal.js';
import { Judge } from '../../scripts/faults/judge.js';
import { GROUP, PARTITIONS, TOPIC } from '../../scripts/faults/workload.js';
import { waitFor } from '../../test/support/helpers.js';
import { type Row, whole } from '../row.js';

const ROUNDS = 20;
const brokers = (process.env.KAFKA_BROKERS as string).split(',');

/** The fault campaign's workers and judge, with one of two members replaced in each round. */
async function churn(end: (fleet: Fleet, member: Worker) => Promise<void>) {
  const directory = await mkdtemp(join(tmpdir(), 'keylane-churn-'));
  const journal = join(directory, 'journal.jsonl');
  const cluster = await connect({ brokers });
  await cluster.createTopic(TOPIC, { partitions: PARTITIONS });
  const fleet = new Fleet({ brokers, journal, seed: 1, recordsPerSecond: 5000 }, join(directory, 'workers.log'));
  const reader = new JournalReader(journal);
  const judge = new Judge();
  const catchUp = (): void => {
    for (const line of reader.read()) judge.take(line);
  };
  const untilBusy = (workers: readonly Worker[]): Promise<unknown> => {
    catchUp();
    const isBusy = judge.watchRecovery(workers.map(({ name }) => name));
    return waitFor(() => {
      catchUp();
      return isBusy();
    });
  };
  try {
    fleet.start('producer', 0);
    fleet.start('consumer', 0);
    for (let round = 1; round <= ROUNDS; round++) {
      fleet.start('consumer', round);
      await untilBusy(fleet.workers('consumer'));
      await end(fleet, fleet.workers('consumer')[round % 2]);
    }
    await fleet.stop(fleet.workers('producer')[0]);
    await untilBusy([]);
    await fleet.stop(fleet.workers('consumer')[0]);
    catchUp();
    const { report, problems } = judge.verdict();
    await rm(directory, { recursive: true });
    const { handled, lost, outOfOrder, repeats, needlessRepeats } = report;
    return {
      report,
      isSound: problems.length + fleet.problems.length === 0,
      measured: `${whole(handled)} records: ${lost} lost, ${outOfOrder} out of order, ${whole(repeats)} repeated, ${needlessRepeats} of them after a commit`,
    };
  } catch (cause) {
    throw new Error(`The run did not end. Its logs are in ${directory}.`, { cause });
  } finally {
    await fleet.close();
    reader.close();
    await cluster.deleteTopic(TOPIC);
    await cluster.deleteGroup(GROUP).catch(() => {});
    await cluster.close();
  }
}

export async function run(): Promise<Row[]> {
  const clean = await churn((fleet, member) => fleet.stop(member));
  const killed = await churn((fleet, member) => fleet.kill(member));
  return [
    {
      work: `Members join and leave cleanly ${ROUNDS} times`,
      measured: clean.measured,
      target: 'none lost, reordered or repeated',
      met: clean.isSound && clean.report.repeats === 0,
    },
    {
      work: `\`kill -9\` ${ROUNDS} times`,
      measured: killed.measured,
      target: 'repeats only since the last commit',
      met: killed.isSound,
    },
  ];
}
