import { limitRow, peerRow } from '../consumers/rows.js';
import { HOT_KEY, type Keys, keysWithHotOne, zipfKeys } from '../consumers/traffic.js';
import { type Contender, race } from '../consumers/trial.js';
import type { Row } from '../row.js';

const SLOTS = 24;
const keylane = (settings = {}): Contender => ({ client: 'keylane', settings: { concurrency: SLOTS, ...settings } });
const peer = (settings = {}): Contender => ({
  client: 'parallel-consumer',
  settings: { maxConcurrency: SLOTS, ...settings },
});
/** With the whole backlog in its buffer, Parallel Consumer never pauses. */
const WHOLE_BACKLOG = { messageBufferSize: 50_000, 'max.poll.records': 50_000 };

async function zipfRows(): Promise<Row[]> {
  const backlog = { partitions: 24, keys: zipfKeys(12_000, 200) };
  const single = await race(backlog, { callMs: 10 }, { ours: keylane(), usual: peer(), best: peer(WHOLE_BACKLOG) });
  const batched = await race(
    backlog,
    { callMs: 10, recordMs: 0.1 },
    { ours: keylane({ maxBatch: 50 }), best: peer({ ...WHOLE_BACKLOG, batchSize: 50 }) },
  );
  // A batch of Parallel Consumer holds one record per key, so it may do better without batches.
  const bestOfPeer = batched.best.perSecond > single.best.perSecond ? batched.best : single.best;
  const work = 'Zipf backlog';
  const inBatches = `${work}, batches allowed`;
  return [
    limitRow(work, single.ours, SLOTS, 0.95),
    peerRow(work, single.ours, 'Parallel Consumer, defaults', single.usual, 2),
    peerRow(work, single.ours, 'Parallel Consumer, best', single.best, 1),
    { ...peerRow(inBatches, batched.ours, 'keylane without batches', single.ours, 10), bar: undefined },
    peerRow(inBatches, batched.ours, 'Parallel Consumer, best', bestOfPeer, 5),
  ];
}

async function warmKeyRow(work: string, keys: Keys, target: number): Promise<Row> {
  const { ours } = await race({ partitions: 24, keys }, { callMs: 10 }, { ours: keylane() });
  return limitRow(work, ours, SLOTS, target);
}

export async function run(): Promise<Row[]> {
  const keys = keysWithHotOne(24_000, 0.04, 20_000);
  const hotLast = keys.toSorted((a, b) => Number(a === HOT_KEY) - Number(b === HOT_KEY));
  return [
    ...(await zipfRows()),
    await warmKeyRow('Top key 4% among 20,000', keys, 0.9),
    await warmKeyRow('Top key 4%, its records last', hotLast, 0.85),
  ];
}
