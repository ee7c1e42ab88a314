import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { partitionFor } from '../../src/index.js';

export const START_MS = Date.UTC(2025, 2, 1, 9);

export function saveFile(content, name = 'dump.jsonl') {
  const directory = mkdtempSync(join(tmpdir(), 'keylane-audit-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, name), content);
  return join(directory, name);
}

/** Builds what `kcat -C -J` prints, with one record a second. */
export class Dump {
  lines = [];
  #ends = new Map();

  add(key, partition, value = {}, topic = 'orders') {
    const offset = this.#ends.get(`${topic} ${partition}`) ?? 0;
    this.#ends.set(`${topic} ${partition}`, offset + 1);
    const ts = START_MS + 1000 * this.lines.length;
    const payload = typeof value === 'string' ? value : JSON.stringify(value);
    const text = key === null ? null : Buffer.from(key).toString('latin1');
    this.lines.push(JSON.stringify({ topic, partition, offset, tstype: 'create', ts, broker: 1, key: text, payload }));
    return this;
  }

  write(keys, partitions, scheme = 'java', topic = 'orders') {
    for (const key of keys) this.add(key, partitionFor(key, partitions, scheme as never), {}, topic);
    return this;
  }

  /** kcat prints bytes above 127 as they are. */
  get bytes() {
    return Buffer.from(`${this.lines.join('\n')}\n`, 'latin1');
  }
}
