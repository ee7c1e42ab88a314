import { describe, expect, it } from 'vitest';
import { keyed, produce } from '../consumer/support.js';
import { runCli, startCli } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { cliOn, named, squeezed, useGroups } from './support.js';

describeOnKafka('the operating commands', (context) => {
  const startGroup = useGroups(context);
  const keylane = cliOn(context);

  async function withFailingRecord(options = {}) {
    const topic = await context.topic();
    await produce(context.cluster, topic, [{ key: 'b\x1b[2J', value: 'bad' }, ...keyed(100, 10)]);
    const member = await startGroup({ topic, bad: ['bad'], ...options });
    await waitFor(() => member.handled.length === 100);
    return { topic, member, group: member.group };
  }

  it('names a failing record, and skips it with the command that lag prints', async () => {
    const { topic, member, group } = await withFailingRecord();
    const { stdout } = await keylane('lag', '--group', group, '--sample', '300ms');
    expect(squeezed(stdout)).toContain(`${topic}[0] offset 0 (key 0x621b5b324a,`);
    expect(squeezed(stdout)).toContain('1 record to do. The offset gap, which other tools call lag, is 101.');
    const words = /keylane (skip .*)/.exec(stdout)[1].split(' ');
    const [unasked, dry] = await Promise.all([keylane(...words), keylane(...words, '--dry-run', '--json')]);
    expect(unasked).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('never handle'),
      stderr: expect.stringContaining('--yes'),
    });
    expect(JSON.parse(dry.stdout)).toMatchObject({ lever: 'skip', applied: false });
    expect(member.consumer.stats().skipped).toBe(0);
    expect(await keylane(...words, '--yes')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('Skipped.'),
    });
    await member.commits(101);
  });

  it('dead-letters a record and sends it back', async () => {
    const dead = context.name('dead');
    const { topic, member, group } = await withFailingRecord({ deadLetter: { topic: dead } });
    expect(await keylane('dead-letter', `${topic}[0] offset 0`, '--group', group, '-y')).toMatchObject({ exitCode: 0 });
    member.bad.clear();
    const { stdout } = await keylane('redrive', dead, '--group', group, '-y');
    expect(squeezed(stdout)).toMatch(/card declined.*after the later records of its key.*Sent back/);
    await waitFor(() => member.handled.includes('bad'));
  });

  it('resets a group, accepts a loss, and watches it', async () => {
    const [topic, group] = [await context.topic(), context.name()];
    await produce(context.cluster, topic, named('a0', 'a1', 'a2'));
    const { stdout } = await keylane('reset', '--group', group, '--topic', topic, '--to', '2h', '-y');
    expect(stdout).toContain('3 records will lie ahead');
    await context.cluster.deleteRecords([{ topic, partition: 0, offset: 2 }]);
    const watch = startCli([
      'lag',
      '--group',
      group,
      '--watch',
      '--json',
      '--sample',
      '100ms',
      '--brokers',
      context.brokers[0],
    ]);
    try {
      const lags = () =>
        watch.output.stdout
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line).lag);
      await waitFor(() => lags().includes(3));
      expect((await keylane('accept-loss', '--group', group, '-y')).stdout).toContain('offsets 0-1 (2) are gone');
      await waitFor(() => lags().includes(1));
    } finally {
      watch.child.kill();
    }
  });
});

describe('bad arguments', () => {
  it.each([
    [['skip', 'orders:3'], 'TOPIC:PARTITION:OFFSET'],
    [['accept-loss', 'orders:3:41'], 'TOPIC:PARTITION,'],
    [['reset', '--to', '2020-01-04 03:00'], '2020-01-04T03:00Z'],
    [['reset', '--to', '2020-02-30T03:00Z'], 'no such time'],
    [['reset', '--to', '2999-01-01Z'], 'future'],
    [['reset', '--to', '41'], 'TOPIC:PARTITION:OFFSET'],
    [['reset', '--to', 'earliest', '--to', 'latest'], 'more than once'],
  ])('refuses %j', async (args, advice) => {
    expect(await runCli([...args, '--group', 'g'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(advice),
    });
  });
});
