import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compositeKey, partitionFor } from '../../src/partitioning/index.js';
import { formatPlan, parsePlan } from '../../src/partitioning/plan/file.js';
import { PlanRouter } from '../../src/partitioning/plan/index.js';
import { SCHEME_NAMES } from '../../src/partitioning/schemes.js';
import { seededRandom } from '../../src/random.js';
import { dumped, ORDERS, scratch, times } from './support.js';

const { analyzeRows, reportOn } = scratch();
const recommend = {};

/** Tenants hold orders and orders hold lines; `drift` and `gaps` break that nesting now and then. */
function traffic({ seed, hotShare, tenants, drift, gaps, hotName }) {
  const random = seededRandom(seed);
  const below = (count: number) => Math.floor(random() * count);
  const owners = times(300, () => (random() < hotShare ? hotName : `t${below(tenants)}`));
  return times(1200, (id) => {
    const order = random() < hotShare / 2 ? 0 : below(owners.length);
    const tenant = random() < drift ? `t${below(tenants)}` : owners[order];
    const unlessGap = (value: string) => (random() < gaps ? null : value);
    return {
      id,
      tenant: unlessGap(tenant),
      order: unlessGap(`o${order}`),
      item: `i${below(400)}`,
      zone: `z${order % 3}`,
    };
  });
}

const keyOf = (row, fields: readonly string[]) => {
  const parts = fields.map((field) => row[field]);
  return parts.includes(null) ? null : parts.length === 1 ? String(parts[0]) : compositeKey(...parts);
};

describe('a recommended plan', () => {
  it('never gives up an order that was asked for', { timeout: 120_000 }, async () => {
    const shapes = fc.record({
      seed: fc.nat(),
      hotShare: fc.constantFrom(0, 0.3, 0.9),
      hotName: fc.constantFrom('big', 'a|b', 'a\\', 'hex:00', '__proto__', 'no'),
      tenants: fc.constantFrom(2, 20, 200),
      drift: fc.constantFrom(0, 0, 0.003),
      gaps: fc.constantFrom(0, 0, 0.003, 0.2),
    });
    const asks = fc.record({
      keys: fc.shuffledSubarray(['id', 'tenant', 'order', 'item', 'zone', 'tenant+item', 'zone+order'], {
        maxLength: 3,
      }),
      orderBy: fc.constantFrom('tenant', 'order', 'tenant+order', 'zone'),
      partitions: fc.constantFrom(undefined, 1, 4, 12, 50),
      rate: fc.constantFrom(undefined, 300, 20_000),
      partitioner: fc.constantFrom(...SCHEME_NAMES),
    });
    const property = fc.asyncProperty(shapes, asks, async (shape, ask) => {
      const rows = traffic(shape);
      const { recommendation } = await analyzeRows(rows, { ...ask, recommend });
      const router = new PlanRouter(parsePlan(formatPlan(recommendation.plan, recommendation.comments)));
      const entities = new Map<string, (string | null)[]>();
      for (const row of rows) {
        const entity = keyOf(row, ask.orderBy.split('+'));
        if (entity !== null) entities.set(entity, [...(entities.get(entity) ?? []), keyOf(row, router.plan.key)]);
      }
      for (const [first, ...rest] of [...entities.values()].filter((keys) => keys.length > 1)) {
        expect(first !== null && rest.every((key) => key === first)).toBe(true);
        expect(router.placesOf(Buffer.from(first))).toHaveLength(1);
      }
    });
    await fc.assert(property, { seed: 6, numRuns: 200 });
  });

  it('gives a hot key that must stay whole a topic of its own', async () => {
    const { plan } = await reportOn(ORDERS, { keys: ['customer'], orderBy: 'customer', partitions: 12, recommend });
    expect(plan).toMatchObject({ keepsOrder: true, plan: { tenants: { acme: { partitions: 1 } } } });
    expect(plan?.after.topics[1].records).toEqual([4800]);
  });

  it('sizes for the rate once the hot key is salted, and says so when its own topic cannot keep up', async () => {
    const options = { keys: ['customer'], partitions: 12, rate: 2000, recommend };
    const { plan: salted } = await reportOn(ORDERS, { ...options, unordered: true });
    expect(2000 * Number(salted?.after.busiestShare) * 0.01).toBeLessThanOrEqual(0.7);
    expect(salted?.plan?.partitions).toBeLessThan(60);
    const { plan: isolated } = await reportOn(ORDERS, options);
    expect(isolated?.summary).toContain('keeps up with 175/s, short of 2,000/s');
    expect(Math.max(...(isolated?.after.topics[0].records ?? [])) / ORDERS.length).toBeLessThanOrEqual(70 / 2000);
  });

  it('salts only when no order is needed', async () => {
    const options = { keys: ['customer'], partitions: 12, recommend };
    expect((await reportOn(ORDERS, options)).plan?.plan?.salt).toEqual({});
    const { plan } = await reportOn(ORDERS, { ...options, unordered: true });
    expect(Object.keys(plan?.plan?.salt ?? {})).toEqual(['acme']);
    expect(plan?.after.busiestShare).toBeLessThan(0.11);
  });

  it("is named after a dump's topic, and keeps the empty key in order for librdkafka", async () => {
    const rows = times(2000, (i) =>
      i % 100 === 0 ? dumped('', i, i % 12) : dumped(`k${i % 499}`, i, partitionFor(`k${i % 499}`, 12, 'librdkafka')),
    );
    const { plan } = await reportOn(rows, { keys: ['@key'], orderBy: '@key', partitioner: 'librdkafka', recommend });
    expect(plan?.plan).toMatchObject({ stream: 'payments', partitioner: 'librdkafka-consistent' });
  });
});

describe('a given plan', () => {
  const plan = { stream: 'orders', partitions: 8, key: ['customer', 'order'], tenants: { acme: { partitions: 5 } } };

  it.each([undefined, 1024])('places every record as its router does (maxKeys %s)', async (maxKeys) => {
    const expected = [times(8, () => 0), times(5, () => 0)];
    for (const { customer, order } of ORDERS) {
      const loads = expected[Number(customer === 'acme')];
      loads[partitionFor(compositeKey(customer, order), loads.length)]++;
    }
    const report = await reportOn(ORDERS, { withPlan: plan, orderBy: 'order', maxKeys, maxSampledRows: 100 });
    expect(report.plan?.after.topics.map(({ records }) => records)).toEqual(expected);
    expect(report.plan).toMatchObject({ before: { key: 'customer' }, keepsOrder: true });
  });

  it('is reported as breaking order by its key or its salt', async () => {
    expect((await reportOn(ORDERS, { withPlan: plan, orderBy: 'customer' })).plan?.keepsOrder).toBe(false);
    const withPlan = { stream: 'orders', partitions: 8, key: ['customer'], salt: { acme: 4 } };
    const salted = await reportOn(ORDERS, { withPlan, orderBy: 'customer', failOn: ['splits-order'] });
    expect(salted.plan).toMatchObject({ keepsOrder: false, order: expect.stringContaining('4,800 records') });
    expect(salted.failures).toMatchObject([{ kind: 'splits-order' }]);
  });
});
