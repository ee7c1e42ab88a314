import { existsSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { displayWidth } from '../../src/report/terminal/text.js';
import { runCli, runCliJson } from '../support/cli.js';
import { testDocExamples } from '../support/doc-examples.js';
import { dumped, jsonLines, ORDERS, START_MS, scratch, times } from './support.js';

const { path, save } = scratch();
const orders = save('orders.jsonl', ORDERS);
const analyze = (...args: string[]) => runCli(['analyze', ...args]);

describe('keylane analyze', () => {
  it('opens with a verdict, and finds candidates by itself', async () => {
    const { stdout, stderr, exitCode } = await analyze(orders, '--order-by', 'order');
    expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 });
    expect(stdout).toMatch(/^Verdict: Key by order, on 12 partitions\.\n/);
    expect(stdout).toContain('One key is the cause: acme');
  });

  it('reads gzip from standard input', async () => {
    const report = await runCliJson(['analyze', '-', '--key', 'customer'], { stdin: gzipSync(jsonLines(ORDERS)) });
    expect(report.candidates[0].top[0]).toEqual({ key: 'acme', records: 4800 });
  });

  it.each([40, 60, 80])('fits a terminal of %i columns', async (columns) => {
    const args = [
      orders,
      '--key',
      'customer',
      '--key',
      'item',
      '--order-by',
      'order',
      '--rate',
      '2000',
      '--partitions',
      '12',
    ];
    const { stdout } = await runCli(['analyze', ...args, '--plan', path('narrow.yaml')], {
      env: { COLUMNS: `${columns}` },
    });
    // A command or a path stays on one line, so that it can be copied.
    const tooWide = stdout.split('\n').filter((line) => displayWidth(line) > columns && !line.includes(path('')));
    expect(stdout).toContain('Candidates');
    expect(tooWide).toEqual([]);
  });

  it('says that no plan helps, and writes none, when the order leaves nothing to change', async () => {
    const file = save(
      'three.jsonl',
      times(3000, (i) => ({ origin: ['EWR', 'JFK', 'LGA'][i % 3] })),
    );
    const ask = [file, '--key', 'origin', '--partitions', '12', '--plan', path('idle.yaml')];
    const { stdout, exitCode } = await analyze(...ask, '--order-by', 'origin');
    expect(stdout.replace(/\s+/g, ' ')).toContain('No plan helps while each origin must stay in order');
    expect(stdout).not.toMatch(/keylane apply|-plan\b/);
    expect([exitCode, existsSync(path('idle.yaml'))]).toEqual([0, false]);
    expect((await analyze(...ask, '--unordered')).stdout).toContain('keylane apply');
    expect(existsSync(path('idle.yaml'))).toBe(true);
  });

  it('shows control characters in keys and field names as text', async () => {
    const field = 'k\u001b[31m';
    const file = save(
      'odd.jsonl',
      times(2000, (i) => ({ [field]: i % 2 ? 'a\u009b2J\u202e\n' : `k${i}`, other: i % 7 })),
    );
    const { stdout } = await analyze(file, '--key', field, '--key', 'other', '--plan', path('odd.yaml'));
    expect(stdout).toContain('\\u{9b}2J');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  });

  it.each([
    [['missing.csv'], 1, 'missing.csv'],
    [[orders, '--key', 'custmer'], 1, '"customer"'],
    [[orders, '--partitions', '0'], 2, 'from 1 to 100000'],
    [[orders, '--headroom', '0.3'], 2, 'percentage'],
    [[orders, '--fail-on', 'hotkey'], 2, 'hot-key'],
    [[orders, '--unordered', '--order-by', 'order'], 2, 'cannot be used with'],
    [[orders, '--order-by', 'order', '--order-by', 'customer'], 2, 'once'],
    [[orders, '--fail-on', 'splits-order'], 2, '--order-by'],
    [[orders, '--plan', orders], 2, 'would overwrite'],
    [[orders, '--plan', path('none/plan.yaml')], 2, 'no directory'],
    [[orders, '--plan', path('plan.yaml'), '--stream', 'a b'], 2, 'Kafka allows only'],
    [[orders, '--with-plan', save('typo.yaml', 'stream: a\npartitons: 3\n')], 1, 'partitons'],
    [[orders, '--with-plan', save('keyless.yaml', 'stream: a\npartitions: 3\n')], 1, '--key'],
    [[save('blank.csv', 'customer,order\na,\nb,\n'), '--order-by', 'order'], 1, 'cannot be checked'],
    [[save('header.csv', 'customer,order\n')], 1, 'no records'],
  ])('refuses %j in one message', async (args, code, words) => {
    const { exitCode, stdout, stderr } = await analyze(...args);
    expect({ exitCode, stdout }).toEqual({ exitCode: code, stdout: '' });
    expect(stderr).toContain(words);
    expect(stderr).not.toMatch(/Unexpected|\n\s+at /);
  });

  it('suggests a rehearsal of its plan that runs as printed', async () => {
    const few = save('few.jsonl', ORDERS.slice(0, 1500));
    const { nextSteps } = await runCliJson([
      'analyze',
      few,
      '--key',
      'customer',
      '--order-by',
      'order',
      '--plan',
      path('next.yaml'),
    ]);
    const [, ...args] = nextSteps.find(({ command }) => command?.includes('rehearse')).command.split(' ');
    expect(args).toEqual(expect.arrayContaining(['customer', '--with-plan', '--order-by']));
    expect(await runCliJson(args)).toMatchObject({ sent: 1500, lost: 0, outOfOrder: 0 });
  });

  it('writes its own plan again, but not one that was edited', async () => {
    const write = (count: string) =>
      analyze(orders, '--key', 'order', '--partitions', count, '--plan', path('own.yaml'));
    await write('6');
    expect((await write('8')).exitCode).toBe(0);
    const edited = readFileSync(path('own.yaml'), 'utf8').replace('partitions: 8', 'partitions: 9');
    save('own.yaml', edited);
    expect(await write('10')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('--with-plan') });
    expect(readFileSync(path('own.yaml'), 'utf8')).toBe(edited);
  });
});

describe('--fail-on', () => {
  it("exits with 3 on the user's key, although a better one is suggested, and still prints the report", async () => {
    const { exitCode, stdout, stderr } = await analyze(
      orders,
      '--key',
      'customer',
      '--order-by',
      'order',
      '--fail-on',
      'skew',
      '--json',
    );
    expect(exitCode).toBe(3);
    expect(JSON.parse(stdout).failures).toMatchObject([{ kind: 'hot-key', candidate: 'customer' }]);
    expect(stderr).toContain('hot-key in customer');
  });

  it('passes over other kinds, and keys that keylane found and rejected', async () => {
    expect((await analyze(orders, '--key', 'customer', '--fail-on', 'missing-keys,collisions')).exitCode).toBe(0);
    expect((await analyze(orders, '--order-by', 'order', '--fail-on', 'any')).exitCode).toBe(0);
  });
});

describe('--mask', () => {
  const secrets = save(
    'dump.jsonl',
    times(6000, (i) => {
      const key = i % 2 ? 'SECRET-hot' : `SECRET-${i % 701}`;
      const value = { order: `SECRET-order-${i % 900}`, zone: `SECRET-zone-${i % 3}` };
      return { ...dumped(key, i, i % 50 === 0 ? 3 : undefined, value), ts: START_MS + i * 1000 };
    }),
  );
  const plan = save(
    'secret.yaml',
    'stream: s\npartitions: 6\ntenants: { SECRET-hot: { partitions: 1 } }\nsalt: { SECRET-2: 2 }\n',
  );
  const ask = [
    secrets,
    '--key',
    '@key',
    '--key',
    'zone',
    '--order-by',
    'order',
    '--with-plan',
    plan,
    '--all',
    '--fail-on',
    'any',
  ];

  it.each([[[]], [['--json']]])('leaves no key or entity in the output of %j', async (format) => {
    expect((await analyze(...ask, ...format)).stdout).toContain('SECRET');
    const { stdout, stderr, exitCode } = await analyze(...ask, ...format, '--mask');
    expect(exitCode).toBe(3);
    expect(stdout).toContain('key #1');
    expect(stdout + stderr).not.toContain('SECRET');
  });

  it('refuses a plan that would have to name a key, and writes one that need not', async () => {
    const refused = await analyze(secrets, '--key', '@key', '--mask', '--plan', path('masked.yaml'));
    expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('--mask') });
    expect(existsSync(path('masked.yaml'))).toBe(false);
    await analyze(secrets, '--key', 'zone', '--order-by', 'order', '--mask', '--plan', path('masked.yaml'));
    expect(readFileSync(path('masked.yaml'), 'utf8')).not.toContain('SECRET');
  });
});

testDocExamples('docs/analyze.md');
