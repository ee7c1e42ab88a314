import { PermanentError } from '../../consumer/handling/permanent-error.js';
import type { ConsumedRecord } from '../../consumer/types.js';
import { checkOptionNames, invalidOption } from '../../option-checks.js';
import { checkFunction, keyBytes } from '../options.js';

/** What one partition's records of a key add up to. */
export interface PartialResult<R> {
  readonly topic: string;
  readonly partition: number;
  /** The last record that `value` includes. */
  readonly offset: number;
  readonly value: R;
}

/** Must outlive the process: a record is committed once its partial result is saved. */
export interface PartialStore<R> {
  /** One for each partition in which the key has had records. */
  load(key: Buffer): Promise<readonly PartialResult<R>[]>;
  /** Replaces the key's result for that partition, unless the stored one has a higher offset. Must be atomic. */
  save(key: Buffer, partial: PartialResult<R>): Promise<void>;
}

type Keyed<V> = ConsumedRecord<Uint8Array | string, V>;

export interface CombinerOptions<R, V = Buffer> {
  readonly store: PartialStore<R>;
  readonly initial: () => R;
  readonly add: (result: R, record: Keyed<V>) => R | Promise<R>;
  /** Its answer must not depend on the order or grouping of the results, as with a sum, a maximum or a union. */
  readonly combine: (a: R, b: R) => R;
}

export interface Combiner<R, V = Buffer> {
  /** For a consumer without `orderBy`. */
  readonly eachKeyBatch: (records: Keyed<V>[]) => Promise<void>;
  /** The key's result so far, over all of its buckets. */
  result(key: Uint8Array | string): Promise<R>;
}

const noOrderBy = (): PermanentError =>
  new PermanentError("a combiner needs each key's records in one lane; take orderBy off its consumer");

/**
 * Adds up each bucket of a salted key apart, in any number of members, and combines the buckets on request. A partial
 * result is saved with its offset, so every record counts once through crashes and repeats.
 */
export function createCombiner<R, V = Buffer>(options: CombinerOptions<R, V>): Combiner<R, V> {
  checkOptionNames('createCombiner', options, ['store', 'initial', 'add', 'combine']);
  const { store, initial, add, combine } = options;
  if (typeof store?.load !== 'function' || typeof store.save !== 'function') {
    throw invalidOption('store', 'an object with load and save, such as postgresPartialStore(…) returns', typeof store);
  }
  for (const [name, given] of Object.entries({ initial, add, combine })) checkFunction(name, given);

  async function addAll(key: Buffer, records: readonly Keyed<V>[]): Promise<void> {
    const { topic, partition, offset } = records[records.length - 1];
    const stored = (await store.load(key)).find((found) => found.topic === topic && found.partition === partition);
    if (stored && stored.offset >= offset) return;
    let value = stored ? stored.value : initial();
    for (const record of records) if (!stored || record.offset > stored.offset) value = await add(value, record);
    await store.save(key, { topic, partition, offset, value });
  }

  const running = new Set<string>();
  return {
    async eachKeyBatch(records) {
      const [{ topic, partition, key: given }] = records;
      if (given === null) throw new PermanentError('it has no key, so it belongs to no result');
      const key = keyBytes('The key', given);
      if (records.some((record) => record.key === null || !key.equals(keyBytes('The key', record.key))))
        throw noOrderBy();
      const lane = `${topic} ${partition} ${key.toString('latin1')}`;
      if (running.has(lane)) throw noOrderBy();
      running.add(lane);
      await addAll(key, records).finally(() => running.delete(lane));
    },
    async result(key) {
      const values = (await store.load(keyBytes('key', key))).map(({ value }) => value);
      return values.length === 0 ? initial() : values.reduce((a, b) => combine(a, b));
    },
  };
}
