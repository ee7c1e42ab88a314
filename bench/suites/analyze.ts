import { deepStrictEqual } from 'node:assert';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { analysisOf, analyze, bySeconds, type Candidate, figures } from '../analysis/measure.js';
import { type Row, times, whole } from '../row.js';
import { inTurns } from '../turns.js';

const DATA = fileURLToPath(new URL('../../../shared/data/', import.meta.url));

const comparable = ({ key, distinct, missing, top: [top], partitions, resize }: Candidate) => ({
  ...{ key, distinct, missing, top: [top.key, top.records], loads: partitions.records },
  resize: [resize?.to, resize?.keysMoved, resize?.recordsMoved],
});

async function realDataRows(): Promise<Row[]> {
  if (!existsSync(DATA)) return [{ work: 'analyze, the flights and retail data', measured: 'skipped: no test data' }];
  const rows: Row[] = [];
  for (const line of readFileSync(`${DATA}expected.jsonl`, 'utf8').trim().split('\n')) {
    const { file, records, candidates }: { file: string; records: number; candidates: Candidate[] } = JSON.parse(line);
    const [{ partitions, resize }] = candidates;
    const flags = ['--partitions', String(partitions.count), '--resize-to', String(resize?.to)];
    const { keylane } = await inTurns(
      {
        keylane: () =>
          analyze(
            DATA + file,
            candidates.map(({ key }) => key),
            ...flags,
          ),
      },
      bySeconds,
    );
    deepStrictEqual(
      [keylane.report.records, keylane.report.candidates.map(comparable)],
      [records, candidates.map(comparable)],
    );
    rows.push({
      work: `analyze ${file}, ${whole(records)} records, ${candidates.length} keys`,
      measured: figures(keylane),
      target: 'exact, under 2 s and 300 MB',
      met: keylane.seconds < 2 && keylane.megabytes < 300,
    });
  }
  return rows;
}

async function scalingRow(): Promise<Row> {
  const events = { orders: 1e6, format: 'jsonl' } as const;
  const runs = {
    small: await analysisOf({ ...events, records: 1e6 }),
    large: await analysisOf({ ...events, records: 1e7 }),
  };
  const { small, large } = await inTurns(runs, bySeconds);
  const ratio = large.seconds / small.seconds;
  return {
    work: 'analyze, 10 million JSON Lines records, four keys, a million distinct',
    measured: `${figures(large)}; ${times(ratio)} the time`,
    against: `a million records: ${figures(small)}`,
    target: 'under 600 MB, at most 11× the time',
    met: large.megabytes < 600 && ratio <= 11,
  };
}

export async function run(): Promise<Row[]> {
  return [...(await realDataRows()), await scalingRow()];
}
