import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { confirm } from '../../src/cli/confirm.js';
import { reportFailure } from '../../src/cli/failure.js';
import { durationMs, positiveNumber, wholeNumber } from '../../src/cli/flags.js';
import { runCli, startCli } from '../support/cli.js';

describe('the command', { timeout: 60_000 }, () => {
  it('prints its version and help', async () => {
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
    expect(await runCli(['--version'])).toEqual({ exitCode: 0, stdout: `${version}\n`, stderr: '' });
    expect(await runCli(['--help'])).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('locate') });
  });

  it('suggests the nearest command', async () => {
    expect(await runCli(['locat'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('mean locate') });
  });

  it('does not echo control characters from a bad flag', async () => {
    const { stderr } = await runCli(['locate', 'a', '--partitions', '\x1b[2J']);
    expect(stderr).toContain('\\u{1b}[2J');
  });

  it('does not echo the value of a misspelt flag, which may be a password', async () => {
    const { stderr } = await runCli(['status', 'orders', "--sasl-pasword=it's\nhidden"]);
    expect(stderr).toContain("unknown option '--sasl-pasword'");
    expect(stderr).not.toContain('hidden');
  });

  it("refuses an empty connection flag rather than use the environment's cluster", async () => {
    const run = await runCli(['status', 'orders', '--brokers', ''], { env: { KAFKA_BROKERS: '127.0.0.1:1' } });
    expect(run).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('It is empty') });
  });

  it('ends quietly when the reader leaves', async () => {
    const keys = Array.from({ length: 3000 }, (_, i) => `k${i}`);
    const { child, finished } = startCli(['locate', ...keys, '--partitions', '3', '--json']);
    child.stdout.once('data', () => child.stdout.destroy());
    expect(await finished).toMatchObject({ exitCode: 0, stderr: '' });
  });
});

describe('failures and consent', () => {
  afterEach(() => vi.restoreAllMocks());

  it('explains a file error and a bug without a stack trace', () => {
    const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    expect(reportFailure(Object.assign(new Error(), { code: 'ENOENT', path: 'a.csv' }))).toBe(1);
    expect(reportFailure(new TypeError('x is undefined'))).toBe(1);
    expect(write.mock.calls.flat()).toEqual([
      'keylane: Cannot use a.csv: there is no such file or directory.\n',
      expect.stringMatching(/^keylane: Unexpected error: x is undefined\nRun again[^\n]*\n$/),
    ]);
  });

  it('goes ahead only with --yes, and never in a dry run', async () => {
    vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    expect(await confirm('Go?', { yes: true })).toBe(true);
    expect(await confirm('Go?', { yes: true, dryRun: true })).toBe(false);
    await expect(confirm('Go?', {})).rejects.toThrow(/Add --yes/);
  });
});

describe('flag parsers', () => {
  it('read numbers as people type them', () => {
    expect(['12', '1_000', '1e3', '1.1k', '2M'].map(wholeNumber(1))).toEqual([12, 1000, 1000, 1100, 2e6]);
    expect(['500ms', '1.5s', '2H'].map(durationMs)).toEqual([500, 1500, 7.2e6]);
  });

  it.each(['', '0', '-1', '12abc', '0x10', '1,500', 'Infinity', '1e999'])('refuse "%s"', (text) => {
    expect(() => wholeNumber(1)(text)).toThrow();
    expect(() => positiveNumber(text)).toThrow();
  });
});
