import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  compositeKey,
  firstKeyPart,
  firstPartEnd,
  joinKeyParts,
  splitCompositeKey,
  splitKeyParts,
} from '../../src/partitioning/composite-key.js';

describe('compositeKey', () => {
  it('keeps its stored form', () => {
    expect(compositeKey('acme')).toBe('acme');
    expect(compositeKey('acme', 42, 2n ** 63n)).toBe('acme|42|9223372036854775808');
    expect(compositeKey('a|b', 'c\\', '')).toBe('a\\|b|c\\\\|');
    expect(compositeKey('a', Uint8Array.of(255))).toEqual(Uint8Array.of(0x61, 0x7c, 255));
  });

  it('gives back any text parts, and agrees with the byte form', () => {
    const parts = fc.array(fc.string({ unit: fc.constantFrom('|', '\\', 'a', ':', '東', '\ufeff') }), { minLength: 1 });
    fc.assert(
      fc.property(parts, (given) => {
        const key = compositeKey(...given);
        expect(splitCompositeKey(key)).toEqual(given);
        expect(Buffer.from(joinKeyParts(given.map((part) => Buffer.from(part))))).toEqual(Buffer.from(key));
      }),
    );
  });

  it('gives back any byte parts, and finds the first in place', () => {
    const part = fc.array(fc.constantFrom(0x7c, 0x5c, 0, 255)).map((bytes) => Uint8Array.from(bytes));
    fc.assert(
      fc.property(fc.array(part, { minLength: 1 }), (given) => {
        const key = joinKeyParts(given);
        expect(splitKeyParts(key)).toEqual(given);
        expect(firstKeyPart(key)).toEqual(given[0]);
        expect(key.subarray(0, firstPartEnd(key))).toEqual(joinKeyParts([given[0]]));
      }),
    );
  });

  it.each([null, undefined, 1.5, 2 ** 53, {}])('refuses the part %s rather than merge different keys', (part) => {
    expect(() => compositeKey('acme', part)).toThrow(/part 2/);
  });
});
