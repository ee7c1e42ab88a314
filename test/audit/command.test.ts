import { describe, expect, it } from 'vitest';
import { createProducer } from '../../src/producer/index.js';
import { range } from '../producer/helpers.js';
import { lacksKcat, sendWithJava, sendWithKcat } from '../producer/other-producers.js';
import { runCli, runCliJson } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { describeJava } from '../support/kafka.js';
import { Dump, saveFile } from './dumps.js';

const KEYS = range(200).map((n) => `order-${n}`);

describe('keylane audit', () => {
  const resized = new Dump().write(KEYS, 6).write(KEYS, 12).bytes;

  it('opens with its verdict, gives coordinates, and fails only with --strict', async () => {
    const { exitCode, stdout } = await runCli(['audit', '-'], { stdin: resized });
    expect(exitCode).toBe(0);
    expect(stdout).toMatch(/^Key order is not assured in 400 records of standard input: a resize\./);
    expect(stdout).toMatch(/order-1 +orders\[4\] offset \d+ .*\n +orders\[10\] offset \d+/);
    expect((await runCli(['audit', '-', '--strict'], { stdin: resized })).exitCode).toBe(3);
    expect((await runCli(['audit', '-', '--strict'], { stdin: new Dump().write(KEYS, 6).bytes })).exitCode).toBe(0);
  });

  it('hides keys under --mask, and shows control characters as text', async () => {
    expect(JSON.stringify(await runCliJson(['audit', '-', '--mask'], { stdin: resized }))).not.toContain('order-');
    const stdin = new Dump().add('\x1b[2J', 0, {}, '\x1b[H').add('\x1b[2J', 1, {}, '\x1b[H').bytes;
    const { stdout } = await runCli(['audit', '-'], { stdin });
    expect(stdout).toContain('0x1b5b324a');
    expect(stdout).not.toContain('\x1b');
  });

  it.each([
    [new Dump().add('a', null).add(null, 0).bytes, [], 'no record has a whole number as its partition'],
    [JSON.stringify({ data: [{ partition: 0, key: 'a' }] }), [], "jq -c '.data[]'"],
    ['id,n\n1,2\n', [], 'do not say which partition'],
    [new Dump().add('a', 0, { version: 1 }).bytes, ['--sequence', 'verson'], 'version'],
    [new Dump().add('a', 0, { state: 'paid' }).bytes, ['--sequence', 'state'], 'a whole number in state'],
    [resized, ['--order-by', 'id'], '--order-by needs --sequence'],
  ])('refuses what it cannot judge (%#)', async (content, flags, message) => {
    const { exitCode, stdout, stderr } = await runCli(['audit', saveFile(content, 'input'), ...flags]);
    expect([exitCode > 0, stdout]).toEqual([true, '']);
    expect(stderr).toContain(message);
  });
});

describeOnKafka('keylane audit', (t) => {
  it("refuses a count that is not the live topic's", async () => {
    const topic = await t.topic(6);
    const producer = createProducer(t.cluster, { topic });
    await producer.send({ key: 'a', value: '1' });
    await producer.close();
    const auditWith = (count) =>
      runCli(['audit', '--brokers', t.brokers.join(), '--topic', topic, '--partitions', count]);
    expect(await auditWith('8')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('has 6 partitions, not 8'),
    });
    expect(await auditWith('6')).toMatchObject({
      exitCode: 0,
      stdout: expect.not.stringContaining('Every record is in'),
    });
  });

  describeJava('of a live topic', () => {
    it.skipIf(lacksKcat)("names both causes after Java's producer, kcat and a resize", async () => {
      const topic = await t.topic(6);
      const records = (version) => KEYS.map((key) => ({ key, value: JSON.stringify({ version }) }));
      await sendWithJava(t.brokers, topic, records(1));
      sendWithKcat(t.brokers, topic, records(2));
      const beforeMs = Date.now();
      await t.cluster.growTopic(topic, 10);
      await sendWithJava(t.brokers, topic, [...records(4), records(3)[0]]);

      const report = await runCliJson([
        'audit',
        '--brokers',
        t.brokers.join(),
        '--topic',
        topic,
        '--sequence',
        'version',
      ]);
      expect(report.records).toBe(601);
      const findings = Object.fromEntries(report.topics[0].findings.map((finding) => [finding.kind, finding]));
      expect(Object.keys(findings).sort()).toEqual(['mixed-partitioners', 'resize', 'sequence-backwards']);
      expect(findings['mixed-partitioners'].summary).toMatch(/java \(.*librdkafka \(|librdkafka \(.*java \(/);
      expect(findings['sequence-backwards']).toMatchObject({ count: 1, examples: [{ key: 'order-0' }] });
      const [{ from, to, oldUntil, newSince }] = findings.resize.resizes;
      expect([from, to, Date.parse(oldUntil) <= beforeMs, Date.parse(newSince) >= beforeMs]).toEqual([
        6,
        10,
        true,
        true,
      ]);
    });
  });
});
