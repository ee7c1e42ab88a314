import { describe, expect, it } from 'vitest';
import { selectStored } from '../../src/consumer/selectors.js';
import { serializers } from '../../src/serialization/index.js';
import { eventsOf, onVirtualTime } from './support.js';

describe('a field', () => {
  it.each([
    ['{"id":9007199254740993}', '9007199254740993'],
    ['{"note":"a \\" 12345678901234567890 \\\\","id": -9223372036854775807 }', '-9223372036854775807'],
    ['{"id":{"n":9007199254740993,"m":1.50}}', '{"n":"9007199254740993","m":1.5}'],
    ['{"id":17.0,"at":0.12345678901234567890}', '17'],
  ])('of %s reads as %s', (json, text) => {
    expect(String(selectStored({ field: 'id' }, { value: Buffer.from(json), headers: [] }))).toBe(text);
  });

  it.each([
    ['bytes', undefined],
    ['decoded JSON', serializers.json()],
  ])('keeps 64-bit ids apart, in lanes and in messages, for %s', (_, valueSerializer) =>
    onVirtualTime(async ({ append, start, wait }) => {
      const ids = ['9007199254740992', '9007199254740993'];
      const consumer = await start({
        valueSerializer,
        orderBy: { field: 'id' },
        businessId: { field: 'id' },
        conflate: true,
        eachRecord: () => Promise.reject(new Error('no')),
      });
      const failed = eventsOf(consumer, 'failed');
      append(ids.map((id) => ({ key: 'acme', value: `{"id":${id}}` })));
      await wait(50);
      expect(failed.map(({ businessId }) => businessId)).toEqual(ids);
    })(),
  );
});
