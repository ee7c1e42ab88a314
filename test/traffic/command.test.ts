import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { runCli, runCliJson } from '../support/cli.js';
import { testDocExamples } from '../support/doc-examples.js';
import { scratchFiles } from './support.js';

const save = scratchFiles();

testDocExamples('docs/inputs.md');

/** Large enough to be parsed on threads, which only the built command can start. */
describe('a large input', () => {
  const RECORDS = 400_000;
  const lines = (line: (key: string, n: number) => string) =>
    Array.from({ length: RECORDS }, (_, n) => line(`k${n % 1000}`, n)).join('');
  const padding = 'x'.repeat(150);
  async function expectEvenCounts(file: string, stdin?: Buffer) {
    const { records, candidates } = await runCliJson(['analyze', file, '--key', 'id', '--partitions', '1'], { stdin });
    expect([records, candidates[0].distinct, candidates[0].top[0].records]).toEqual([RECORDS, 1000, RECORDS / 1000]);
  }

  it('is counted exactly although some blocks are cut within a cell', async () => {
    const note = (n: number) => (n % 30_000 === 29_999 ? `"${'not,a record\n'.repeat(50_000)}"` : padding);
    const csv = `id,note\n${lines((key, n) => `${key},${note(n)}\n`)}`;
    await expectEvenCounts(save(csv));
    await expectEvenCounts('-', gzipSync(csv, { level: 1 }));
  });

  it('names the line of a fault near its end', async () => {
    const text = lines((key, n) => `{"id":"${key}","note":"${padding}${n === 390_000 ? '' : '"}'}\n`);
    const { exitCode, stderr } = await runCli(['analyze', save(text), '--key', 'id']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('line 390001: the JSON record is cut short')]);
  });
});

it.each([
  [[], 'Name a file to read'],
  [['a.csv', '--topic', 't'], 'Give files or --topic, not both'],
  [['a.csv', '--since', '2h'], 'need --topic'],
  [['--topic', 't', '--since', '01/02/2024'], '--since must be a time such as'],
])('refuses the input flags %j', async (args, message) => {
  expect(await runCli(['analyze', ...args])).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});
