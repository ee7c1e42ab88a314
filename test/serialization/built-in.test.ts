import { describe, expect, it } from 'vitest';
import { serializers } from '../../src/index.js';

const context = { topic: 't', part: 'key', headers: [] } as const;
const UUID = '123e4567-e89b-12d3-a456-426614174000';

describe('the built-in serializers', () => {
  it.each([
    ['string', 'é', 'c3a9'],
    ['json', { a: [1] }, Buffer.from('{"a":[1]}').toString('hex')],
    ['int32', -2, 'fffffffe'],
    ['int64', 2n ** 53n + 1n, '0020000000000001'],
    ['uuid', UUID, Buffer.from(UUID).toString('hex')],
  ])("write %s as Java's do, and read it back", (name, data, hex) => {
    expect(Buffer.from(serializers[name]().serialize(data, context)).toString('hex')).toBe(hex);
    expect(serializers[name]().deserialize(Buffer.from(hex, 'hex'), context)).toEqual(data);
  });

  it('refuse data of another type, without quoting a payload', () => {
    expect(() => serializers.string().serialize(7 as never, context)).toThrow('of type number');
    expect(() => serializers.int32().serialize(2 ** 31, context)).toThrow('a whole number from');
    expect(() => serializers.int64().deserialize(Buffer.alloc(4), context)).toThrow('has 8 bytes, but this has 4');
    expect(() => serializers.json().deserialize(Buffer.from('private'), context)).toThrow(
      /^These 7 bytes are not JSON/,
    );
  });
});
