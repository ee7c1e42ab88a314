import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { finishedBelow } from '../../src/consumer/checkpoint/checkpoint.js';
import { chooseCheckpoint } from '../../src/consumer/checkpoint/choose.js';
import { encodeCheckpoint, MAX_METADATA_CHARS, readCheckpoint } from '../../src/consumer/checkpoint/format.js';
import { identityHash } from '../../src/consumer/ordering.js';
import { crc32 } from '../../src/partitioning/hashes.js';

const SAMPLE = {
  offset: 41,
  end: 2_000_000,
  cursors: new Map([
    [-1358007374, 41],
    [7, 2_000_300],
  ]),
  identity: 'key',
};
const STORED = 'keylane:1:ObSpBinXiHoDa2V5rw5zsgAAAAAHg4t6.';
const HASH = -1109853183;

describe('the checkpoint format', () => {
  it('opens a stored checkpoint, also as other clients mangle it', () => {
    expect(encodeCheckpoint(SAMPLE)).toBe(STORED);
    for (const metadata of [STORED, STORED.slice(0, -1), `${STORED}\0`])
      expect(readCheckpoint({ offset: 41, metadata })).toEqual(SAMPLE);
  });

  it('keeps the hashes that stored checkpoints rely on', () => {
    const record = {
      offset: 9,
      key: Buffer.from('café'),
      value: Buffer.from('{"a":{"b":7}}'),
      headers: [['h', Buffer.from('7')]],
    };
    const hashes = ['key', 'partition', 'header:h', 'field:a.b', 'header:absent'].map((identity) =>
      identityHash(identity, record),
    );
    expect(hashes).toEqual([-1358007374, 0, HASH, HASH, -1358007374]);
    expect(identityHash('key', { ...record, key: null })).toBe(9);
  });

  it('refuses one for another offset, a newer one, and any damage', () => {
    expect(readCheckpoint({ offset: 42, metadata: STORED })).toBeUndefined();
    expect(readCheckpoint({ offset: 41, metadata: STORED.replace(':1:', ':2:') })).toBeUndefined();
    for (let i = 0; i < STORED.length - 2; i++) {
      const changed = STORED.slice(0, i) + (STORED[i] === 'A' ? 'B' : 'A') + STORED.slice(i + 1);
      for (const metadata of [changed, STORED.slice(0, i)])
        expect(readCheckpoint({ offset: 41, metadata })).toBeUndefined();
    }
  });

  it('gives a sound checkpoint or none for any bytes with a right checksum', () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 60 }), (bytes) => {
        const payload = Buffer.concat([Buffer.alloc(4), Buffer.from([5]), bytes]);
        payload.writeInt32BE(crc32(payload.subarray(4)) | 0);
        const checkpoint = readCheckpoint({ offset: 5, metadata: `keylane:1:${payload.toString('base64url')}.` });
        const offsets = checkpoint ? [checkpoint.end, ...checkpoint.cursors.values()] : [];
        expect(offsets.every((offset) => Number.isSafeInteger(offset) && offset >= 5)).toBe(true);
      }),
      { seed: 1, numRuns: 5000 },
    );
  });
});

describe('choosing a checkpoint', () => {
  it('never marks unfinished work as finished, fits its room, and is exact when it says so', () => {
    const log = fc.array(fc.record({ hash: fc.nat(60), isDone: fc.boolean() }), { maxLength: 300, size: 'max' });
    fc.assert(
      fc.property(log, fc.constantFrom(60, 200, MAX_METADATA_CHARS), (records, maxChars) => {
        const firstUnfinished = new Map();
        const ranAhead = new Map();
        for (const [offset, { hash, isDone }] of records.entries()) {
          if (firstUnfinished.has(hash)) continue;
          if (isDone) ranAhead.set(hash, offset + 1);
          else firstUnfinished.set(hash, offset);
        }
        const progress = { identity: 'key', readOffset: records.length, firstUnfinished, frontier: 0, ranAhead };
        const { checkpoint, metadata, complete } = chooseCheckpoint(progress, 0, maxChars);
        expect(metadata.length).toBeLessThanOrEqual(maxChars);
        expect(readCheckpoint({ offset: checkpoint.offset, metadata })).toEqual(checkpoint);
        expect(complete || maxChars < MAX_METADATA_CHARS).toBe(true);
        for (const [offset, { hash }] of records.entries()) {
          const isFinished = offset < (firstUnfinished.get(hash) ?? records.length);
          if (complete || !isFinished) expect(offset < finishedBelow(checkpoint, hash)).toBe(isFinished);
          if (!isFinished) expect(checkpoint.offset).toBeLessThanOrEqual(offset);
        }
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
