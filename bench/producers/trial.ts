import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Cluster } from '../../src/cluster/port.js';
import { readRanges } from '../../src/cluster/read-ranges.js';
import { connect, partitionFor } from '../../src/index.js';
import { guaranteeChecker } from '../../src/testing/index.js';
import { type Contender, type Job, keyOf, type Load, warmUpRecords } from './job.js';

export interface Outcome {
  readonly perSecond: number;
  /** Why the run does not count as ordered and complete. */
  readonly fault?: string;
}

const CHILD = fileURLToPath(new URL('child.ts', import.meta.url));

const logEnds = (cluster: Cluster, topic: string, partitions: number) =>
  cluster.listOffsets(
    Array.from({ length: partitions }, (_, partition) => ({ topic, partition })),
    'latest',
  );

/** Reads the run's records back from the log. */
async function findFault(cluster: Cluster, job: Job, starts: readonly number[]): Promise<string | undefined> {
  const { topic, partitions } = job;
  const checker = guaranteeChecker({ placement: (key) => partitionFor(key, partitions) });
  const sent = job.records + warmUpRecords(job);
  for (let id = 0; id < sent; id++) checker.sent(keyOf(id));
  const ends = await logEnds(cluster, topic, partitions);
  const ranges = ends.map(({ partition, offset }) => ({ topic, partition, from: starts[partition], to: offset }));
  for await (const { partition, records } of readRanges(cluster, ranges)) {
    for (const { value, offset } of records)
      checker.confirmed(value?.readUInt32BE() ?? -1, { topic, partition, offset });
  }
  const { confirmed, outOfSendOrder, misplaced } = checker.report();
  if (confirmed !== sent) return `${confirmed} of ${sent} records in the log`;
  return outOfSendOrder + misplaced > 0 ? `${outOfSendOrder} out of order, ${misplaced} misplaced` : undefined;
}

/** Gives `work` a way to run contenders under one load, on a topic that they share. */
export async function withTopic<T>(
  partitions: number,
  work: (trial: (load: Omit<Load, 'partitions'>, contender: Contender) => Promise<Outcome>) => Promise<T>,
): Promise<T> {
  const brokers = (process.env.KAFKA_BROKERS ?? '').split(',');
  const cluster = await connect({ brokers });
  const topic = `bench-produce-${randomUUID()}`;
  await cluster.createTopic(topic, { partitions, config: { 'max.message.bytes': `${16 * 2 ** 20}` } });
  try {
    return await work(async (load, contender) => {
      const job = { ...load, ...contender, partitions, brokers, topic };
      const starts = (await logEnds(cluster, topic, partitions)).map(({ offset }) => offset);
      try {
        const run = await promisify(execFile)(process.execPath, ['--import', 'tsx', CHILD, JSON.stringify(job)], {
          timeout: 90_000,
        });
        const fault = await findFault(cluster, job, starts);
        if (fault && contender.client === 'keylane') throw new Error(`keylane broke its guarantees: ${fault}`);
        return { perSecond: Number(run.stdout), fault };
      } catch (error) {
        if (contender.client === 'keylane') throw error;
        return {
          perSecond: 0,
          fault: /\w*Error.*/.exec((error as { stderr?: string }).stderr ?? '')?.[0] ?? 'it did not finish',
        };
      }
    });
  } finally {
    await cluster.deleteTopic(topic);
    await cluster.close();
  }
}
