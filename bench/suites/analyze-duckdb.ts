import { deepStrictEqual } from 'node:assert';
import { fileURLToPath } from 'node:url';
import { columnsOf, type Events, eventsFile, KEYS, LONGEST_KEY } from '../analysis/events.js';
import { analysisOf, bySeconds, figures, type Measured, measure, PARTITIONS } from '../analysis/measure.js';
import { installPeers, peerDirectory } from '../peers/install.js';
import { type Row, times } from '../row.js';
import { inTurns } from '../turns.js';

const SCRIPT = fileURLToPath(new URL('../peers/duckdb/count.mjs', import.meta.url));
/** Ways to put the question to DuckDB. The fastest counts. */
const METHODS = {
  'grouping sets, hashed in SQL': { grouping: 'sets', hashing: 'sql' },
  'grouping sets, hashed in JavaScript': { grouping: 'sets', hashing: 'javascript' },
  'a group by each, hashed in JavaScript': { grouping: 'each', hashing: 'javascript' },
};

/** Keys that tie for the top may come in either order, so only its count is compared. */
const answerOf = ({ report }: Measured) => [
  report.records,
  report.candidates.map(({ key, distinct, missing, top, partitions }) => [
    key,
    distinct,
    missing,
    top[0].records,
    partitions.records,
  ]),
];

async function race(name: string, spec: Events, target: number): Promise<Row> {
  const question = {
    ...{ directory: peerDirectory('duckdb'), file: await eventsFile(spec), columns: columnsOf(spec) },
    ...{ keys: KEYS, partitions: PARTITIONS, longestKey: LONGEST_KEY },
  };
  const peers = Object.entries(METHODS).map(([method, settings]) => [
    method,
    () => measure(SCRIPT, [JSON.stringify({ ...question, ...settings })]),
  ]);
  const contenders: Record<string, () => Promise<Measured>> = {
    keylane: await analysisOf(spec),
    ...Object.fromEntries(peers),
  };
  const { keylane, ...duckdb } = await inTurns(contenders, bySeconds);
  for (const result of Object.values(duckdb)) deepStrictEqual(answerOf(result), answerOf(keylane));
  const [[method, best]] = Object.entries(duckdb).sort(([, a], [, b]) => a.seconds - b.seconds);
  const ratio = best.seconds / keylane.seconds;
  return {
    work: `analyze, 3 million ${name} records, four keys`,
    measured: `${figures(keylane)}; ${times(ratio)}`,
    against: `DuckDB (${method}): ${figures(best)}`,
    target: target === 1 ? 'ahead' : `≥ ${target}×`,
    met: ratio >= target,
    bar: { label: `analyze ${name}, against DuckDB`, times: ratio },
  };
}

export async function run(): Promise<Row[]> {
  const isInstalled = await installPeers('duckdb', `Installing DuckDB into ${peerDirectory('duckdb')}, once.`);
  if (!isInstalled) return [{ work: 'analyze against DuckDB', measured: 'skipped: DuckDB could not be installed' }];
  const events = { records: 3e6, orders: 1e6 };
  return [
    await race('JSON Lines', { ...events, format: 'jsonl' }, 2),
    await race('CSV', { ...events, format: 'csv' }, 1),
  ];
}
