import { describe, expect, it } from 'vitest';
import { runCli, runCliJson } from '../support/cli.js';

describe('keylane locate', { timeout: 60_000 }, () => {
  it('says where keys land, which move, and who disagrees', async () => {
    const { keys } = await runCliJson(['locate', 'order-1', 'order-2', '--partitions', '6', '--resize-to', '12']);
    expect(keys).toMatchObject([
      { key: 'order-1', partition: 4, resized: { partition: 10, moves: true }, byPartitioner: { librdkafka: 1 } },
      { key: 'order-2', partition: 3, resized: { partition: 3, moves: false } },
    ]);
  });

  it.each([
    ['utf8', '42', 4],
    ['int32', '42', 0],
    ['INT64', '42', 4],
    ['hex', '000000000154', 6],
  ])('encodes keys as %s', async (encoding, key, partition) => {
    const { keys } = await runCliJson(['locate', key, '--partitions', '12', '--key-encoding', encoding]);
    expect(keys[0].partition).toBe(partition);
  });

  it('prints plain text, with the chosen partitioner', async () => {
    const { stdout } = await runCli(['locate', 'order-1', 'a\x1b[2J', '--partitions=12', '--partitioner=librdkafka']);
    expect(stdout).toMatch(/order-1 +7\n/);
    expect(stdout).toMatch(/java +10, /);
    expect(stdout).not.toContain('\x1b');
  });

  it.each([
    [['a', '--partitions', '0'], /whole number from 1/],
    [['a'], /--partitions/],
    [['a', '--partitions', '3', '--partitioner', 'murmur'], /Choose one of: java/],
    [['x', '--partitions', '3', '--key-encoding', 'int32'], /Cannot encode x as int32/],
    [['', '--partitions', '3', '--partitioner', 'librdkafka'], /no fixed partition/],
    [['polygenelubricants', '--partitions', '12', '--partitioner', 'java-hashcode'], /gave -8/],
  ])('refuses %j in one message', async (args, message) => {
    const { exitCode, stdout, stderr } = await runCli(['locate', ...args, '--json']);
    expect(exitCode).toBeGreaterThan(0);
    expect(stdout).toBe('');
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});
