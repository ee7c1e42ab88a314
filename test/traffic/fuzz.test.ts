import { parse as parseCsv } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { KeylaneError } from '../../src/errors.js';
import { parseTime, TimeReader } from '../../src/traffic/fields/times.js';
import { JsonScanner } from '../../src/traffic/json/scanner.js';
import { Table, viewOf } from '../../src/traffic/table.js';
import { BlockParser } from '../../src/traffic/text/block-parser.js';
import { BlockReader } from '../../src/traffic/text/block-reader.js';
import { openBytes } from '../../src/traffic/text/byte-source.js';
import type { Layout } from '../../src/traffic/text/layout.js';
import { kcatDump, read, scratchFiles } from './support.js';

const save = scratchFiles();
/** For a longer hunt: FUZZ_SEED=2 FUZZ_SCALE=50. fast-check prints the seed of a failure. */
const runs = (count: number) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: count * Number(process.env.FUZZ_SCALE ?? 1),
});

const jobFor = (names: string[]) => ({
  width: names.length,
  outer: names.map((name, at) => [name, at] as const),
  derived: [],
});
const rowsOf = (table: Table) =>
  Array.from({ length: table.count }, (_, row) =>
    Array.from({ length: table.width }, (_, column) => table.text(column, row)),
  );

/** Gives the rows, or undefined for a refusal. */
function parserOf(layout: Layout, names: string[]) {
  const [parser, table] = [new BlockParser(layout, jobFor(names)), new Table(names.length)];
  return (text: string) => {
    table.clear();
    const end = table.reserve(3 * text.length).write(text);
    return parser.parse(table, { end, isLast: true, maxRows: 1e6 }).problem ? undefined : rowsOf(table);
  };
}

async function readInBlocks(text: string, layout: Layout, names: string[], blockBytes: number) {
  const source = await openBytes(save(text, 'blocks'));
  const rows = [];
  try {
    for await (const { table } of new BlockReader(source, layout, jobFor(names), blockBytes).chunks(0))
      rows.push(...rowsOf(table));
    return rows;
  } catch (error) {
    return (error as Error).message.replace(/.*blocks, /, '');
  } finally {
    source.close();
  }
}

const textOf = (units: string[], maxLength = 12) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const edits = (units: string[]) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(2), textOf(units, 2)), { minLength: 1, maxLength: 3 });
const edited = (text: string, changes: [number, number, string][]) =>
  changes.reduce(
    (now, [at, cut, put]) => now.slice(0, at % (now.length + 1)) + put + now.slice((at % (now.length + 1)) + cut),
    text,
  );

describe('the JSON scanner, against JSON.parse', () => {
  const PATHS = ['a', 'b', 'a.b', 'a.a.é', 'customer_id', 'b.customer_id'];
  const layout = { kind: 'json', isArray: false, hasRecordPerLine: true } as const;
  const names = fc.constantFrom('a', 'b', 'é', 'customer_id', 'customer_ie', 'a rather long name of a member', '', '"');
  const strings = fc.oneof(textOf([...'ab "\\/\n\0{}:,é東😀']), fc.string({ unit: 'binary', maxLength: 20 }));
  const { record } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(
        strings,
        fc.integer(),
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        fc.boolean(),
        fc.constant(null),
      ),
      tie('record'),
      fc.array(tie('value'), { maxLength: 3 }),
    ),
    record: fc.dictionary(names, tie('value'), { maxKeys: 5 }),
  }));
  const escaped = (text: string) =>
    text.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const documents = fc.tuple(record, fc.constantFrom('', ' ', '\t'), fc.boolean()).map(([value, indent, escapes]) => {
    const text = JSON.stringify(value, undefined, indent);
    return escapes ? escaped(text) : text;
  });
  const valueAt = (value, path: string) => path.split('.').reduce((inner, name) => inner?.[name], value) ?? null;
  function expectSame(cells: (string | null)[], parsed: unknown) {
    const values = PATHS.map((path) => valueAt(parsed, path));
    const found = cells.map((cell, at) => (cell === null || typeof values[at] === 'string' ? cell : JSON.parse(cell)));
    expect(found).toEqual(values.map((value) => (typeof value === 'string' ? Buffer.from(value).toString() : value)));
  }

  it('finds the same fields, whatever shapes it has learned before', () => {
    const parse = parserOf(layout, PATHS);
    const property = fc.property(documents, (text) => expectSame(parse(text)?.[0] ?? [], JSON.parse(text)));
    fc.assert(property, runs(3000));
  });

  it('refuses a damaged record exactly when JSON.parse does', () => {
    const parse = parserOf(layout, PATHS);
    const property = fc.property(documents, edits([...'{}[]",:\\ 01-.eEtunl\n\0']), (text, changes) => {
      const damaged = `{"a":${edited(text, changes)},"z":0}`;
      const rows = parse(damaged);
      // The damage may have made two records of one.
      fc.pre(rows === undefined || rows.length === 1);
      if (rows) expect(() => JSON.parse(damaged)).not.toThrow();
      else expect(() => JSON.parse(damaged)).toThrow();
    });
    fc.assert(property, runs(6000));
  });

  describe('with code written for the shape of a large input', () => {
    // An object that is wanted both whole and by its members is never given such code.
    const paths = ['a.a.é', 'a.b', 'b', 'é', 'customer_id'];
    function outcomeOf(text: string, isOfLargeInput: boolean, isLast = true) {
      const table = new Table(paths.length, 4);
      // What an earlier block left must not show through.
      table.cells.fill(1);
      const end = table.reserve(3 * text.length).write(text);
      const block = { end, isLast, maxRows: 1e6, isOfLargeInput };
      const result = new BlockParser(layout, jobFor(paths)).parse(table, block);
      return { ...result, rows: rowsOf(table), sizes: [...table.numbers.subarray(0, table.count)] };
    }

    it('gives the same rows, sizes, lines and faults as without', () => {
      const changes = fc.array(fc.option(edits([...'{}[]",:\\ 01-.eEtunl\n\r\0é', 'null']), { freq: 2 }), {
        maxLength: 4,
      });
      const gaps = fc.constantFrom('\n', '\r\n', '\r', ',\n  ', '');
      const property = fc.property(
        documents,
        documents,
        changes,
        gaps,
        fc.boolean(),
        (text, other, all, gap, isLast) => {
          const nulled = text.replace(/(?<=: ?)(?:"[^"\\]*"|\d+)/, 'null');
          const damaged = all.map((each) => (each ? edited(gap + text, each) : gap + text)).join('');
          const input = [text, text, text, nulled, other, text].join(gap) + damaged;
          expect(outcomeOf(input, true, isLast)).toEqual(outcomeOf(input, false, isLast));
        },
      );
      fc.assert(property, runs(3000));
    });

    it('leaves few records to the scanner, even after the shape has changed', () => {
      const scans = vi.spyOn(JsonScanner.prototype, 'scanObject');
      const first = '{"a":{"b":"x"},"c":1}\n'.repeat(10);
      const text =
        first + '{"customer_id":"c","n":-1.5,"list":[{}]}\n{"customer_id":null,"n":2,"list":"\\n"}\n'.repeat(5000);
      expect(outcomeOf(text, true).rows).toHaveLength(10_010);
      expect(scans.mock.calls.length).toBeLessThan(1100);
      scans.mockRestore();
    });
  });

  it('gives the same rows, or names the same line, wherever blocks are cut', async () => {
    const cases = [
      fc.array(documents, { maxLength: 8 }),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.boolean(),
      fc.integer({ min: 8, max: 90 }),
    ] as const;
    const property = fc.asyncProperty(...cases, async (texts, lineEnd, isTorn, blockBytes) => {
      const text = [...texts, isTorn ? '{"a":' : ''].join('\n').replaceAll('\n', lineEnd);
      const found = await readInBlocks(text, layout, PATHS, blockBytes);
      if (isTorn) expect(found).toContain(`line ${text.split(lineEnd).length}: the JSON record is cut short`);
      else for (const [row, document] of texts.entries()) expectSame(found[row] as string[], JSON.parse(document));
    });
    await fc.assert(property, { ...runs(300), examples: [[['{"a":1}'], '\r\n', true, 8]] });
  });
});

describe('the CSV scanner, against csv-parse', () => {
  const NAMES = ['x', 'y', 'z'];
  const UNITS = [...'ab,;\t"\né\0-', '""'];
  const separators = fc.constantFrom(',', ';', '\t', '|');
  const layoutFor = (separator: string): Layout => ({
    kind: 'csv',
    separator: separator.charCodeAt(0),
    isSpaced: false,
    names: NAMES,
    header: 'x,y,z',
  });
  const cells = fc.tuple(textOf([...UNITS, ' ', '\r\n']), fc.boolean());
  const files = fc.tuple(
    fc.array(fc.tuple(cells, cells, cells), { maxLength: 10 }),
    separators,
    fc.constantFrom('\n', '\r\n', '\r'),
    fc.boolean(),
  );
  const write = (rows: [string, boolean][][], separator: string, lineEnd: string, isEnded: boolean) => {
    const cellText = ([cell, isQuoted]: [string, boolean]) =>
      isQuoted || /[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
    return rows.map((row) => row.map(cellText).join(separator)).join(lineEnd) + (isEnded ? lineEnd : '');
  };
  const oracle = (text: string, delimiter: string, options = {}) =>
    (
      parseCsv(text, {
        delimiter,
        record_delimiter: ['\r\n', '\n', '\r'],
        relax_column_count: true,
        ...options,
      }) as string[][]
    )
      .filter((row) => row.some((cell) => cell !== ''))
      .map((row) => row.map((cell) => cell || null));

  it('reads the same cells wherever blocks are cut', async () => {
    const property = fc.asyncProperty(files, fc.integer({ min: 8, max: 90 }), async (file, blockBytes) => {
      const text = write(...file);
      expect(await readInBlocks(text, layoutFor(file[1]), NAMES, blockBytes)).toEqual(oracle(text, file[1]));
    });
    await fc.assert(property, runs(400));
  });

  it('reads damaged text as csv-parse does, or refuses it', () => {
    const parse = parserOf(layoutFor(','), NAMES);
    let accepted = 0;
    const property = fc.property(files, edits(UNITS), ([rows, , lineEnd, isEnded], changes) => {
      const text = edited(write(rows, ',', lineEnd, isEnded), changes).replace(/[ \0]/g, '_');
      const found = parse(text);
      if (!found) return;
      accepted++;
      const expected = oracle(text, ',', { relax_quotes: true }).filter((row) => row.length > 1 || row[0]?.trim());
      expect(found).toEqual(expected.map((row) => row.slice(0, 3)));
      expect(expected.flatMap((row) => row.slice(3)).filter(Boolean)).toEqual([]);
    });
    fc.assert(property, runs(3000));
    expect(accepted).toBeGreaterThan(300);
  });
});

describe('dumps', () => {
  const bytes = fc.option(fc.uint8Array({ maxLength: 24 }).map((array) => Buffer.from(array)));
  const values = fc.oneof(
    bytes,
    fc.string().map((id) => Buffer.from(JSON.stringify({ id }))),
  );
  const records = fc.array(fc.record({ key: bytes, value: values, partition: fc.nat(50) }), {
    minLength: 1,
    maxLength: 8,
  });

  it('give back any key and value byte for byte', async () => {
    const property = fc.asyncProperty(records, async (written) => {
      const { records: found } = await read(save(kcatDump(written), 'dump'), ['@key', '@value']);
      expect(found.map(({ fields, partition }) => [...fields, partition])).toEqual(
        written.map(({ key, value, partition }) => [key, value, partition]),
      );
    });
    await fc.assert(property, runs(150));
  });

  it('give an answer or a clear error, however they are damaged', async () => {
    const samples = [
      kcatDump([{ key: 'a', value: '{"id":"\\u00e9"}' }, { value: '{"id":[1]}' }])
        .toString()
        .replace('"key"', '"headers":["h","1"],"key"'),
      'CreateTime:1\tPartition:0\tOffset:0\th:1\ta\t{"id":1}\nCreateTime:2\tPartition:1\tOffset:0\tNO_HEADERS\tnull\tnull\n',
      'timestamp,partitionID,offset,key,value,keySize,valueSize\n1,0,0,a,{"id":1;"b":2},1,14\n2,1,0,,,,\n',
      '[{"partitionID":0,"offset":0,"key":{"payload":"12","encoding":"uint","size":4},"value":{"payload":{"id":1},"size":8}}]',
    ];
    const property = fc.asyncProperty(
      fc.constantFrom(...samples),
      edits([...'{}[]",:;\\\t\n\r 09-\0é', '9999999999']),
      async (text, changes) => {
        const outcome = await read(save(edited(text, changes), 'dump'), ['@key', 'id', '@header.h']).catch(
          (error) => error,
        );
        if (outcome instanceof Error) expect(outcome, outcome.stack).toBeInstanceOf(KeylaneError);
        else expect(outcome.records.every(({ sizeBytes }) => sizeBytes >= 0)).toBe(true);
      },
    );
    await fc.assert(property, runs(500));
  });
});

it('reads ISO times as Date.parse does, by the quick way and the general one', () => {
  const dates = fc.date({ min: new Date('1000-01-01'), max: new Date('9999-12-30'), noInvalidDate: true });
  const reader = new TimeReader(undefined);
  const property = fc.property(
    dates,
    fc.constantFrom(19, 21, 22, 23),
    fc.constantFrom('Z', '+05:30', '-08:00'),
    (date, length, zone) => {
      const text = date.toISOString().slice(0, length) + zone;
      const bytes = Buffer.from(text);
      expect([reader.read(bytes, viewOf(bytes), 0, text.length), parseTime(text)]).toEqual([
        Date.parse(text),
        Date.parse(text),
      ]);
    },
  );
  fc.assert(property, runs(1000));
});

it('reads a damaged ISO time by the quick way as by the general one', () => {
  const [reader, intact] = [new TimeReader(undefined), '2024-02-29T23:59:59.999Z'];
  for (let at = 16; at < intact.length; at++) {
    for (let byte = 0; byte < 256; byte++) {
      const bytes = Buffer.from(intact).fill(byte, at, at + 1);
      expect(reader.read(bytes, viewOf(bytes), 0, bytes.length), `${bytes}`).toBe(parseTime(`${bytes}`));
    }
  }
});
