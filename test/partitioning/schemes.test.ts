import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { crc32, fnv1a, hashCode, legacyMurmur2, murmur2 } from '../../src/partitioning/hashes.js';
import { encodeKey, partitionFor, SCHEME_NAMES } from '../../src/partitioning/index.js';
import { formatKey } from '../../src/partitioning/key-text.js';
import { checkPartition, shareOfKeysMoved } from '../../src/partitioning/partition-for.js';
import { SCHEMES } from '../../src/partitioning/schemes.js';
import { describeShared, sharedPath } from '../support/helpers.js';

const withCode = (code) => expect.objectContaining({ code });
const nearlyText = fc
  .array(
    fc.constantFrom(0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xe0, 0xe1, 0xed, 0xf0, 0xf1, 0xf4, 0xf5),
  )
  .map((bytes) => Buffer.from(bytes));

describeShared('schemes against real clients', () => {
  it('match every vector, and refuse the negative and random ones', () => {
    const lines = readFileSync(sharedPath('data/partitioner-vectors.jsonl'), 'utf8').trim().split('\n');
    expect(lines).toHaveLength(300);
    for (const { keyHex, counts, partitions } of lines.map((line) => JSON.parse(line))) {
      expect(Object.keys(partitions).sort()).toEqual([...SCHEME_NAMES].sort());
      for (const scheme of SCHEME_NAMES) {
        const found = counts.map((count) => {
          try {
            return partitionFor(Buffer.from(keyHex, 'hex'), count, scheme);
          } catch (error) {
            return error.code;
          }
        });
        const expected = partitions[scheme]?.map((partition) => (partition < 0 ? 'INVALID_PARTITION' : partition));
        expect(found, `${scheme} ${keyHex}`).toEqual(expected ?? counts.map(() => 'NO_FIXED_PARTITION'));
      }
    }
  });
});

describe('schemes', () => {
  it('give the known hashes of café', () => {
    const key = Buffer.from('café');
    expect([murmur2(key), legacyMurmur2(key), crc32(key) >>> 0, fnv1a(key), hashCode(key)]).toEqual([
      -1358007374, -1430718309, 2561491637, -1473556407, 3045921,
    ]);
  });

  it('default to the Java client', () => {
    expect(['order-1', 'order-2', 'café', '東京', ''].map((key) => partitionFor(key, 12))).toEqual([10, 3, 6, 7, 9]);
    expect(partitionFor('order-1', 12, 'librdkafka')).toBe(7);
  });

  it('handle a hash of -2^31 as each client does', () => {
    expect(partitionFor('Hfma8K', 12, 'sarama')).toBe(8);
    expect(() => partitionFor('polygenelubricants', 12, 'java-hashcode')).toThrow(/-8 .* key polygenelubricants/);
  });

  it('read a range as they read the same bytes alone', () => {
    fc.assert(
      fc.property(nearlyText, nearlyText, nearlyText, (before, key, after) => {
        const range = [Buffer.concat([before, key, after]), before.length, before.length + key.length] as const;
        for (const scheme of SCHEMES) {
          expect([scheme.hash(...range), scheme.places(...range)]).toEqual([scheme.hash(key), scheme.places(key)]);
        }
      }),
    );
  });

  it('replace bad UTF-8 as Node does', () => {
    fc.assert(
      fc.property(nearlyText, (key) => hashCode(key) === hashCode(Buffer.from(key.toString()))),
      { numRuns: 3000 },
    );
  });

  it('place a string as its bytes', () => {
    const text = fc.oneof(fc.string({ maxLength: 300, size: 'max' }), fc.string({ unit: 'binary' }));
    fc.assert(fc.property(text, (key) => partitionFor(key, 1009) === partitionFor(Buffer.from(key), 1009)));
  });

  it('refuse a bad count, key or name', () => {
    for (const count of [0, -1, 1.5, Number.NaN, '12']) {
      expect(() => partitionFor('a', count)).toThrow(withCode('INVALID_OPTION'));
    }
    for (const key of [null, undefined, 42]) expect(() => partitionFor(key, 3)).toThrow(withCode('INVALID_KEY'));
    expect(() => partitionFor('a', 3, 'constructor')).toThrow(withCode('UNKNOWN_PARTITIONER'));
  });

  it('name the key when a partitioner gives an impossible partition', () => {
    for (const chosen of [-1, 0.5, 12, Number.NaN, undefined, '3', Promise.resolve(1)]) {
      expect(() => checkPartition(chosen, 12, Buffer.from('cus-1'), 'It')).toThrow(/key cus-1.*from 0 to 11/);
    }
  });

  it('predict the share of keys that a resize moves', () => {
    const keys = Array.from({ length: 20_000 }, (_, i) => `key-${i}`);
    const moved = keys.filter((key) => partitionFor(key, 12) !== partitionFor(key, 16));
    expect(moved.length / keys.length).toBeCloseTo(shareOfKeysMoved(12, 16), 1);
  });
});

describe('key encodings', () => {
  const hex = (...given) => Buffer.from(encodeKey(...given)).toString('hex');

  it("write what Java's serializers write", () => {
    expect([hex(42), hex(42, 'int32'), hex('-2', 'int32')]).toEqual(['3432', '0000002a', 'fffffffe']);
    expect(hex('9223372036854775807', 'int64')).toBe('7fffffffffffffff');
    expect(hex('0x00 FF', 'hex')).toBe('00ff');
    expect(hex('123E4567E89B12D3A456426614174000', 'uuid')).toBe(hex('123e4567-e89b-12d3-a456-426614174000'));
  });

  it.each([
    [2 ** 31, 'int32'],
    ['', 'int32'],
    ['1.5', 'int64'],
    [2 ** 53, 'int64'],
    [2n ** 63n, 'int64'],
    ['abc', 'hex'],
    ['zz', 'hex'],
    ['1234', 'uuid'],
  ])('refuse %s as %s', (key, encoding) => {
    expect(() => encodeKey(key, encoding)).toThrow(withCode('INVALID_KEY'));
  });
});

describe('formatKey', () => {
  it('shows text bare, odd text quoted and binary as hex', () => {
    const keys = ['café', '', ' a', 'a\nb', '0xff', '\u202eab', '\x1b[2J'].map((key) => Buffer.from(key));
    expect([...keys, Buffer.of(255), null].map((key) => formatKey(key))).toEqual([
      ...['café', '""', '" a"', '"a\\nb"', '"0xff"', '"\\u{202e}ab"', '0x1b5b324a'],
      ...['0xff', '(no key)'],
    ]);
  });
});
