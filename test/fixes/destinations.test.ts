import fc from 'fast-check';
import pg from 'pg';
import { beforeAll, expect, it } from 'vitest';
import {
  applyPlan,
  compareVersions,
  createCombiner,
  createConsumer,
  createProducer,
  createVersionGuard,
  PermanentError,
  postgresPartialStore,
} from '../../src/index.js';
import { describeOnKafka } from '../support/clusters.js';
import { uniqueName } from '../support/helpers.js';
import { describeWithPostgres } from './postgres.js';
import { kafkaWorld, member, provenBy, range } from './worlds.js';

const at = (offset, partition = 0, epoch = 0) => ({ epoch, topic: 't', partition, offset });

it('orders versions by epoch and then offset, and sequences of any size', () => {
  expect([at(4), at(5), at(6), at(0, 3, 1)].map((version) => compareVersions(version, at(5)))).toEqual([-1, 0, 1, 1]);
  expect([compareVersions(2n ** 60n + 1n, 2n ** 60n), compareVersions(7, 7n)]).toEqual([1, 0]);
  expect(() => compareVersions(at(1, 0), at(2, 1))).toThrow(PermanentError);
  expect(() => compareVersions(at(1), 2)).toThrow(PermanentError);
  for (const bad of [Number.NaN, 2 ** 53, '3', undefined])
    expect(() => compareVersions(bad, 1)).toThrow('version must be');
});

/** Sums amounts for a salted key and a plain one, with a crash before any commit. */
async function sumThroughCrash(world, store, amounts) {
  const [stream, group] = ['pay', 'sums'].map(world.name);
  await applyPlan(world.cluster, { stream, partitions: 4, salt: { hot: 4 } });
  const keys = ['hot', 'cold'];
  const producer = createProducer(world.cluster, { stream });
  await producer.sendBatch(amounts.flatMap((amount) => keys.map((key) => ({ key, value: String(amount) }))));
  await producer.close();
  const add = (sum, record) => sum + Number(record.value);
  const { eachKeyBatch, result } = createCombiner({ store, initial: () => 0, add, combine: (a, b) => a + b });
  const total = amounts.reduce((a, b) => a + b);
  const options = { stream, ...member(group), commitIntervalMs: 600_000, eachKeyBatch };

  const doomed = await world.spawn();
  await createConsumer(doomed.cluster, { ...options, maxBatch: 2, concurrency: 2 }).start();
  await world.until(async () => (await result('hot')) >= total / 3);
  await doomed.crash();
  const successor = createConsumer(world.cluster, { ...options, maxBatch: 7 });
  await successor.start();
  await world.until(() => successor.stats().handled === amounts.length * 2);
  await successor.stop();
  expect(await Promise.all([...keys, 'absent'].map(result))).toEqual([total, total, 0]);
}

provenBy(
  'a combiner counts every record once, through a crash',
  {
    cases: fc.array(fc.integer({ min: 1, max: 99 }), { minLength: 1, maxLength: 80, size: 'max' }),
    onKafka: range(200, 1),
  },
  (world, amounts) => {
    const rows = new Map();
    const store = {
      load: async (key) => [...rows].filter(([id]) => id.startsWith(`${key} `)).map(([, partial]) => partial),
      async save(key, partial) {
        await world.wait(world.random() * 5);
        const id = `${key} ${partial.partition}`;
        if (!(rows.get(id)?.offset > partial.offset)) rows.set(id, partial);
      },
    };
    return sumThroughCrash(world, store, amounts);
  },
);

describeWithPostgres('on PostgreSQL', (database) => {
  const guardOf = (options) => createVersionGuard(database.pool, { name: uniqueName(), ...options });
  const append = (id, text) => (db) => db.query('INSERT INTO effects (id, text) VALUES ($1, $2)', [id, text]);
  const effects = async (id) =>
    (await database.pool.query('SELECT text FROM effects WHERE id = $1 ORDER BY n', [id])).rows.map(({ text }) => text);

  beforeAll(async () => {
    await database.pool.query('CREATE TABLE effects (n serial, id text, text text)');
    await Promise.all(range(8).map(() => guardOf().createTable()));
    await postgresPartialStore(database.pool, { name: 'any' }).createTable();
  });

  it('lets the newest version win, whatever the order and overlap of writes (property)', async () => {
    const property = fc.asyncProperty(
      fc.array(fc.nat(12), { minLength: 1 }),
      fc.boolean(),
      async (numbers, bySequence) => {
        const [guard, id] = [guardOf(), uniqueName()];
        const versionOf = (n) => (bySequence ? 2n ** 62n + BigInt(n) : at(n % 5, Math.floor(n / 5), Math.floor(n / 5)));
        const outcomes = await Promise.all(
          numbers.map((n) => guard.write({ id, version: versionOf(n) }, append(id, n))),
        );
        const applied = (await effects(id)).map(Number);
        expect(applied).toEqual([...new Set(applied)].sort((a, b) => a - b));
        expect(applied.at(-1)).toBe(Math.max(...numbers));
        expect(outcomes.filter((outcome) => outcome === 'applied')).toHaveLength(applied.length);
      },
    );
    await fc.assert(property, { numRuns: 40 });
  });

  it('lets a deliberate replay through once, and refuses a guard that has fallen behind it', async () => {
    const write = (replay, offset) =>
      guardOf({ name: 'replayed', replay }).write({ id: Buffer.of(0, 255), version: at(offset) }, () => {});
    const outcomes = [];
    for (const [replay, offset] of [
      [0, 5],
      [0, 5],
      [0, 2],
      [1, 2],
      [1, 2],
      [1, 3],
    ])
      outcomes.push(await write(replay, offset));
    expect(outcomes).toEqual(['applied', 'repeated', 'stale', 'applied', 'repeated', 'applied']);
    await expect(write(0, 9)).rejects.toMatchObject({ code: 'REPLAY_OUTDATED' });
    const { rows } = await database.pool.query("SELECT version FROM keylane_versions WHERE name = 'replayed'");
    expect(rows).toEqual([{ version: { format: 1, replay: 1, epoch: 0, topic: 't', partition: 0, offset: 3 } }]);
  });

  it('fails a write from another partition of the same epoch, rather than call it stale', async () => {
    const guard = guardOf();
    await guard.write({ id: 'a', version: at(900, 4) }, () => {});
    await expect(guard.write({ id: 'a', version: at(0, 10) }, () => {})).rejects.toThrow('business sequence');
  });

  it.each([
    ['throws', () => Promise.reject(new Error('no'))],
    ['swallows a failed statement', (db) => db.query('SELECT 1/0').catch(() => {})],
    ['loses its connection', (db) => db.query('SELECT pg_terminate_backend(pg_backend_pid())')],
  ])('keeps neither write nor version when the handler %s', async (_, fail) => {
    const [guard, id] = [guardOf(), uniqueName()];
    await expect(
      guard.write({ id, version: 1 }, (db) => append(id, 'lost')(db).then(() => fail(db))),
    ).rejects.toThrow();
    expect(await guard.write({ id, version: 1 }, append(id, 'kept'))).toBe('applied');
    expect(await effects(id)).toEqual(['kept']);
  });

  it('refuses a single client, an odd table name, a misspelt option and a null id', async () => {
    expect(() => createVersionGuard(new pg.Client(), { name: 'a' })).toThrow('a pool');
    expect(() => guardOf({ table: 'my "table"' })).toThrow('table must be');
    expect(() => guardOf({ replya: 1 })).toThrow('Did you mean replay?');
    await expect(guardOf().write({ id: null, version: 1 }, () => {})).rejects.toThrow('id must be');
  });

  it('keeps the newest partial result, and refuses one that JSON would change', async () => {
    const store = postgresPartialStore(database.pool, { name: uniqueName() });
    const save = (offset, value) => store.save(Buffer.of(0), { topic: 't', partition: 1, offset, value });
    await save(9, { names: ['\0'] });
    await save(4, { names: [] });
    expect(await store.load(Buffer.of(0))).toEqual([{ topic: 't', partition: 1, offset: 9, value: { names: ['\0'] } }]);
    for (const value of [new Set([1]), Number.NaN]) await expect(save(10, value)).rejects.toThrow('JSON');
  });

  describeOnKafka('fed by a consumer that crashes', (context) => {
    it('applies each record once and in order, across a change of plan', async () => {
      const world = kafkaWorld(context);
      const { cluster } = world;
      const [stream, group] = ['ledger', 'g'].map(world.name);
      const keys = range(6).map((n) => `${stream}-${n}`);
      for (const [partitions, from] of [
        [2, 0],
        [5, 20],
      ]) {
        await applyPlan(cluster, { stream, partitions });
        const producer = createProducer(cluster, { stream });
        await producer.sendBatch(range(20, from).flatMap((n) => keys.map((key) => ({ key, value: String(n) }))));
        await producer.close();
      }
      const guard = guardOf();
      const outcomes = [];
      const eachRecord = async ({ key, value, version }) =>
        outcomes.push(await guard.write({ id: key, version }, append(String(key), String(value))));
      const options = { stream, ...member(group), commitIntervalMs: 600_000, eachRecord };
      const doomed = await world.spawn();
      await createConsumer(doomed.cluster, { ...options, maxRecordsPerSecond: 100 }).start();
      await world.until(() => outcomes.length > 150);
      await doomed.crash();
      const successor = createConsumer(cluster, options);
      await successor.start();
      await world.until(() => outcomes.filter((outcome) => outcome === 'applied').length >= 240);
      await successor.stop();
      for (const key of keys) expect(await effects(key)).toEqual(range(40).map(String));
      expect(outcomes.length).toBeGreaterThan(240);
    });

    it('sums a salted key exactly', () =>
      sumThroughCrash(kafkaWorld(context), postgresPartialStore(database.pool, { name: 'sums' }), range(300, 1)));
  });
});
