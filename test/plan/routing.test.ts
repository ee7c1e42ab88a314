import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { joinKeyParts } from '../../src/partitioning/composite-key.js';
import { partitionFor, SCHEME_NAMES } from '../../src/partitioning/index.js';
import {
  keyMoves,
  originalKey,
  PlanRouter,
  planKeyBytes,
  Salter,
  samePlan,
  spellPlanKey,
} from '../../src/partitioning/plan/index.js';
import { keyBytes, plans } from './arbitraries.js';

const bytes = (text) => Buffer.from(text);
const router = (fields) => new PlanRouter({ stream: 'orders', partitions: 12, ...fields });
const places = (under, key) => under.placesOf(key).map(({ topic, partition }) => `${topic}[${partition}]`);

describe('routing', () => {
  test("a composite key has one place: in its tenant's topic, where the plan's scheme puts it", () => {
    fc.assert(
      fc.property(plans, keyBytes, keyBytes, fc.nat(5), (plan, other, subId, pick) => {
        const under = new PlanRouter({ ...plan, salt: {} });
        const tenant = Object.keys(plan.tenants)[pick] ?? spellPlanKey(other);
        const key = joinKeyParts([planKeyBytes(tenant), subId]);
        const home = under.topics.find((topic) => topic.tenant === tenant) ?? under.topics[0];
        const partition = partitionFor(key, home.partitions, plan.partitioner);
        expect(under.placesOf(key)).toEqual([{ topic: home.topic, partition }]);
      }),
    );
  });

  test('a tenant takes its bare name too, but no key that only starts like it', () => {
    const under = router({ tenants: { acme: { partitions: 2 } } });
    const topics = ['acme', 'acme|1', 'acme2|1', 'acme\\|1', 'Acme|1'].map((key) => under.topicOf(bytes(key)).topic);
    expect(topics).toEqual(['orders.tenant.acme', 'orders.tenant.acme', 'orders', 'orders', 'orders']);
    expect(under.topicOf(null).topic).toBe('orders');
  });

  test("a tenant's topic inherits the settings that it does not give", () => {
    const tenants = { acme: { partitions: 2, config: { b: 3 } } };
    const [, acme] = router({ replicationFactor: 3, config: { a: 1, b: 2 }, tenants }).topics;
    expect(acme).toMatchObject({ replicationFactor: 3, config: { a: '1', b: '3' } });
  });

  test('under a custom partitioner a key can be anywhere in its topic, and always moves', () => {
    const custom = router({ partitions: 3, partitioner: { custom: 'by-branch' } });
    expect(places(custom, bytes('a'))).toEqual(['orders[0]', 'orders[1]', 'orders[2]']);
    expect(keyMoves(bytes('a'), custom, custom)).toBe(true);
    expect(keyMoves(bytes('a'), router({ partitions: 3 }), custom)).toBe(true);
  });

  test('a key moves exactly when its places differ', () => {
    fc.assert(
      fc.property(plans, plans, keyBytes, fc.constantFrom('salt', 'tenants', 'partitions'), (a, b, other, field) => {
        const [from, to] = [new PlanRouter(a), new PlanRouter({ ...a, [field]: b[field] })];
        for (const key of [other, ...Object.keys({ ...a.salt, ...a.tenants, ...b.salt }).map(planKeyBytes)]) {
          expect(keyMoves(key, from, to)).toBe(String(places(from, key)) !== String(places(to, key)));
        }
      }),
    );
  });

  test('every key moves when the fields that make it change', () => {
    expect(keyMoves(bytes('a'), router({ key: ['customer'] }), router({ key: ['customer', 'order'] }))).toBe(true);
    expect(keyMoves(bytes('a'), router({ key: ['customer'] }), router({ key: ['customer'] }))).toBe(false);
  });

  test('plans are the same whatever their spelling', () => {
    const plan = { stream: 'orders', partitions: 4, salt: { a: 2, b: 3 } };
    expect(samePlan(plan, { ...plan, partitioner: 'java', salt: { b: 3, 'hex:61': 2 }, tenants: {} })).toBe(true);
    expect(samePlan(plan, { ...plan, salt: { a: 2 } })).toBe(false);
  });
});

describe('salt', () => {
  test.each(SCHEME_NAMES)('N buckets land on N distinct partitions under %s', (partitioner) => {
    fc.assert(
      fc.property(fc.stringMatching(/^[a-z0-9-]{1,12}$/), fc.integer({ min: 2, max: 30 }), (key, count) => {
        const buckets = router({ partitions: count, partitioner, salt: { [key]: count } }).bucketsOf(bytes(key));
        expect(new Set(buckets.map(({ partition }) => partition)).size).toBe(count);
        for (const bucket of buckets) expect(partitionFor(bucket.key, count, partitioner)).toBe(bucket.partition);
      }),
      { numRuns: 20 },
    );
  });

  test('only the named keys are salted', () => {
    const under = router({ salt: { hot: 4 } });
    expect(['hot', 'hot:0', 'hot|1', 'ho', 'hoT'].map((key) => under.placesOf(bytes(key)).length)).toEqual([
      4, 1, 1, 1, 1,
    ]);
  });

  test('a salted record gives back its key, once, and a real key that looks salted is left alone', () => {
    fc.assert(
      fc.property(keyBytes, (key) => {
        const salter = new Salter('p');
        const buckets = router({ salt: { [spellPlanKey(key)]: 5 } }).bucketsOf(key);
        const sent = Array.from({ length: 5 }, () => salter.place(key, salter.take(key), buckets));
        expect(new Set(sent.map(({ partition }) => partition)).size).toBe(5);
        for (const { key: salted, headers } of sent) {
          expect(originalKey(salted, headers)).toEqual(key);
          expect(originalKey(key, headers)).toEqual(key);
          expect(originalKey(salted, [])).toEqual(salted);
        }
      }),
    );
  });

  test('keeps the stored form of a salted record', () => {
    const key = bytes('merchant-7');
    const placed = new Salter('p1').place(key, 41, router({ salt: { 'merchant-7': 8 } }).bucketsOf(key));
    expect(placed.headers.map(String)).toEqual(['keylane-salt,1:10:8:41', 'keylane-producer,p1']);
    expect(String(placed.key)).toMatchInlineSnapshot(`"merchant-7:4"`);
  });
});
