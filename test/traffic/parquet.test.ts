import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { read, scratchFiles } from './support.js';

const save = scratchFiles();
/** The same 60 made-up rows in two row groups, written by Apache Arrow. */
const fixture = (codec: string) => fileURLToPath(new URL(`fixtures/orders-${codec}.parquet`, import.meta.url));

describe('Parquet', () => {
  it.each(['snappy', 'gzip', 'zstd', 'lz4', 'brotli'])('reads exact values compressed with %s', async (codec) => {
    const fields = ['customer', 'id', 'account', 'amount', 'shop.region', 'hour(created)', 'blob'];
    const { rows, hex, times, traffic } = await read(fixture(codec), fields);
    expect(rows).toHaveLength(60);
    expect([0, 1, 59].map((row) => rows[row].slice(0, -1))).toEqual([
      ['007', '9007199254740992', '12345678901234567890123', '-0.05', 'us', '2024-01-31T09:00:00Z'],
      ['7', '9007199254740993', '12345678901234567890124', '-0.04', null, '2024-01-31T09:00:00Z'],
      [null, '9007199254740993', '12345678901234567890126', '0.54', 'eu', '2024-01-31T10:00:00Z'],
    ]);
    expect(hex.slice(0, 2).map((row) => row.at(-1))).toEqual(['fe', 'ff']);
    expect(times[41]).toBe(Date.UTC(2024, 0, 31, 10, 22));
    expect(traffic).toMatchObject({ format: 'Parquet', timeField: 'created' });
  });

  it('reads a gzipped file, which cannot be read by position', async () => {
    const { rows } = await read(save(gzipSync(readFileSync(fixture('snappy')))), ['customer']);
    expect(rows.slice(0, 3)).toEqual([['007'], ['7'], ['müller']]);
  });

  it('names a file that is cut short or damaged', async () => {
    const whole = readFileSync(fixture('gzip'));
    await expect(read(save(whole.subarray(0, 900)), ['id'])).rejects.toThrow(/Parquet that is cut short/);
    await expect(read(save(Buffer.from(whole).fill(7, 30, 400)), ['customer'])).rejects.toThrow(/damaged/);
  });

  it('suggests the nearest field', async () => {
    await expect(read(fixture('snappy'), ['region'])).rejects.toThrow('Did you mean "shop.region"?');
  });

  it('takes a CSV whose first column is called PAR1 for CSV', async () => {
    expect((await read(save('PAR1\tb\nx\ty\n'), ['PAR1'])).rows).toEqual([['x']]);
  });
});
