import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { statusLines } from '../../src/cli/streams/status-lines.js';
import { applyPlan, createProducer, streamStatus } from '../../src/index.js';
import { checkPlan } from '../../src/partitioning/plan/index.js';
import { runCli, runCliJson, startCli } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { testDocExamples } from '../support/doc-examples.js';
import { waitFor } from '../support/helpers.js';
import { KEYS, MOVING, numberedTraffic } from './support.js';

const directory = mkdtempSync(join(tmpdir(), 'keylane-plans-'));
afterAll(() => rmSync(directory, { recursive: true }));

function planFile(stream, body) {
  const path = join(directory, `${stream}.yaml`);
  writeFileSync(path, `stream: ${stream}\n${body}\n`);
  return path;
}

test('status quotes a group in the command that it suggests', () => {
  const holders = [{ topic: 's', partition: 0, offset: 0, cut: 1 }];
  const behind = { passedEpoch: 0, recordsBelowCut: 1, partitionsBelowCut: 1, holders };
  const groups = [{ group: 'my group', members: 1, keepsGate: true, ...behind }];
  const plan = checkPlan({ stream: 's', partitions: 1 });
  const status = { stream: 's', epoch: 1, plan, leaseMs: 100, epochs: [], openChange: null, retiredTopics: [], groups };
  expect(statusLines(status, 0).at(-1)).toContain("keylane lag --group 'my group'");
});

describeOnKafka('the stream commands', (context) => {
  const on = (...args) => [...args, '--brokers', context.brokers.join()];
  const partitionsOf = async (topic) => (await context.cluster.describeTopics([topic]))[0]?.partitions.length;

  test('apply creates nothing for a bad plan, a dry run or without consent, and nothing twice', async () => {
    const stream = context.name();
    const bad = await runCli(on('apply', planFile(stream, 'partitons: 2'), '--yes'));
    expect(bad).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('line 2: partitons') });
    const file = planFile(stream, 'partitions: 2');
    expect(await runCliJson(on('apply', file, '--dry-run'))).toMatchObject({ action: 'create', applied: false });
    expect(await runCli(on('apply', file))).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('--yes') });
    expect(await runCli(on('apply', file, '--json'))).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('Create stream'),
    });
    expect(await partitionsOf(stream)).toBeUndefined();
    expect(await runCliJson(on('apply', file, '--yes'))).toMatchObject({ applied: true, epoch: 0 });
    expect(await runCli(on('apply', file))).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('nothing to do'),
    });
  });

  test('apply shows the traffic that moves and who waits, and status shows what holds a group', async () => {
    const [stream, group] = [context.name(), context.name()];
    await applyPlan(context.cluster, { stream, partitions: 2 }, { leaseMs: 200 });
    const traffic = numberedTraffic(context.cluster, stream);
    await traffic.sendEach([...Array(80).fill(MOVING), ...KEYS]);
    const { consumer } = await traffic.consume(group, {
      before: ({ key }) => String(key) === MOVING && Promise.reject('no'),
    });
    await waitFor(() => consumer.stats().handled === KEYS.length - 1);
    await traffic.close();
    const { stdout } = await runCli(on('apply', planFile(stream, 'partitions: 4'), '--yes'));
    expect(stdout).toContain(`Busiest: ${MOVING} 81.0%`);
    expect(stdout).toMatch(new RegExp(`${group} +0 +\\d+ +a moved key waits`));
    const status = await runCli(on('status', stream));
    expect(status.stdout).toMatch(new RegExp(`below the cut of epoch 1[^]*offset 0 +\\d+ +${MOVING}`));
  });

  test('an interrupt undoes a change, and --abort undoes one that a kill left open', async () => {
    const stream = context.name();
    await applyPlan(context.cluster, { stream, partitions: 1 }, { leaseMs: 60_000 });
    const openChange = async () => (await streamStatus(context.cluster, stream)).openChange;
    const endWith = async (signal) => {
      const { child, output, finished } = startCli(on('apply', planFile(stream, 'partitions: 2'), '--yes'));
      await waitFor(() => output.stderr.includes('Holding'));
      child.kill(signal);
      return finished;
    };
    expect(await endWith('SIGINT')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('is undone') });
    expect(await openChange()).toBeNull();
    await endWith('SIGKILL');
    expect((await runCli(on('status', stream))).stdout).toContain(`keylane apply --abort ${stream}`);
    expect((await runCli(on('apply', '--abort', stream, '--json'))).stderr).toContain('Undo the open change');
    expect(await runCliJson(on('apply', '--abort', stream, '--yes'))).toEqual({ stream, outcome: 'aborted' });
    expect(await openChange()).toBeNull();
  });

  test('resize adds partitions only once writes have stopped and every group has drained', async () => {
    const { cluster } = context;
    const [topic, group] = [await context.topic(1), context.name()];
    const resize = (...flags) => runCli(on('resize', topic, '--partitions', '3', '--yes', ...flags));
    const commit = (offset) => cluster.writeCommits(group, [{ topic, partition: 0, offset, metadata: '' }]);
    const producer = createProducer(cluster, { topic });
    expect((await runCli(on('resize', topic, '--partitions', '3', '--json'))).stderr).toContain('cannot be undone');
    const writing = setInterval(() => producer.send({ key: 'k', value: 'v' }), 50);
    expect((await resize()).stderr).toContain('still writing');
    clearInterval(writing);
    const { offset } = await producer.send({ key: 'k', value: 'v' });
    await producer.close();
    await commit(offset);
    expect((await resize('--drain-timeout', '300ms')).stderr).toContain(`"${group}" still had 1`);
    expect(await partitionsOf(topic)).toBe(1);
    await commit(offset + 1);
    expect(await resize('--quiet-for', '300ms')).toMatchObject({ exitCode: 0 });
    expect(await partitionsOf(topic)).toBe(3);
    expect(await cluster.readCommits(group, [{ topic, partition: 2 }])).toMatchObject([{ offset: 0 }]);
  });
});

describeOnKafka('the manual', (context) => {
  const stream = context.name('payments');
  const env = {};
  testDocExamples('docs/streams.md', {
    env,
    prepare: () => void Object.assign(env, { KAFKA_BROKERS: context.brokers.join() }),
    // The stream gets a name of its own, and the output gets the page's name back.
    rewrite: (code) =>
      code.startsWith('keylane')
        ? `{\n${code.replace('status payments', `status ${stream}`)}} | sed 's/${stream}/payments/g'`
        : code.replace('stream: payments', `stream: ${stream}`),
  });
});
