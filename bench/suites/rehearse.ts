import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Rehearsal } from '../../src/rehearsal/types.js';
import { percent, perSecond, type Row } from '../row.js';

const FLIGHTS = ['examples/data/flights.csv.gz', '--partitions', '12'];
const TOLERANCE = 0.1;

const WORK: Record<string, string> = {
  'by tailnum, 64 slots, 10 ms': '--key tailnum --limit 12000',
  'by tailnum, 3 consumers of 8 slots, 5 ms':
    '--key tailnum --limit 10000 --consumers 3 --concurrency 8 --handler-ms 5',
  'by carrier, where one key sets the pace': '--key carrier --limit 2500',
};

async function rehearse(flags: string): Promise<Rehearsal> {
  const args = ['dist/cli/main.js', 'rehearse', ...FLIGHTS, ...flags.split(' '), '--json'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: new URL('../..', import.meta.url) });
  return JSON.parse(stdout);
}

/** The same command on virtual time and on the broker. A row shows keylane's run, and is judged by the worst of the three. */
export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [work, flags] of Object.entries(WORK)) {
    const simulated = (await rehearse(`${flags} --in-memory`)).runs;
    const real = (await rehearse(flags)).runs.filter((each) => !each.simulated);
    const gaps = real.map(({ recordsPerSecond }, index) => simulated[index].recordsPerSecond / recordsPerSecond - 1);
    const worst = Math.max(...gaps.map(Math.abs));
    rows.push({
      work: `\`rehearse\` on virtual time: flights ${work}`,
      measured: perSecond(simulated[0].recordsPerSecond),
      against: `${perSecond(real[0].recordsPerSecond)} on real Kafka; the three ways differ by ${percent(worst)} at most`,
      target: 'within 10%',
      met: worst <= TOLERANCE,
    });
  }
  return rows;
}
