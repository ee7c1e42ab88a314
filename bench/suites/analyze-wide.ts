import { statSync } from 'node:fs';
import { type Events, eventsFile } from '../analysis/events.js';
import { analysisOf, bySeconds, figures } from '../analysis/measure.js';
import { perSecond, type Row, whole } from '../row.js';
import { inTurns } from '../turns.js';

const CASES: Readonly<Record<string, Events>> = {
  '1,000 records': { records: 1000, orders: 100, format: 'jsonl' },
  'a million records, 10 distinct orders': { records: 1e6, orders: 10, format: 'csv' },
  '10 million distinct orders, sketched': { records: 1e7, orders: 1e7, format: 'csv' },
  'a million gzipped JSON Lines records': { records: 1e6, orders: 1e6, format: 'jsonl', gzip: true },
  'JSON Lines of 500 fields': { records: 20_000, orders: 10_000, format: 'jsonl', extraFields: 490 },
  'CSV of 500 columns': { records: 50_000, orders: 10_000, format: 'csv', extraFields: 490 },
};

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, spec] of Object.entries(CASES)) {
    const { keylane } = await inTurns({ keylane: await analysisOf(spec) }, bySeconds);
    const megabytes = statSync(await eventsFile(spec)).size / 1e6;
    rows.push({
      work: `analyze, ${name} (${megabytes < 1 ? megabytes.toFixed(1) : whole(megabytes)} MB)`,
      measured: `${figures(keylane)}; ${perSecond(spec.records / keylane.seconds)}`,
    });
  }
  return rows;
}
