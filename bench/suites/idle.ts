import { setTimeout as sleep } from 'node:timers/promises';
import { createConsumer } from 'keylane';
import { silentLogger } from '../../src/logger.js';
import { withTopic } from '../consumers/traffic.js';
import { type Row, whole } from '../row.js';

/** Node collects the garbage of its start within about half a minute. */
const SETTLE_MS = 40_000;
const IDLE_MS = 60_000;

function idleRow(partitions: number): Promise<Row> {
  return withTopic(partitions, [], async ({ cluster, topic }) => {
    const consumer = createConsumer(cluster, { topic, group: topic, logger: silentLogger, eachRecord() {} });
    await consumer.start();
    await sleep(SETTLE_MS);
    const before = process.cpuUsage();
    await sleep(IDLE_MS);
    const { user, system } = process.cpuUsage(before);
    await consumer.stop();
    const share = (user + system) / 1000 / IDLE_MS;
    const measured = `${(share * 100).toFixed(2)}% of a core`;
    return { work: `Idle on ${whole(partitions)} partitions`, measured, target: '< 1%', met: share < 0.01 };
  });
}

export async function run(): Promise<Row[]> {
  return [await idleRow(12), await idleRow(1000)];
}
