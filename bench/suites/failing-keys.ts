import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { type Consumer, createConsumer, PermanentError } from 'keylane';
import { silentLogger } from '../../src/logger.js';
import { waitFor } from '../../test/support/helpers.js';
import { HOT_KEY, keysWithHotOne, withBacklog } from '../consumers/traffic.js';
import { mebibytes, type Row, whole } from '../row.js';

const BUFFER_BYTES = 8 * 2 ** 20;
const SAMPLE_EVERY = 250_000;

setFlagsFromString('--expose-gc');
const collectGarbage: () => void = runInNewContext('gc');

function liveBytes(): number {
  // Buffers are freed in the background, and the second collection waits for that.
  collectGarbage();
  collectGarbage();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

function stuckKeyRow(): Promise<Row> {
  const keys = keysWithHotOne(2_230_000, 0.1, 100_000);
  const stuck = keys.filter((key) => key === HOT_KEY).length;
  return withBacklog({ partitions: 1, keys }, async ({ cluster, topic }) => {
    const baseline = liveBytes();
    const samples: number[] = [];
    let finished = 0;
    let repeated = 0;
    const start = async (eachRecord: (isStuckKey: boolean) => void): Promise<Consumer> => {
      const consumer = createConsumer(cluster, {
        topic,
        group: topic,
        maxBufferedBytes: BUFFER_BYTES,
        logger: silentLogger,
        eachRecord: ({ key }) => eachRecord(String(key) === HOT_KEY),
      });
      await consumer.start();
      return consumer;
    };
    const first = await start((isStuckKey) => {
      if (isStuckKey) throw new PermanentError('stuck');
      if (++finished % SAMPLE_EVERY === 0) samples.push(liveBytes() - baseline);
    });
    await waitFor(() => finished === keys.length - stuck, 300_000);
    await first.stop();
    const second = await start((isStuckKey) => {
      if (!isStuckKey) repeated++;
    });
    await waitFor(() => second.stats().handled - repeated === stuck, 300_000);
    await second.stop();
    const [early, late] = [samples.slice(0, 4), samples.slice(4)].map((half) => Math.max(...half));
    return {
      work: `One key stuck while ${whole(finished)} later records finish, then a restart`,
      measured: `${mebibytes(early)} in the first half, ${mebibytes(late)} in the second; ${whole(repeated)} repeated`,
      against: `buffer ${mebibytes(BUFFER_BYTES)}`,
      target: 'flat, none repeated',
      met: repeated === 0 && late <= early + BUFFER_BYTES,
    };
  });
}

function outageRow(): Promise<Row> {
  const keys = Array.from({ length: 200_000 }, (_, index) => `key-${index % 100_000}`);
  return withBacklog({ partitions: 12, keys }, async ({ cluster, topic }) => {
    const nextIds = new Map<string, number>();
    let isDown = true;
    let outOfOrder = 0;
    const consumer = createConsumer(cluster, {
      topic,
      group: topic,
      deadLetter: { topic: `${topic}-dead`, afterAttempts: 3 },
      logger: silentLogger,
      async eachRecord({ key, value }) {
        await sleep(10);
        if (isDown) throw new Error('down');
        const id = (value as Buffer).readUInt32BE(0);
        if (id !== (nextIds.get(String(key)) ?? id % 100_000)) outOfOrder++;
        nextIds.set(String(key), id + 100_000);
      },
    });
    await consumer.start();
    await sleep(60_000);
    isDown = false;
    const recoveredAtMs = performance.now();
    await waitFor(() => consumer.stats().running === consumer.stats().concurrency);
    const rampMs = performance.now() - recoveredAtMs;
    while (nextIds.size < 100_000) await sleep(100);
    await consumer.stop();
    await cluster.deleteTopic(`${topic}-dead`);
    const { failed, deadLettered } = consumer.stats();
    return {
      work: 'A minute of total failure over 100,000 keys',
      measured: `${whole(failed)} calls, ${deadLettered} dead letters; all slots busy after ${whole(rampMs)} ms, ${outOfOrder} out of order`,
      target: '< 2,000 calls, none dead, ≤ 15 s',
      met: failed < 2000 && deadLettered === 0 && rampMs <= 15_000 && outOfOrder === 0,
    };
  });
}

export async function run(): Promise<Row[]> {
  return [await stuckKeyRow(), await outageRow()];
}
