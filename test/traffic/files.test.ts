import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { parseTime } from '../../src/traffic/fields/times.js';
import { jsonLines, kcatDump, read, scratchFiles } from './support.js';

const save = scratchFiles();
const FIELDS = ['customer', 'city'];
const ROWS = [
  ['007', 'Köln'],
  ['7', 'St. Louis'],
  [null, 'Oslo'],
];
const CSV = 'customer,city,amount\n007,Köln,1\n7,St. Louis,2\n,Oslo,3\n';
const RECORDS = ROWS.map(([customer, city]) => ({ customer, city }));
const JSONL = jsonLines(RECORDS);

describe('a file as people save it', () => {
  it.each(
    Object.entries({
      plain: CSV,
      gzipped: gzipSync(CSV),
      semicolons: CSV.replaceAll(',', ';').replace('2\n', '2,5\n'),
      tabs: CSV.replaceAll(',', '\t'),
      'a stated separator': `sep=|\n${CSV.replaceAll(',', '|')}`,
      'spaces after commas': CSV.replaceAll(',', ', '),
      'a byte order mark and CR LF': `\ufeff${CSV.replaceAll('\n', '\r\n')}`,
      'CR alone': CSV.replaceAll('\n', '\r'),
      'a title': `Orders, January\n\n${CSV}`,
      'groups of columns above the header': `Who,,What\n${CSV}`,
      'a padded title': `Orders,,\n,,\n${CSV}`,
      'empty rows': `${CSV.replace('\n7', '\n,,\n\n7')}\n \n`,
      'a header in capitals': CSV.replace('customer,city', 'Customer, CITY '),
      'a repeated header': CSV.replace('\n7', '\ncustomer,city,amount\n7'),
      'a separator at the end of rows': CSV.replace(/(\d)\n/g, '$1,\n'),
      'units and a total': `${CSV.replace('\n', '\n,,EUR\n')}Total,,6\n`,
      'a column without a name': CSV.replace('amount', ''),
      'indented JSON Lines': JSONL.replaceAll('{', '\t{'),
      'an array with leading commas': `[ ${JSONL.trim().replaceAll('\n', '\n, ')}\n]`,
      'a count of rows': `${CSV}(3 rows)\n`,
      'JSON Lines': JSONL,
      'JSON Lines with a mark, CR LF and gaps': `\ufeff${JSONL.replaceAll('\n', '\r\n\r\n')}`,
      'JSON Lines in a Markdown fence': `\`\`\`json\n${JSONL}\`\`\`\n`,
      "Python's NaN": JSONL.replace('null', 'NaN').replace('{', '{"ratio": -Infinity, '),
      'a JSON array': JSON.stringify(RECORDS),
      'an indented JSON array': JSON.stringify(RECORDS, undefined, 2),
      "Kafka Connect's envelope": jsonLines(
        RECORDS.map((payload) => ({ schema: { type: 'struct', fields: [] }, payload })),
      ),
    }),
  )('gives the same records with %s', async (_, content) => {
    expect((await read(save(content), FIELDS)).rows).toEqual(ROWS);
  });

  it('says what it passed over, and when ids have become floats', async () => {
    const { traffic } = await read(save('Report\nid,name,amount\n17.0,a,1\nTotal,,1\n'), ['id']);
    expect(traffic.notes.join(' ')).toMatch(/above the header.*written as floats.*totals/);
  });

  it('keeps a last record that is merely called total', async () => {
    expect((await read(save('kind,n\nnet,1\ntotal,2\n'), ['kind'])).rows.flat()).toEqual(['net', 'total']);
  });

  it('keeps a first record of words under a header with a gap', async () => {
    expect((await read(save('id,,city\na,b,Rome\nc,d,Bern\ne,f,Oslo\n'), ['id'])).rows.flat()).toEqual(['a', 'c', 'e']);
  });

  it('offers no field of a document that only wraps its records', async () => {
    const fieldsOf = async (document) => (await read(save(JSON.stringify(document)), [])).traffic.fields;
    expect(await fieldsOf({ count: 3, data: RECORDS })).toEqual([]);
    expect(await fieldsOf({ order: 'o-1', items: [{ sku: 1 }] })).toMatchObject([{ name: 'order' }]);
  });

  it('takes no large record for a wrapper when another follows it', async () => {
    const order = { order: 'o-1', items: Array.from({ length: 40_000 }, () => ({ sku: 1 })) };
    const { traffic } = await read(save(jsonLines([order, order])), []);
    expect(traffic).toMatchObject({ fields: [{ name: 'order' }], notes: [] });
  });

  it('reads a console dump whose lines end in CR alone', async () => {
    const file = save('Partition:0\ta\t{}\rPartition:1\tb\t{}\r');
    expect((await read(file, ['@key'])).rows.flat()).toEqual(['a', 'b']);
  });

  it('reads a single column', async () => {
    expect((await read(save('id\na;1\nb\nc\n'), ['id'])).rows.flat()).toEqual(['a;1', 'b', 'c']);
  });

  it('reads several files as one, whatever their formats', async () => {
    const files = [save(''), save(CSV), save(gzipSync(JSONL)), save('city,customer\nRome,9\n')];
    const { rows, traffic } = await read({ files }, FIELDS);
    expect([traffic.name, rows]).toEqual(['4 files', [...ROWS, ...ROWS, ['9', 'Rome']]]);
  });

  it('stops at a limit, before a fault further on', async () => {
    expect((await read(save(`${JSONL}{"torn`), FIELDS, { limit: 2 })).rows).toEqual(ROWS.slice(0, 2));
  });
});

describe('fields', () => {
  it('keeps digits, follows paths, and joins and rounds parts', async () => {
    const file = save(
      '{"id":9007199254740993,"a":{"b":"x|y"},"c.d":"","t":"2024-01-31T09:59:59+01:00"}\n{"id":1.50}\n',
    );
    expect((await read(file, ['id', 'a.b+id', 'c.d', 'a', 'hour(t)', 'id+day(t)'])).rows).toEqual([
      [
        '9007199254740993',
        'x\\|y|9007199254740993',
        '',
        '{"b":"x|y"}',
        '2024-01-31T08:00:00Z',
        '9007199254740993|2024-01-31T00:00:00Z',
      ],
      ['1.50', null, null, null, null, null],
    ]);
  });

  it('finds a field that first appears late, after records of 1 MB', async () => {
    const file = save(jsonLines([{ pad: 'x'.repeat(1e6) }, { pad: 'x'.repeat(5e6) }, { late: 1 }]));
    expect((await read(file, ['late'])).rows.flat()).toEqual([null, null, '1']);
  });

  it('reads objects that use ids as names', async () => {
    const file = save(jsonLines(Array.from({ length: 6000 }, (_, n) => ({ [`user-${n}`]: 1, id: n }))));
    expect((await read(file, ['id'])).rows.at(-1)).toEqual(['5999']);
  });
});

describe('times', () => {
  it.each([
    '2024-01-31 21:05',
    '2024/01/31 21:05:00 UTC',
    '2024-01-31T22:05:00+0100',
    '2024-01-31 16:05:00.000-05',
    '31.01.2024 21:05',
    '31/01/24 21:05',
    'Jan 31, 2024 9:05 PM',
    '31-Jan-2024 21:05',
    'Wed, 31 Jan 2024 21:05:00 GMT',
    'Wed Jan 31 21:05:00 UTC 2024',
    'January 31st, 2024 at 9:05 p.m.',
    '20240131T210500Z',
    '20240131210500',
    '202401312105',
    '1706735100',
    '1706735100000',
    '1706735100000000',
    '1706735100000000000',
    '45322.878472',
  ])('reads %s', (text) => {
    expect(parseTime(text, 'dmy')).toBe(Date.UTC(2024, 0, 31, 21, 5));
  });

  it.each(['2023-02-29', '2024-13-01', '2024-01-31 25:61', 'order 5 12', '1.2.3', '01/02/2024', ''])(
    'takes "%s" for no time',
    (text) => {
      expect(parseTime(text)).toBeNaN();
    },
  );

  it('reads on until a date shows whether the month comes first', async () => {
    const { times } = await read(save(`at,id\n${'01/02/2024,a\n'.repeat(3000)}01/13/2024,b\n`), []);
    expect(times[0]).toBe(Date.UTC(2024, 0, 2));
  });

  it('never guesses the order of a date', async () => {
    const files = [save('at,id\n01/02/2024,a\n')];
    await expect(read({ files }, ['day(at)'])).rejects.toThrow(/such as 01\/02\/2024.*--date-order/);
    const unasked = await read({ files }, ['id']);
    expect([unasked.times, unasked.traffic.notes.join()]).toEqual([
      [undefined],
      expect.stringContaining('--date-order'),
    ]);
    expect((await read({ files, dateOrder: 'dmy' }, [])).times).toEqual([Date.UTC(2024, 1, 1)]);
  });
});

describe('bad input gets one clear message', () => {
  const filler = jsonLines(Array.from({ length: 40_000 }, () => RECORDS[0]));
  it.each<[string, string | Buffer, string, RegExp]>([
    ['an unknown column', CSV, 'custmer', /no field "custmer"\. Did you mean "customer"\?/],
    ['an unknown path', JSONL, 'cty', /no field "cty"\. Did you mean "city"\?/],
    ['@key in a plain file', JSONL, '@key', /Only a dump/],
    ['a missing header', '2024-01-31,a\n2024-02-01,b\n', 'city', /taken as the header, but looks like a record/],
    ['records within a document', JSON.stringify({ data: RECORDS }), 'city', /jq -c '\.data\[\]'/],
    ['an unknown function', CSV, 'week(city)', /second\(\), minute\(\), hour\(\) or day\(\)/],
    ['a field that is no time', CSV, 'hour(city)', /record 1: city is "Köln", which is not a time/],
    [
      'a torn line in a later block',
      `${filler}{"customer":"7\n${JSONL}`,
      'city',
      /line 40001: the JSON record is cut short/,
    ],
    ['invalid JSON', `${JSONL}{"a":1,}\n`, 'city', /line 4: the JSON is not valid at byte 8/],
    ['a torn row', `Title\n${CSV}8,Ber`, 'city', /line 6: the row has 2 cells and the header has 3/],
    ['an unquoted separator', `${CSV}8,Washington, DC,4\n`, 'city', /line 5: the row has 4 cells/],
    ['an open quote', `${CSV}8,"Bern,4\n9,Rome,5\n`, 'city', /line 5: a quoted cell is never closed/],
    ['a cut gzip file', gzipSync(filler).subarray(0, 500), 'city', /gzip data is cut short/],
    ['a binary file', Buffer.from('PK\x03\x04\x14\0\0\0'), 'city', /not UTF-8 text/],
    ['UTF-16', Buffer.from(`\ufeff${JSONL}`, 'utf16le'), 'city', /iconv -f UTF-16/],
    ['an Avro container', 'Obj\x01\x04\x16avro.schema{"type":"string"}', 'city', /an Avro container file\. Turn it/],
    ['a list within an object', JSON.stringify({ page: { rows: RECORDS } }), 'city', /jq -c '\.page\.rows\[\]'/],
    [
      'a list too long to hold',
      `{"data":[${'{"city":"Rome"},'.repeat(22e5)}{}]}`,
      'city',
      /32 MiB.*jq -c '\.data\[\]'/,
    ],
    ['too many columns', 'a,'.repeat(30_000), 'city', /more than 20000 columns/],
    ['deep nesting', `${JSONL}{"a":${'['.repeat(1e6)}`, 'city', /line 4: .* more than 256 levels/],
    ['an endless line', `${JSONL}{"a":"${'x'.repeat(34e6)}"}`, 'city', /line 4: the record is longer than 32 MiB/],
  ])('for %s', async (_, content, field, message) => {
    await expect(read(save(content), [field])).rejects.toThrow(message);
  });

  it('for a missing file, before any other is read', async () => {
    await expect(read({ files: [save('{"torn'), 'gone.csv'] }, ['a'])).rejects.toThrow(
      'Cannot read gone.csv: there is no such file',
    );
  });

  it('for a dump among plain files', async () => {
    await expect(read({ files: [save(CSV), save(kcatDump([{}]))] }, ['city'])).rejects.toThrow(
      /is a dump of a topic and .* is not/,
    );
  });
});
