import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parsePlan } from '../../src/partitioning/plan/file.js';
import { runCli, runCliJson } from '../support/cli.js';
import { describeShared, sharedPath } from '../support/helpers.js';
import { kindsOf, scratch } from './support.js';

const { path } = scratch();
const RETAIL = sharedPath('data/online-retail.csv.gz');
const FLIGHTS = sharedPath('data/nycflights13.csv.gz');
const keyFlags = (...keys: string[]) => keys.flatMap((key) => ['--key', key]);
const analyzed = (...args: string[]) => runCliJson(['analyze', ...args]);

describeShared('analyze on real traffic', () => {
  it.each([0, 1])('reproduces line %i of the expected values', async (line) => {
    const expected = JSON.parse(readFileSync(sharedPath('data/expected.jsonl'), 'utf8').split('\n')[line]);
    const { file, records, candidates } = expected;
    const counts = ['--partitions', '12', '--resize-to', String(candidates[0].resize.to)];
    const report = await analyzed(
      sharedPath(`data/${file}`),
      ...keyFlags(...candidates.map(({ key }) => key)),
      ...counts,
    );
    const same = report.candidates.map(({ key, distinct, missing, top, partitions, resize }) => {
      return { key, distinct, missing, top: top.slice(0, 1), partitions, resize };
    });
    expect({ records: report.records, candidates: same }).toEqual({ records, candidates });
  });

  it.each([[[]], [['StockCode']], [['StockCode', 'CustomerID']]])(
    'never recommends StockCode among %j when customers must stay in order',
    async (keys) => {
      const { verdict, candidates } = await analyzed(RETAIL, ...keyFlags(...keys), '--order-by', 'CustomerID');
      expect(verdict.key).toBe('CustomerID');
      expect(candidates.find(({ key }) => key === 'StockCode').keepsOrder).toBe(false);
    },
  );

  it('names the United Kingdom, flags InvoiceNo as moving, and counts the invoices that CustomerID scatters', async () => {
    const keys = keyFlags('Country', 'InvoiceNo', 'StockCode', 'CustomerID');
    const { candidates } = await analyzed(RETAIL, ...keys, '--order-by', 'InvoiceNo', '--partitions', '12');
    const [country, invoice, stock, customer] = candidates;
    expect(country.findings[0]).toMatchObject({ kind: 'hot-key', message: expect.stringContaining('United Kingdom') });
    expect(kindsOf(invoice)).toEqual(['moving-hotspot']);
    expect(kindsOf(stock)).not.toContain('moving-hotspot');
    expect(customer.order.scatteredEntities).toBe(1264);
  });

  it('flags the hour of a flight, warns of 16 partitions for carrier, and calls tailnum even', async () => {
    const { stdout } = await runCli([
      'analyze',
      FLIGHTS,
      ...keyFlags('hour(sched_dep)', 'carrier', 'tailnum'),
      '--partitions',
      '12',
    ]);
    const text = stdout.replace(/\s+/g, ' ');
    expect(text).toMatch(/^Verdict: On load alone: key by tailnum, .* The load is even/);
    expect(text).toContain('worse on 16 partitions than on 12: the busiest goes from 25.2% to 35.2%');
    expect(stdout).toMatch(/^ {2}hour\(sched_dep\) .* moving hotspot$/m);
  });

  it('plans the retail data from 93% to under 12% with each invoice in order', async () => {
    const ask = [RETAIL, '--key', 'Country', '--order-by', 'InvoiceNo', '--partitions', '12'];
    const recommended = await analyzed(...ask, '--plan', path('retail.yaml'));
    expect(parsePlan(readFileSync(path('retail.yaml'), 'utf8'))).toMatchObject({
      partitions: 12,
      key: ['Country', 'InvoiceNo'],
    });
    const { plan } = await analyzed(...ask, '--with-plan', path('retail.yaml'));
    expect(plan.before.busiestShare).toBeCloseTo(0.93, 2);
    expect(plan.after.busiestShare).toBeLessThan(0.12);
    expect(plan).toMatchObject({ keepsOrder: true, after: recommended.plan.after });
  });
});

describeShared('analyze on dumps', () => {
  const dump = (file: string, ...flags: string[]) =>
    analyzed(sharedPath(`dumps/${file}`), '--partitions', '4', ...flags);
  const topKeys = (candidate) => candidate.top.map(({ key }) => key);

  it.each([
    'kcat-J.jsonl',
    'console-consumer.txt',
    'console-consumer-key-value.txt',
    'rpk-consume.json',
    'redpanda-console.json',
    'redpanda-console.csv',
    'akhq-query-result.json',
  ])('finds the same six records in %s', async (file) => {
    const { records, candidates, verdict, observed } = await dump(file);
    expect({ records, key: verdict.key }).toEqual({ records: 6, key: '@key' });
    expect(candidates[0]).toMatchObject({
      key: '@key',
      distinct: 4,
      missing: 1,
      partitions: { records: [2, 1, 1, 1] },
    });
    expect(candidates[0].top[0]).toEqual({ key: 'cus-1', records: 2 });
    if (!file.includes('key-value')) expect(observed).toMatchObject({ partitioner: 'java', matchRate: 1 });
  });

  it.each(['kcat-J-edge.jsonl', 'kcat-J-long-keys.jsonl', 'kcat-J-confluent-avro.jsonl', 'kcat-J-debezium.jsonl'])(
    'places the keys of %s where Kafka has them',
    async (file) => {
      const { observed } = await dump(file);
      expect(observed.matchRate).toBe(1);
      expect(observed.fitsEqually).toContain('java');
    },
  );

  it('reads fields of Avro values and of change events, and an id above 2^53', async () => {
    const schema = ['--avro-schema', sharedPath('dumps/avro-value.avsc')];
    const [avro] = (await dump('kcat-J-confluent-avro.jsonl', ...schema, '--key', 'customer_id')).candidates;
    expect(avro).toMatchObject({ distinct: 3, missing: 0 });
    const changes = await dump('kcat-J-debezium.jsonl', '--key', 'after.customer_id', '--order-by', '@key');
    expect(changes).toMatchObject({
      verdict: { key: '@key' },
      candidates: [{ keepsOrder: false }, { keepsOrder: true }],
    });
    expect(topKeys((await dump('kcat-J-edge.jsonl', '--key', 'id')).candidates[0])).toContain('9007199254740993');
  });

  it('finds the count of a small dump that lacks the last partition', async () => {
    const { observed } = await analyzed(sharedPath('dumps/kcat-J-confluent-avro.jsonl'));
    expect(observed).toMatchObject({ partitioner: 'java', partitions: 4, matchRate: 1, certain: false });
  });

  it('keeps odd and binary keys apart', async () => {
    expect(topKeys((await dump('kcat-J-edge.jsonl')).candidates[0])).toEqual(
      expect.arrayContaining(['', 'null', 'NULL']),
    );
    expect(topKeys((await dump('kcat-J-long-keys.jsonl')).candidates[0])).toEqual(
      expect.arrayContaining(['0x00000000000000c8', '0x00000000000000c9']),
    );
  });
});
