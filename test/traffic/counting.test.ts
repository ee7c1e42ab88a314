import { describe, expect, it } from 'vitest';
import { countTraffic, discoverCandidates, type KeyCounts, keyAt } from '../../src/analysis/counting/index.js';
import { KeyTable } from '../../src/analysis/counting/key-table.js';
import { seededRandom } from '../../src/random.js';
import { openTraffic } from '../../src/traffic/index.js';
import { viewOf } from '../../src/traffic/table.js';
import { jsonLines, kcatDump, scratchFiles } from './support.js';

const save = scratchFiles();
const count = async (content: string | Buffer, options) =>
  countTraffic(await openTraffic({ files: [save(content)] }), options);
const nameOf = (keys: KeyCounts, id: number) => Buffer.from(keyAt(keys, id)).toString('latin1');

function addTo(tally: Map<string, number>, keys: KeyCounts) {
  for (let id = 0; id < keys.count; id++)
    tally.set(nameOf(keys, id), (tally.get(nameOf(keys, id)) ?? 0) + keys.records[id]);
  return tally;
}

/** Keys of many lengths: one hot, some null, and a long tail. */
const random = seededRandom(1);
const KEYS = Array.from({ length: 150_000 }, () => {
  const [dice, number] = [random(), Math.floor(random() * 60_000)];
  return dice < 0.1 ? 'hot' : dice < 0.15 ? null : `${'k'.repeat(number % 20)}${number}`;
});
const FILE = jsonLines(KEYS.map((key, row) => ({ key, row, time: 1.7e12 + row })));
const TRUTH = new Map<string, number>();
for (const key of KEYS) if (key !== null) TRUTH.set(key, (TRUTH.get(key) ?? 0) + 1);
const NULLS = KEYS.filter((key) => key === null).length;

describe('counting', () => {
  it('counts every key exactly, in order of first appearance', async () => {
    const counts = await count(FILE, { candidates: ['key'] });
    const [{ keys, distinct, missing, missingBytes, sketch }] = counts.candidates;
    expect(JSON.stringify([...addTo(new Map(), keys)])).toBe(JSON.stringify([...TRUTH]));
    expect({ distinct, missing, sketch }).toEqual({ distinct: TRUTH.size, missing: NULLS, sketch: undefined });
    expect(missingBytes).toBe(FILE.match(/\{"key":null.*/g)?.join('').length);
    expect(counts.time).toEqual({
      field: 'time',
      firstMs: 1.7e12,
      lastMs: 1.7e12 + KEYS.length - 1,
      records: KEYS.length,
    });
  });

  it('tells apart keys that differ in any one byte, or only in length', async () => {
    const keys = Array.from({ length: 41 }, (_, length) => length).flatMap((length) =>
      Array.from({ length: length + 1 }, (_, at) => Buffer.alloc(length).fill(0xff, at, Math.min(length, at + 1))),
    );
    const { candidates } = await count(kcatDump([...keys, ...keys].map((key) => ({ key }))), {});
    expect([...candidates[0].keys.records]).toEqual(keys.map(() => 2));
  });

  it('tells apart long keys whose hashes are equal', () => {
    const [rows, length] = [300_000, 16];
    const bytes = new Uint8Array(
      Int32Array.from({ length: 4 * rows + 8 }, (_, at) => (at % 4 ? random() * 2 ** 32 : at)).buffer,
    );
    const starts = Int32Array.from({ length: rows + 1 }, (_, row) => row * length);
    const table = new KeyTable();
    table.add(viewOf(bytes), { starts, ends: starts.subarray(1) }, new Float64Array(rows), rows);
    expect(new Set(table.hashes.subarray(0, rows)).size).toBeLessThan(rows);
    expect(table.count).toBe(rows);
  });

  it('finds short and long keys again after others were let go', () => {
    const keys = Array.from({ length: 6000 }, (_, n) => `${n}`.padEnd(n % 40, '-'));
    const bytes = Buffer.from(keys.join('') + ' '.repeat(32));
    const starts = new Int32Array(keys.length + 1);
    for (const [row, key] of keys.entries()) starts[row + 1] = starts[row] + key.length;
    const table = new KeyTable();
    const sizes = new Float64Array(keys.length).fill(10);
    const add = () => table.add(viewOf(bytes), { starts, ends: starts.subarray(1) }, sizes, keys.length);
    add();
    table.retain(Uint8Array.from(keys, (_, id) => Number(id % 3 === 0)));
    const [ids, counts] = [add(), table.counts()];
    expect(counts.count).toBe(keys.length);
    expect(keys.map((_, row) => [`${Buffer.from(keyAt(counts, ids[row]))}`, counts.bytes[ids[row]]])).toEqual(
      keys.map((key, row) => [key, row % 3 === 0 ? 20 : 10]),
    );
  });

  it('reports each record once when it sketches, and keeps the hot key and the sample true', async () => {
    const seen = new Map<string, number>();
    const options = {
      candidates: ['key'],
      maxKeys: 4000,
      maxSampledRows: 2000,
      onEvicted: (_, lost) => addTo(seen, lost),
    };
    const { candidates, sample } = await count(FILE, options);
    const [{ keys, distinct, missing, sketch, sampledKeyIds }] = candidates;
    expect(keys.count).toBeLessThan(8000);
    expect(seen.has('hot')).toBe(false);
    expect(Math.max(...seen.values())).toBeLessThanOrEqual(sketch?.maxUndercount ?? 0);
    expect(addTo(new Map(), keys).size).toBe(keys.count);
    addTo(seen, keys);
    expect([...TRUTH].filter(([key, records]) => seen.get(key) !== records)).toEqual([]);
    expect(Math.abs(distinct / TRUTH.size - 1)).toBeLessThan(0.015);
    expect(missing).toBe(NULLS);

    const rows = Array.from(sample.timesMs, (time) => time - 1.7e12);
    expect(Array.from(sampledKeyIds, (id) => (id < 0 ? null : nameOf(keys, id)))).toEqual(rows.map((row) => KEYS[row]));
    expect(rows.length).toBeGreaterThan(900);
    expect(rows.filter((row) => row < KEYS.length / 2).length / rows.length).toBeCloseTo(0.5, 1);
  });

  it('finds entities that a key splits or scatters', async () => {
    const file = 'order,customer\no1,a\no1,a\no2,a\no2,b\no3,\no4,\no4,c\no5,\no5,\n,d\n';
    const { candidates, orderBy } = await count(file, { candidates: ['customer', 'order'], orderBy: 'order' });
    expect(candidates[0].order).toEqual({
      splitEntities: 1,
      scatteredEntities: 2,
      brokenEntities: 3,
      example: new TextEncoder().encode('o2'),
    });
    expect(candidates[1].order?.brokenEntities).toBe(0);
    expect(orderBy).toEqual({ name: 'order', entities: 5, missing: 1, complete: true });
  });

  it('follows order through a sketch', async () => {
    const rows = Array.from({ length: 120_000 }, (_, row) => `order-${row % 60_000},customer-${row % 60_000}\n`);
    const options = { candidates: ['customer'], orderBy: 'order', maxKeys: 1000, maxSampledRows: 100 };
    const [{ order, sketch }] = (await count(`order,customer\n${rows.join('')}order-7,other\n`, options)).candidates;
    expect([order?.splitEntities, sketch === undefined]).toEqual([1, false]);
  });

  it('counts where the records of each topic lie', async () => {
    const records = [
      { key: 'x', topic: 'small' },
      { key: 'a', partition: 2 },
      { key: 'a', partition: 2 },
      { key: 'a' },
      {},
    ];
    const [busiest, other] = (await count(kcatDump(records), {})).observed ?? [];
    expect([busiest.topic, busiest.records, other.topic]).toEqual(['t', [2, 0, 2], 'small']);
    const { placements } = busiest;
    expect([0, 1].map((id) => [nameOf(placements, id), placements.partitions[id], placements.records[id]])).toEqual([
      ['a', 2, 2],
      ['a', 0, 1],
    ]);
  });

  it('offers identifiers and labels as candidates, but no times, measures or flags', async () => {
    const file =
      'at,customerId,country,amount,quantity,paid\n2024-01-01,17.0,DE,1.5,2,true\n2024-01-02,18.0,FR,2.5,3,false\n';
    expect(discoverCandidates(await openTraffic({ files: [save(file)] }))).toEqual(['customerId', 'country']);
  });
});
