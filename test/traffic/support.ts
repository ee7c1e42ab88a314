import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { openTraffic, type ReadRequest, readRecords, type TrafficSource } from '../../src/traffic/index.js';

/** Gives a function that saves a file for the calling suite, and returns its path. */
export function scratchFiles() {
  const directory = mkdtempSync(join(tmpdir(), 'keylane-traffic-'));
  afterAll(() => rmSync(directory, { recursive: true, force: true }));
  let saved = 0;
  return (content: string | Uint8Array, name = `input-${saved++}`) => {
    writeFileSync(join(directory, name), content);
    return join(directory, name);
  };
}

export async function read(source: TrafficSource | string, fields: string[], request: Partial<ReadRequest> = {}) {
  const traffic = await openTraffic(typeof source === 'string' ? { files: [source] } : source);
  const records = [];
  for await (const batch of readRecords(traffic, { fields, ...request })) records.push(...batch);
  const as = (encoding: BufferEncoding) =>
    records.map((record) => record.fields.map((cell) => cell?.toString(encoding) ?? null));
  return { traffic, records, rows: as('utf8'), hex: as('hex'), times: records.map(({ timeMs }) => timeMs) };
}

export const jsonLines = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/** As `kcat -J` writes records: bytes above 127 stand raw. */
export function kcatDump(
  records: { key?: Buffer | string | null; value?: Buffer | string | null; partition?: number; topic?: string }[],
) {
  const raw = (bytes?: Buffer | string | null) => (bytes == null ? null : Buffer.from(bytes).toString('latin1'));
  const lines = records.map(({ key, value, partition = 0, topic = 't' }, offset) => {
    return {
      topic,
      partition,
      offset,
      tstype: 'create',
      ts: 1.7e12 + offset,
      broker: 1,
      key: raw(key),
      payload: raw(value),
    };
  });
  return Buffer.from(jsonLines(lines), 'latin1');
}
