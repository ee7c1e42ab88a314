import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { barChart } from './chart.js';
import type { Row } from './row.js';

export const RESULTS = new URL('../.cache/bench/', import.meta.url);
const PAGE = new URL('../docs/performance.md', import.meta.url);
const CHART = new URL('../docs/images/peers.svg', import.meta.url);

export function table(rows: readonly Row[]): string {
  const lines = rows.map(({ work, measured, against = '', target = '', met }) => {
    const verdict = met === undefined ? target : `${target}: ${met ? 'met' : '**missed**'}`;
    return `| ${work} | ${measured} | ${against} | ${verdict} |`;
  });
  return ['| Work | keylane | Against | Target |', '| --- | --- | --- | --- |', ...lines].join('\n');
}

/** The page marks the place of each suite's table with `<!-- name -->`. */
export function publish(): void {
  const everyRow: Row[] = [];
  const page = readFileSync(PAGE, 'utf8').replace(/^<!-- ([\w-]+) -->\n(\|.*\n)*/gm, (_old, name) => {
    const file = new URL(`${name}.json`, RESULTS);
    if (!existsSync(file)) throw new Error(`The page shows the suite ${name}, which has not been run here.`);
    const rows: Row[] = JSON.parse(readFileSync(file, 'utf8'));
    everyRow.push(...rows);
    return `<!-- ${name} -->\n${table(rows)}\n`;
  });
  writeFileSync(PAGE, page);
  writeFileSync(CHART, barChart(everyRow.flatMap(({ bar }) => bar ?? [])));
}
