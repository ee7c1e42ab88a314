import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createProducer } from '../../src/producer/index.js';
import { runCli, runCliJson, startCli } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { describeShared, sharedPath, waitFor } from '../support/helpers.js';

const directory = mkdtempSync(join(tmpdir(), 'keylane-rehearse-'));
afterAll(() => rmSync(directory, { recursive: true }));

function saved(name, text) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

/** Every second line is acme's, and an order has four lines. */
const lines = Array.from({ length: 1_200 }, (_, n) => `${n % 2 ? `cus-${n % 74}` : 'acme'},${n >> 3}`);
const ORDERS = ['rehearse', saved('orders.csv', `customer,order\n${lines.join('\n')}\n`), '--partitions', '6'];
const BY_CUSTOMER = [...ORDERS, '--key', 'customer'];
const SPLIT = saved(
  'split.yaml',
  'stream: orders\npartitions: 6\nkey: [customer, order]\ntenants: { acme: { partitions: 4 } }\n',
);
const SALTED = saved('salted.yaml', 'stream: orders\npartitions: 6\nsalt: { acme: 4 }\n');
const CLEAN = { sent: 1_200, handled: 1_200, lost: 0, outOfOrder: 0 };

const byName = ({ runs }) => Object.fromEntries(runs.map((run) => [run.name, run]));
const oneLine = (text) => text.replace(/\s+/g, ' ');

test('compares keylane with both of the usual ways, and says that the times are simulated', async () => {
  const rehearsal = await runCliJson(BY_CUSTOMER);
  const { keylane, perPartition, unordered } = byName(rehearsal);
  expect(rehearsal).toMatchObject({ ...CLEAN, passed: true, simulated: true, topKey: { key: 'acme', records: 600 } });
  // The 600 records of acme take 10 ms each, one at a time.
  expect(keylane.durationMs / 6_000).toBeCloseTo(1, 1);
  expect(perPartition).toMatchObject(CLEAN);
  expect(perPartition.waitMs.p50).toBeGreaterThan(keylane.waitMs.p50);
  expect(unordered.outOfOrder).toBeGreaterThan(100);
  expect(await runCliJson(BY_CUSTOMER)).toEqual(rehearsal);

  const text = oneLine((await runCli(BY_CUSTOMER)).stdout);
  expect(text).toContain('keylane handled 1,200 records: none lost, none out of order.');
  expect(text).toContain('Times are simulated');
  expect(text).toContain('The key acme has 50.0% of the records');
});

test('shows what orderBy and batches gain on a hot key', async () => {
  const { keylane, orderBy, batches } = byName(
    await runCliJson([...BY_CUSTOMER, '--order-by', 'order', '--max-batch', '50']),
  );
  for (const run of [orderBy, batches]) {
    expect(run).toMatchObject(CLEAN);
    expect(run.recordsPerSecond).toBeGreaterThan(10 * keylane.recordsPerSecond);
  }
});

test('shows what more consumers gain when no key is hot', async () => {
  const { runs } = await runCliJson([...ORDERS, '--key', 'order', '--concurrency', '2', '--limit', '800']);
  const [one, two, four] = runs.filter(({ name }) => name === 'keylane' || name === 'moreConsumers');
  expect([one, two, four].map(({ consumers, handled }) => [consumers, handled])).toEqual([
    [1, 800],
    [2, 800],
    [4, 800],
  ]);
  expect(two.recordsPerSecond).toBeGreaterThan(1.5 * one.recordsPerSecond);
});

test('at a rate that it keeps up with, records hardly wait', async () => {
  const { keylane, streamResize } = byName(await runCliJson([...BY_CUSTOMER, '--rate', '50', '--resize-to', '4']));
  expect(keylane.recordsPerSecond).toBeCloseTo(50, 0);
  expect(keylane.waitMs.p99).toBeLessThan(20);
  expect(streamResize).toMatchObject(CLEAN);
});

test('a plan that salts a key passes, unless the order within that key was asked for', async () => {
  expect(await runCliJson([...BY_CUSTOMER, '--with-plan', SALTED])).toMatchObject({ ...CLEAN, passed: true });
  const { exitCode, stdout } = await runCli([...BY_CUSTOMER, '--with-plan', SALTED, '--order-by', 'order']);
  expect(exitCode).toBe(1);
  expect(oneLine(stdout)).toContain('The plan does not keep records of one order together.');
});

test('reads standard input, and leaves passwords out of its report', async () => {
  const args = ['rehearse', '-', '--key', 'id', '--partitions', '2', '--sasl-password', 'hunter2', '--in-memory'];
  const rehearsal = await runCliJson(args, {
    stdin: '{"id":1}\n{"id":null}\n{"id":1}\n',
    env: { KAFKA_BROKERS: 'unused' },
  });
  expect(rehearsal).toMatchObject({ sent: 3, handled: 3, keyless: 1, distinctKeys: 1 });
  expect(JSON.stringify(rehearsal)).not.toContain('hunter2');
});

test.for([
  [ORDERS, 'Name the partition key with --key'],
  [[...ORDERS, '--key', 'custommer'], 'customer'],
  [[...BY_CUSTOMER, '--key', 'order'], 'Give it once'],
  [[...BY_CUSTOMER, '--partitions', '0'], 'whole number from 1'],
  [[...BY_CUSTOMER, '--resize-to', '6'], 'must differ'],
  [
    [...BY_CUSTOMER, '--with-plan', saved('custom.yaml', 'stream: s\npartitions: 2\npartitioner: { custom: mine }\n')],
    'custom partitioner',
  ],
  [['rehearse', saved('empty.csv', 'a,b\n'), '--key', 'a', '--partitions', '1'], 'no records'],
  [['rehearse', 'missing.csv', '--key', 'a', '--partitions', '1'], 'missing.csv'],
] as const)('refuses bad input with one message: %#', async ([args, words]) => {
  const { exitCode, stdout, stderr } = await runCli(args);
  expect({ failed: exitCode !== 0, stdout }).toEqual({ failed: true, stdout: '' });
  expect(stderr).toContain(words);
  expect(stderr).not.toMatch(/^\s+at |Unexpected/m);
});

describeOnKafka('rehearse', (context) => {
  const brokers = () => ['--brokers', context.brokers.join(',')];
  const topicNames = async () => (await context.cluster.describeTopics()).map(({ name }) => name);
  const scratchNames = async () =>
    [...(await topicNames()), ...(await context.cluster.listGroups())].filter((name) =>
      name.startsWith('keylane-rehearsal-'),
    );
  async function expectNoneAddedTo(before) {
    await waitFor(async () => (await scratchNames()).every((name) => before.includes(name)));
  }

  test('runs a plan and both resizes, and removes only its own topics', async () => {
    const [bystander, before] = [await context.topic(), await scratchNames()];
    const extras = ['--handler-ms', '2', '--order-by', 'order', '--with-plan', SPLIT, '--resize-to', '8'];
    const rehearsal = await runCliJson([...BY_CUSTOMER, ...extras, ...brokers()]);
    const { keylane, plan, unordered, plainResize, streamResize } = byName(rehearsal);
    expect(rehearsal).toMatchObject({ ...CLEAN, passed: true, simulated: false });
    expect(rehearsal.runs.find(({ name }) => name === 'moreConsumers')).toMatchObject({
      consumers: 1,
      simulated: true,
    });
    expect(plan.partitionsUsed).toBe(10);
    expect(plan.busiestShare).toBeLessThan(keylane.busiestShare / 2);
    expect(streamResize).toMatchObject(CLEAN);
    expect(plainResize.outOfOrder).toBeGreaterThan(0);
    expect(unordered.outOfOrder).toBeGreaterThan(0);
    await expectNoneAddedTo(before);
    expect(await topicNames()).toContain(bystander);
  });

  test('only reads a live topic, and takes its keys and its count', async () => {
    const topic = await context.topic(3);
    const producer = createProducer(context.cluster, { topic });
    await producer.sendBatch(lines.map((line) => ({ key: line.split(',')[0], value: line })));
    await producer.close();
    const rehearsal = await runCliJson(['rehearse', '--topic', topic, ...brokers()]);
    expect(rehearsal).toMatchObject({ ...CLEAN, simulated: true, settings: { key: '@key', partitions: 3 } });
  });

  test('removes its topic when it is interrupted', async () => {
    const before = await scratchNames();
    const { child, output, finished } = startCli([...BY_CUSTOMER, '--handler-ms', '1000', ...brokers()]);
    await waitFor(
      async () => output.stderr.includes('at least') && (await scratchNames()).some((name) => !before.includes(name)),
    );
    child.kill('SIGINT');
    expect(await finished).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('was stopped') });
    await expectNoneAddedTo(before);
  });
});

describeShared('rehearse on real traffic', () => {
  test('all the flights keep their order by tailnum, and the checker catches unordered handlers', {
    timeout: 600_000,
  }, async () => {
    // With a consumer for each partition there is no larger group to try.
    const args = ['--key', 'tailnum', '--partitions', '12', '--consumers', '12'];
    const rehearsal = await runCliJson(['rehearse', sharedPath('data/nycflights13.csv.gz'), ...args], {
      timeoutMs: 600_000,
    });
    expect(rehearsal).toMatchObject({ sent: 336_776, handled: 336_776, lost: 0, outOfOrder: 0, distinctKeys: 4_043 });
    expect(byName(rehearsal).unordered.outOfOrder).toBeGreaterThan(0);
  });
});

test('refuses more records than it can hold, and says how to take fewer', async () => {
  const { exitCode, stderr } = await runCli([
    'rehearse',
    saved('many.csv', `id\n${'a\n'.repeat(2_000_001)}`),
    '--key',
    'id',
    '--partitions',
    '1',
  ]);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/more than 2,000,000 records.*--limit 200k/)]);
});
