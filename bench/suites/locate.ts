import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { partitionFor } from '../../src/partitioning/index.js';
import { perSecond, type Row, whole } from '../row.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const RUNS = 15;
const TARGET_MS = 150;

function medianMs(work: () => unknown): number {
  const runs = Array.from({ length: RUNS }, () => {
    const startMs = performance.now();
    work();
    return performance.now() - startMs;
  });
  return runs.sort((a, b) => a - b)[RUNS >> 1];
}

export async function run(): Promise<Row[]> {
  const locateMs = medianMs(() => execFileSync(process.execPath, [CLI, 'locate', 'cus-1', '--partitions', '12']));
  const nodeMs = medianMs(() => execFileSync(process.execPath, ['-e', '']));
  const keys = Array.from({ length: 200_000 }, (_, id) => `customer-${id}`);
  const placeMs = medianMs(() => keys.map((key) => partitionFor(key, 12)));
  return [
    {
      work: '`keylane locate`, start to exit',
      measured: `${whole(locateMs)} ms`,
      against: `Node alone ${whole(nodeMs)} ms`,
      target: `< ${TARGET_MS} ms`,
      met: locateMs < TARGET_MS,
    },
    { work: '`partitionFor`, string keys', measured: perSecond((keys.length / placeMs) * 1000) },
  ];
}
