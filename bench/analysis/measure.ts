import { execFile } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { type Events, eventsFile, KEYS } from './events.js';

export const PARTITIONS = 12;
const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const PRINT_PEAK = `data:text/javascript,process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))`;

export interface Candidate {
  readonly key: string;
  readonly distinct: number;
  readonly missing: number;
  readonly top: readonly { readonly key: string; readonly records: number }[];
  readonly partitions: { readonly count: number; readonly records: readonly number[] };
  readonly resize?: { readonly to: number; readonly keysMoved: number; readonly recordsMoved: number };
}

export interface Measured {
  readonly seconds: number;
  readonly megabytes: number;
  readonly report: { readonly records: number; readonly candidates: readonly Candidate[] };
}

/** Times a whole process that prints a report, from its start to its exit. */
export async function measure(script: string, args: readonly string[]): Promise<Measured> {
  const startedMs = performance.now();
  const command = ['--import', PRINT_PEAK, script, ...args];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, { maxBuffer: 2 ** 28 });
  const seconds = (performance.now() - startedMs) / 1000;
  const peakKibibytes = Math.max(...[...stderr.matchAll(/peak (\d+)/g)].map((found) => Number(found[1])));
  return { seconds, megabytes: (1024 * peakKibibytes) / 1e6, report: JSON.parse(stdout) };
}

export function analyze(file: string, keys: readonly string[], ...flags: string[]): Promise<Measured> {
  return measure(CLI, ['analyze', file, ...keys.flatMap((key) => ['--key', key]), '--json', ...flags]);
}

/** Makes the file, and gives the run to time. */
export async function analysisOf(spec: Events): Promise<() => Promise<Measured>> {
  const file = await eventsFile(spec);
  // Into the page cache, so that no contender pays for the disk.
  await finished(createReadStream(file, { highWaterMark: 2 ** 22 }).resume());
  return async () => {
    const measured = await analyze(file, KEYS, '--partitions', String(PARTITIONS));
    if (measured.report.records !== spec.records)
      throw new Error(`${file}: ${measured.report.records} records were counted.`);
    return measured;
  };
}

export const bySeconds = ({ seconds }: Measured): number => seconds;
export const figures = ({ seconds, megabytes }: Measured): string =>
  `${seconds.toFixed(2)} s, ${Math.round(megabytes)} MB`;
