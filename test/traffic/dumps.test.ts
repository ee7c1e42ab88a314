import { describe, expect, it } from 'vitest';
import { describeShared, sharedPath } from '../support/helpers.js';
import { jsonLines, kcatDump, read, scratchFiles } from './support.js';

const save = scratchFiles();

describeShared('the dumps of real tools', () => {
  const dump = (name: string, fields: string[]) => read(sharedPath(`dumps/${name}`), fields);

  it.each([
    'kcat-J.jsonl',
    'console-consumer.txt',
    'console-consumer-key-value.txt',
    'rpk-consume.json',
    'redpanda-console.json',
    'redpanda-console.csv',
    'akhq-query-result.json',
  ])('%s holds the same six records', async (name) => {
    const { rows, records } = await dump(name, ['@key', 'order_id']);
    expect(rows).toEqual([
      ['cus-1', 'o1'],
      ['cus-1', 'o2'],
      [null, 'o5'],
      ['007', 'o3'],
      ['müller', 'o4'],
      ['cus-2', null],
    ]);
    expect(records.map(({ sizeBytes }) => sizeBytes)).toEqual([58, 55, 47, 51, 59, 5]);
    if (!name.includes('key-value'))
      expect(records[5]).toMatchObject({ partition: 1, offset: 1, timeMs: 1798909260435 });
  });

  it.each(['kcat-J.jsonl', 'rpk-consume.json', 'redpanda-console.json', 'akhq-query-result.json'])(
    '%s has headers',
    async (name) => {
      expect((await dump(name, ['@header.src'])).rows.flat()).toEqual(['web', 'web', null, 'web', 'web', null]);
    },
  );

  it('keeps odd keys apart', async () => {
    const { rows } = await dump('kcat-J-edge.jsonl', ['@key', 'id']);
    expect(rows.map(([key]) => key)).toEqual(['NULL', '', 'a\tb', 'big', 'null', 'multi', null]);
    expect(rows[3][1]).toBe('9007199254740993');
    expect((await dump('kcat-J-long-keys.jsonl', ['@key'])).hex.map(([key]) => Number(`0x${key}`))).toEqual([
      1, 200, 201, 10,
    ]);
  });

  it('reaches into the keys and values of change events', async () => {
    const { rows } = await dump('kcat-J-debezium.jsonl', ['@key.id', 'after.customer_id']);
    expect(rows).toEqual([
      ['1001', 'cus-1'],
      ['1001', 'cus-2'],
      ['1001', null],
      ['1001', null],
    ]);
  });
});

describe("the console consumer's output", () => {
  const PRINTED = {
    timestamp: ['CreateTime:1700000000000', 'NO_TIMESTAMP', 'LogAppendTime:1700000000002'],
    partition: ['Partition:3', 'Partition:0', 'Partition:3'],
    offset: ['Offset:7', 'Offset:0', 'Offset:8'],
    epoch: ['Epoch:NOT_PRESENT', 'Epoch:1', 'Epoch:1'],
    headers: ['src:web,n:1', 'NO_HEADERS', 'src:app'],
    key: ['eu-7', 'null', 'eu-8'],
    value: ['{"id":"a, b|c"}', '{"id":2}', 'null'],
  };
  const parts = Object.keys(PRINTED);
  const combinations = Array.from({ length: 2 ** parts.length }, (_, bits) =>
    parts.filter((_, at) => bits & (1 << at)),
  );

  it.each(['\t', ' | '])('is read with every choice of print properties, and the separator %j', async (separator) => {
    // Bare keys cannot be told from a table with a header.
    for (const printed of combinations.filter((chosen) => chosen.includes('value') || chosen.includes('partition'))) {
      const lines = [0, 1, 2].map((row) => `${printed.map((part) => PRINTED[part][row]).join(separator)}\n`);
      const expected = Object.entries({
        '@key': ['key', 'eu-7', null, 'eu-8'],
        id: ['value', 'a, b|c', '2', null],
        '@header.src': ['headers', 'web', null, 'app'],
      }).filter(([, [part]]) => printed.includes(part as string));
      const file = save(`${lines.join('')}Processed a total of 3 messages\n`, 'console.txt');
      const { rows, records } = await read(
        file,
        expected.map(([field]) => field),
      );
      expect(rows, printed.join()).toEqual([1, 2, 3].map((row) => expected.map(([, values]) => values[row])));
      const given = (part: string, value: number) => (printed.includes(part) ? value : undefined);
      expect(records[0], printed.join()).toMatchObject({
        timeMs: given('timestamp', 1.7e12),
        partition: given('partition', 3),
        offset: given('offset', 7),
      });
    }
  });

  it('keeps a separator that is part of a key', async () => {
    expect((await read(save('eu:7:{"id":1}\neu:8:null\nus:9:{"id":{"a":2}}\n'), ['@key'])).rows.flat()).toEqual([
      'eu:7',
      'eu:8',
      'us:9',
    ]);
  });

  it('joins the lines of a value', async () => {
    const file = save('Partition:0\ta\t{\n "id": 1\n}\nPartition:1\tb\t{"id":2}\n');
    expect((await read(file, ['@key', 'id'])).rows).toEqual([
      ['a', '1'],
      ['b', '2'],
    ]);
  });

  it('reads plain values once the format is named', async () => {
    expect((await read({ files: [save('a\tone\nb\ttwo\n')], format: 'console' }, ['@key'])).rows.flat()).toEqual([
      'a',
      'b',
    ]);
  });

  it('names a torn line', async () => {
    const file = save('Partition:0\ta\t{"id":1}\nPartition:0\tb\t{"id":1}\nPartition:1\tc');
    await expect(read(file, ['@key'])).rejects.toThrow(/line 3: the line lacks/);
  });
});

describe('other dumps', () => {
  it("looks through Kafka Connect's envelope in keys and values", async () => {
    const wrapped = (payload: unknown) => JSON.stringify({ schema: { type: 'struct' }, payload });
    const file = save(kcatDump([{ key: wrapped({ id: 1 }), value: wrapped({ after: { shop: 'a' } }) }]));
    expect((await read(file, ['@key.id', 'after.shop', 'payload.after.shop'])).rows).toEqual([['1', 'a', 'a']]);
  });

  it('restores the bytes of keys that Redpanda Console has decoded', async () => {
    const keys = [
      { payload: 200, encoding: 'uint', size: 8 },
      { payload: '/v8=', encoding: 'binary', size: 2 },
      { payload: { id: 1 }, encoding: 'json', size: 9, rawPayload: btoa('{"id": 1}') },
    ];
    const file = save(JSON.stringify(keys.map((key) => ({ partitionID: 0, offset: 0, key }))));
    expect((await read(file, ['@key'])).hex.flat()).toEqual([
      '00000000000000c8',
      'feff',
      Buffer.from('{"id": 1}').toString('hex'),
    ]);
  });

  it("takes Kafka's timestamps as milliseconds, however small", async () => {
    expect((await read(save('CreateTime:5\ta\nCreateTime:30000\tb\n'), [])).times).toEqual([5, 30_000]);
  });

  it('takes a table with keys and partitions for a dump, and keeps its other columns', async () => {
    const { rows, records } = await read(save('key,partition,tenant\na,3.0,acme\n'), ['@key', 'key', 'tenant']);
    expect([rows[0], records[0].partition]).toEqual([['a', 'a', 'acme'], 3]);
  });

  it('does not take an event with a key and a value for a dump', async () => {
    expect((await read(save(jsonLines([{ key: 'a', value: 1 }])), ['key'])).traffic.hasOwnKeys).toBe(false);
  });
});
