import { describe, expect, it } from 'vitest';
import { audit } from '../../src/audit/audit.js';
import { encodeKey, partitionFor, SCHEME_NAMES } from '../../src/index.js';
import { seededRandom } from '../../src/random.js';
import { openTraffic } from '../../src/traffic/index.js';
import { range } from '../producer/helpers.js';
import { describeShared, sharedPath } from '../support/helpers.js';
import { Dump, START_MS, saveFile } from './dumps.js';

const KEYS = range(300).map((n) => `order-${n}`);

const auditFile = async (file, options = {}) => audit(await openTraffic({ files: [file] }), options);
const auditDump = (dump, options = {}) => auditFile(saveFile(dump.bytes), options);
const findingsOf = async (dump, options = {}) => (await auditDump(dump, options)).topics[0].findings;
const kindsOf = async (dump) => (await findingsOf(dump)).map(({ kind }) => kind).sort();

describe('keys in several partitions', () => {
  it.each(SCHEME_NAMES)('finds none in a topic that %s alone wrote', async (scheme) => {
    const report = await auditDump(
      new Dump()
        .write([...KEYS, ...KEYS], 12, scheme)
        .add(null, 0)
        .add(null, 1),
    );
    expect(report).toMatchObject({ clean: true, records: 602, keyless: 2, topics: [{ keys: 300, splitKeys: 0 }] });
  });

  it.each([
    [6, 12],
    [12, 16],
    [4, 12],
    [1, 3],
  ])('names and dates a resize from %i to %i, with both records of each key', async (from, to) => {
    const dump = new Dump().write(KEYS, from).write(KEYS, to);
    const moved = KEYS.filter((key) => partitionFor(key, from) !== partitionFor(key, to));
    const findings = await findingsOf(dump, { examples: 1000 });
    expect(findings).toMatchObject([{ kind: 'resize', count: moved.length, resizes: [{ from, to }] }]);
    const [{ oldUntil, newSince }] = findings[0].resizes;
    const resizedMs = START_MS + 299_500;
    expect(resizedMs - Date.parse(oldUntil)).toSatisfy((ms) => ms > 0 && ms < 10_000);
    expect(Date.parse(newSince) - resizedMs).toSatisfy((ms) => ms > 0 && ms < 10_000);
    const stored = dump.lines.map((line) => JSON.parse(line));
    const placesOf = (key) =>
      stored.filter((record) => record.key === key).map(({ partition, offset }) => ({ partition, offset }));
    expect(findings[0].examples).toMatchObject(moved.map((key) => ({ key, records: placesOf(key) })));
  });

  it('refuses a count that the records contradict', async () => {
    const dump = new Dump().write(KEYS, 12);
    await expect(auditDump(dump, { partitions: 11 })).rejects.toThrow(/records in partition 11.*--partitions/);
    expect((await auditDump(dump, { partitions: 12 })).clean).toBe(true);
  });

  it('says that a dump of one partition cannot show them', async () => {
    const dump = new Dump().add('a', 3).add('b', 3);
    expect((await auditDump(dump)).notes).toEqual([expect.stringContaining('Every record is in partition 3')]);
    expect((await auditDump(dump.add('c', 0))).notes).toEqual([]);
  });

  it('names each of two resizes', async () => {
    const [finding] = await findingsOf(new Dump().write(KEYS, 3).write(KEYS, 5).write(KEYS, 12));
    expect(finding.summary).toMatch(/from 3 to 5 partitions .* and from 5 to 12 partitions/);
  });

  it.each(['librdkafka', 'sarama', 'kafkajs-legacy', 'platformatic'])("tells %s's keys from Java's", async (scheme) => {
    const findings = await findingsOf(new Dump().write(KEYS, 12).write(KEYS.slice(0, 60), 12, scheme));
    expect(findings).toMatchObject([{ kind: 'mixed-partitioners' }]);
    expect(findings[0].summary).toContain(scheme === 'sarama' ? 'fnv1a' : scheme);
  });

  it('names both causes when the client changed with the count', async () => {
    expect(await kindsOf(new Dump().write(KEYS, 6).write(KEYS, 10, 'librdkafka'))).toEqual([
      'mixed-partitioners',
      'resize',
    ]);
  });

  it('blames no partitioner for keys that were scattered', async () => {
    const random = seededRandom(1);
    const dump = new Dump();
    for (const key of [...KEYS, ...KEYS, ...KEYS]) dump.add(key, Math.floor(random() * 12));
    expect(await kindsOf(dump)).toEqual(['unexplained-split']);
  });

  it('reports a split even in a dump of two records', async () => {
    const [finding] = await findingsOf(new Dump().add('order-1', 10).add('order-1', 7));
    expect(finding).toMatchObject({
      count: 1,
      examples: [{ key: 'order-1', records: [{ partition: 10 }, { partition: 7 }] }],
    });
  });

  it('keeps topics apart', async () => {
    const report = await auditDump(new Dump().write(KEYS, 6).write(KEYS, 12, 'librdkafka', 'payments'));
    expect(report).toMatchObject({ clean: true, topics: [{ topic: 'orders' }, { topic: 'payments' }] });
  });
});

describe('key encodings', () => {
  const prefixed = (id, body) => Buffer.concat([Buffer.from([0, 0, 0, 0, id]), Buffer.from(body)]);
  const avroLong = (n) => [((2 * n) & 127) | 128, (((2 * n) >> 7) & 127) | 128, (2 * n) >> 14];
  const uuid = (n) => `abcdef01-0000-4000-8000-${String(n).padStart(12, '0')}`;
  const int64 = (n) => encodeKey(n, 'int64');

  it.each([
    ['text and int64', String, int64],
    ['int32 and int64', (n) => encodeKey(n, 'int32'), int64],
    ['text and a JSON string', String, (n) => `"${n}"`],
    ['text and JSON with a schema', String, (n) => `{"schema":{"type":"int64"},"payload":${n}}`],
    ['text and schema id 7', String, (n) => prefixed(7, `\n${n}`)],
    ['schema id 1 and schema id 2', (n) => prefixed(1, avroLong(n)), (n) => prefixed(2, avroLong(n))],
    ['schema id 3 and schema id 4', (n) => prefixed(3, `\x02a\n${n}`), (n) => prefixed(4, `\x02a\n${n}`)],
    ['text and an upper-case UUID', uuid, (n) => uuid(n).toUpperCase()],
    ['text and a binary UUID', uuid, (n) => Buffer.from(uuid(n).replaceAll('-', ''), 'hex')],
  ])('finds one key as %s', async (encodings, before, after) => {
    const ids = range(100).map((n) => 10_000 + n);
    const moved = ids.filter((id) => partitionFor(before(id), 12) !== partitionFor(after(id), 12));
    const findings = await findingsOf(new Dump().write(ids.map(before), 12).write(ids.map(after), 12));
    expect(findings).toMatchObject([{ kind: 'key-encoding', count: moved.length }]);
    expect(findings[0].summary).toContain(encodings);
    expect(findings[0].examples[0].records.map(({ detail }) => detail).join(' and ')).toBe(encodings);
  });

  it('takes no int64 or binary composite for a key with a schema id', async () => {
    const longs = range(900).map((n) => int64((1 + (n % 3)) * 2 ** 24 + Math.floor(n / 3)));
    const composites = range(900).map((n) => Buffer.concat([encodeKey(n % 30, 'int32'), int64(Math.floor(n / 30))]));
    expect(await kindsOf(new Dump().write(longs, 12))).toEqual([]);
    expect(await kindsOf(new Dump().write(composites, 12))).toEqual([]);
  });
});

describe('sequence numbers', () => {
  const dumpOf = (...numbers) =>
    numbers.reduce((dump, n) => dump.add('a', 0, `{"n":${n}}`).add('b', 0, { n: dump.lines.length }), new Dump());

  it.each([
    ['in log order', (lines) => lines],
    ['newest first', (lines) => lines.toReversed()],
    ['twice over', (lines) => [...lines, ...lines]],
  ])('finds a step back, and counts repeats, in a dump %s', async (_, arrange) => {
    const dump = dumpOf(1, 2, 10, 9, 9, 11);
    dump.lines = arrange(dump.lines);
    const [{ sequence, findings }] = (await auditDump(dump, { sequence: 'n' })).topics;
    expect(sequence).toMatchObject({ backwards: 1, repeats: 1 });
    const records = [
      { partition: 0, offset: 4, detail: 'sequence 10' },
      { partition: 0, offset: 6, detail: 'sequence 9' },
    ];
    expect(findings).toMatchObject([{ kind: 'sequence-backwards', examples: [{ key: 'a', records }] }]);
  });

  it('compares numbers past 2^53 exactly, and says what it could not read', async () => {
    const report = await auditDump(dumpOf(-5, '"x"', null, '9007199254740993', '9007199254740992'), { sequence: 'n' });
    expect(report.topics[0].findings).toMatchObject([
      { count: 1, examples: [{ records: [{ detail: 'sequence 9007199254740993' }, {}] }] },
    ]);
    expect(report.notes).toContain('Not checked: 2 records that had no whole number in the sequence field.');
  });

  it('takes no timestamp for proof of order between partitions', async () => {
    const [{ sequence }] = (await auditDump(new Dump().add('a', 0, { n: 2 }).add('a', 1, { n: 1 }), { sequence: 'n' }))
      .topics;
    expect(sequence).toEqual({ checked: 2, backwards: 0, repeats: 0, splitEntities: 1 });
  });

  it('finds an entity whose records have keys in different partitions', async () => {
    const dump = new Dump().add('acme', 0, { order: 'x', n: 1 }).add('zeta', 1, { order: 'x', n: 2 });
    expect(
      await auditDump(dump.add('acme', 0, { order: 'y', n: 1 }), { sequence: 'n', orderBy: 'order' }),
    ).toMatchObject({
      clean: false,
      topics: [
        {
          findings: [
            { kind: 'split-entity', count: 1, examples: [{ key: 'x', records: [{ partition: 0 }, { partition: 1 }] }] },
          ],
        },
      ],
    });
  });

  it.each([',', '.', ' ', '\u202f'])('reads offsets and numbers whose thousands are set off by "%s"', async (mark) => {
    const rows = `partition;offset;key;n\n0;1_002;a;1_201\n0;999;a;998\n0;1_001;a;1_200\n`.replaceAll('_', mark);
    const { topics } = await auditFile(saveFile(rows), { sequence: 'n' });
    expect(topics[0].sequence).toMatchObject({ checked: 3, backwards: 0 });
  });

  it('does not guess whether 1.000 is one or a thousand, and says when it has no offset to go by', async () => {
    const { clean, notes } = await auditFile(saveFile('partition;offset;key;n\n0;1;a;998\n0;x;a;999\n0;3;a;1.000\n'), {
      sequence: 'n',
    });
    expect([clean, notes.join(' ')]).toEqual([
      true,
      expect.stringMatching(/1 record that had no whole.*1 record without an offset/),
    ]);
  });

  it('counts within another field than the key', async () => {
    const dump = new Dump();
    for (const [order, n] of [
      ['x', 5],
      ['y', 1],
      ['x', 6],
      ['y', 0],
    ])
      dump.add('acme', 0, { order, n });
    expect(await findingsOf(dump, { sequence: 'n', orderBy: 'order' })).toMatchObject([
      { count: 1, examples: [{ key: 'y' }] },
    ]);
  });
});

describeShared('dumps from real tools', () => {
  it.each([
    'kcat-J.jsonl',
    'kcat-J-edge.jsonl',
    'kcat-J-long-keys.jsonl',
    'kcat-J-confluent-avro.jsonl',
    'kcat-J-debezium.jsonl',
    'console-consumer.txt',
    'rpk-consume.json',
    'redpanda-console.json',
    'redpanda-console.csv',
    'akhq-query-result.json',
  ])('finds nothing wrong in %s', async (file) => {
    const { clean, topics } = await auditFile(sharedPath(`dumps/${file}`));
    expect([clean, topics[0].keys > 0]).toEqual([true, true]);
  });
});
