import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { analyze } from '../../src/analysis/analyze.js';
import type { AnalyzeOptions } from '../../src/analysis/options.js';
import type { CandidateReport } from '../../src/analysis/types.js';
import { partitionFor } from '../../src/partitioning/index.js';
import { openTraffic } from '../../src/traffic/index.js';

export const START_MS = Date.UTC(2024, 0, 1);

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export const jsonLines = (rows: readonly object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** A directory that is removed after the test file. */
export function scratch() {
  const directory = mkdtempSync(join(tmpdir(), 'keylane-analyze-'));
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  const path = (name: string) => join(directory, name);
  const save = (name: string, content: string | readonly object[]) => {
    writeFileSync(path(name), typeof content === 'string' ? content : jsonLines(content));
    return path(name);
  };
  const analyzeRows = async (rows: readonly object[], options: AnalyzeOptions = {}) =>
    analyze(await openTraffic({ files: [save('rows.jsonl', rows)] }), options);
  const reportOn = async (rows: readonly object[], options?: AnalyzeOptions) =>
    (await analyzeRows(rows, options)).report;
  return { path, save, analyzeRows, reportOn };
}

/** A line of `kcat -J`. */
export function dumped(
  key: string | null,
  offset: number,
  partition = partitionFor(key ?? '', 12),
  value: object = {},
) {
  const ts = START_MS + offset;
  return { topic: 'payments', partition, offset, tstype: 'create', ts, broker: 1, key, payload: JSON.stringify(value) };
}

/** One customer has 40% of the orders, and an item belongs to many. */
export const ORDERS = times(12_000, (i) => {
  const order = i % 3000;
  return { customer: order % 5 < 2 ? 'acme' : `cus-${order % 599}`, order: `ord-${order}`, item: `item-${i % 1999}` };
});

export const kindsOf = ({ findings }: CandidateReport) => findings.map(({ kind }) => kind);
