import { describe, expect, it } from 'vitest';
import { partitionFor } from '../../src/partitioning/index.js';
import { seededRandom } from '../../src/random.js';
import { dumped, kindsOf, ORDERS, START_MS, scratch, times } from './support.js';

const { reportOn } = scratch();
const byK = { keys: ['k'], partitions: 12 };
const judged = async (rows, options = {}) => (await reportOn(rows, { ...byK, ...options })).candidates[0];
const evenRows = times(6000, (i) => ({ k: `k${i % 2000}` }));

describe('causes of skew', () => {
  it('finds nothing wrong with many equal keys', async () => {
    expect(await judged(evenRows)).toMatchObject({ summary: 'even', findings: [] });
  });

  it('names a hot key', async () => {
    const { candidates, verdict } = await reportOn(ORDERS, { keys: ['customer'], partitions: 12 });
    expect(candidates[0].findings[0]).toMatchObject({
      kind: 'hot-key',
      message: expect.stringContaining('acme (40.0%)'),
    });
    expect(verdict.headline).toMatch(/^customer puts 4\d\.\d% .* one hot key: acme\.$/);
  });

  it.each([1, 20])('blames too few keys for %i equally busy ones, and counts the empty partitions', async (count) => {
    const { skew } = await judged(times(4000, (i) => ({ k: `k${i % count}` })));
    const used = new Set(times(count, (i) => partitionFor(`k${i}`, 12)));
    expect(skew).toMatchObject({ cause: 'too-few-keys', emptyPartitions: 12 - used.size });
  });

  it('tells busy keys that collide from a hot key, and finds a count that separates them', async () => {
    const colliding = times(200, (i) => `busy${i}`).filter((key) => partitionFor(key, 12) === 5);
    const rows = [...evenRows, ...times(1500, (i) => ({ k: colliding[i % 6] }))];
    const [finding] = (await judged(rows)).findings;
    expect(finding).toMatchObject({ kind: 'collisions', message: expect.stringContaining(colliding[0]) });
    const better = await judged(rows, { partitions: Number(/^Use (\d+)/.exec(finding.fix)?.[1]) });
    expect(better.skew.busiestShare).toBeLessThan(0.15);
  });

  it('finds a key that is hot by bytes alone', async () => {
    const { skew, findings } = await judged(
      evenRows.map(({ k }) => ({ k, body: k === 'k7' ? 'x'.repeat(50_000) : '' })),
    );
    expect(skew.level).toBe('even');
    expect(findings).toMatchObject([{ kind: 'hot-key', measure: 'bytes', message: expect.stringContaining('k7') }]);
  });

  it('blames missing keys where they gather in one partition', async () => {
    const rows = times(3000, (i) => (i % 3 === 0 ? dumped(null, i, 7) : dumped(`k${i % 1000}`, i)));
    const { observed, candidates } = await reportOn(rows, { keys: ['@key'] });
    expect(observed?.keylessPile).toEqual({ partition: 7, records: 1000 });
    expect(candidates[0].findings[0].message).toContain('1,000 of them are in partition 7');
  });

  it('does not take chance in a small sample for skew', async () => {
    const { candidates, sample } = await reportOn(
      times(20, (i) => ({ k: `k${i}` })),
      byK,
    );
    expect(candidates[0]).toMatchObject({ skew: { level: 'unknown' }, findings: [] });
    expect(sample.level).toBe('poor');
  });

  it('counts two spellings of an id as two keys, and says so', async () => {
    const spellings = ['K7', 'k8 ', 'caf\u00e9', 'cafe\u0301'].map((k) => ({ k }));
    const { candidates, sample } = await reportOn([...evenRows, ...spellings], byK);
    expect(candidates[0].distinct).toBe(2004);
    expect(sample.notes).toEqual([expect.stringMatching(/3 pairs .* k7 and K7/)]);
  });

  it('warns of a key that is unique to each record, and prefers one that keeps some order', async () => {
    const report = await reportOn(
      evenRows.map(({ k }, id) => ({ id, k })),
      { keys: ['id', 'k'] },
    );
    expect(kindsOf(report.candidates[0])).toEqual(['unique-keys']);
    expect(report.verdict.key).toBe('k');
  });
});

it('says when the input contradicts the count that is given', async () => {
  const rows = times(500, (i) => dumped(`k${i}`, i));
  const cautionsAt = async (partitions) => (await reportOn(rows, { partitions })).sample.cautions.join(' ');
  expect(await cautionsAt(4)).toContain('at least 12 partitions, but the report takes 4');
  expect(await cautionsAt(12)).not.toContain('count today');
});

it('notes a busy key that reads like a missing value', async () => {
  const { sample } = await reportOn(times(100, (i) => ({ id: i % 4 ? `k${i}` : 'NULL' })));
  expect(sample.notes).toEqual([expect.stringContaining('id is the text NULL in 25 records')]);
});

it('limits the rehearsal that it suggests for a large input', async () => {
  const stepFor = async (records) =>
    (await reportOn(times(records, (i) => ({ id: i % 99 })))).nextSteps.at(-1)?.command;
  expect(await stepFor(500_001)).toContain('--limit 500000');
  expect(await stepFor(1_000)).not.toContain('--limit');
});

describe('moving hotspots', () => {
  const random = seededRandom(7);
  const rows = times(30_000, (i) => ({
    at: new Date(START_MS + i * 500).toISOString(),
    session: `s${Math.floor(i / 100)}`,
    user: `u${Math.floor(random() * 3000)}`,
    tenant: random() < 0.6 ? 'big' : `t${i % 500}`,
  }));

  it('flags keys that arrive in runs and coarse times, but not lasting skew or fine times', async () => {
    const { candidates, verdict } = await reportOn(rows, { keys: ['session', 'minute(at)', 'user', 'tenant', 'at'] });
    expect(candidates.map(({ windows }) => windows?.movingHotspot)).toEqual([true, true, false, false, false]);
    expect(candidates[1].windows).toMatchObject({ windowMs: 60_000, medianBusiestShare: 1, worst: { records: 120 } });
    expect(verdict.key).toBe('user');
  });

  it('measures the peak rate, whatever the order of the rows', async () => {
    const { assumptions } = await reportOn([...rows].reverse(), { keys: ['user'] });
    expect(assumptions.rate).toEqual({ value: 2, origin: 'measured' });
  });

  it('measures the peak of an input whose windows are judged on a sample', async () => {
    const { assumptions } = await reportOn(rows, { keys: ['user'], maxSampledRows: 10_000 });
    expect(assumptions.rate).toEqual({ value: 2, origin: 'measured' });
  });

  it('measures the peak of an input that covers more seconds than are held', async () => {
    const slow = times(40_000, (i) => ({ at: START_MS + i * 1000, user: `u${i % 500}` }));
    const burst = times(60, () => slow[7]);
    expect((await reportOn([...slow, ...burst], { keys: ['user'] })).assumptions.rate?.value).toBe(2);
  });

  it('finds that no count helps a key that takes the traffic in turns', async () => {
    expect((await judged(rows, { keys: ['minute(at)'], rate: 200 })).sizing.smallest).toBeNull();
  });
});

describe('sizing', () => {
  const busiestShare = (keys: string[], count: number) => {
    const loads = times(count, () => 0);
    for (const key of keys) loads[partitionFor(key, count)]++;
    return Math.max(...loads) / keys.length;
  };

  it.each([50, 500, 1500, 4000])('gives the smallest count that keeps up with %i a second', async (rate) => {
    const keys = evenRows.map(({ k }) => k);
    const expected = times(200, (i) => i + 1).find((count) => rate * busiestShare(keys, count) * 0.01 <= 0.7);
    const { verdict } = await reportOn(evenRows, { keys: ['k'], rate, handlerMs: 10 });
    expect(verdict).toMatchObject({ partitions: expected, keepsUp: true, cost: { replicas: 3 * Number(expected) } });
  });

  it('recommends a count that truly keeps up when there are too many keys to sweep', async () => {
    const keys = times(150_000, (i) => `k${i}`);
    const { verdict } = await reportOn(
      keys.map((k) => ({ k })),
      { keys: ['k'], rate: 100_000 },
    );
    expect(100_000 * busiestShare(keys, verdict.partitions) * 0.01).toBeLessThanOrEqual(0.7);
    expect(verdict.partitions).toBeLessThan(2400);
  });

  it('never shrinks a topic, and says what growing it moves', async () => {
    expect((await reportOn(evenRows, { ...byK, rate: 50 })).verdict.partitions).toBe(12);
    const { partitions, resize } = (await reportOn(evenRows, { ...byK, rate: 2000 })).verdict;
    const moved = times(2000, (i) => `k${i}`).filter((key) => partitionFor(key, 12) !== partitionFor(key, partitions));
    expect(resize).toEqual({ to: partitions, keysMoved: moved.length, recordsMoved: 3 * moved.length });
  });

  it('says when no count can help', async () => {
    const { verdict, candidates } = await reportOn(ORDERS, { keys: ['customer'], rate: 1000, handlerMs: 10 });
    expect(verdict).toMatchObject({ keepsUp: false, headline: expect.stringContaining('No partition count keeps up') });
    expect(candidates[0].sizing.ceilingRate).toBeCloseTo(70 / 0.4);
  });

  it('counts idle consumers from the partitions that get records', async () => {
    expect((await judged(evenRows, { consumers: 16 })).idleConsumers).toBe(4);
    expect(
      (
        await judged(
          times(500, () => ({ k: 'one' })),
          { consumers: 4 },
        )
      ).idleConsumers,
    ).toBe(3);
  });

  it('keeps loads and moved records exact when keys are sketched', async () => {
    const rows = times(60_000, (i) => ({ k: i % 10 === 0 ? 'hot' : `k${i % 25_013}` }));
    const exact = await judged(rows, { resizeTo: 16 });
    const sketched = await judged(rows, { resizeTo: 16, maxKeys: 2048, maxSampledRows: 100 });
    expect([exact.sketched, sketched.sketched]).toEqual([false, true]);
    expect(sketched.partitions).toEqual(exact.partitions);
    expect(sketched.resize?.recordsMoved).toBe(exact.resize?.recordsMoved);
    expect(sketched.top[0].key).toBe('hot');
  });
});

describe('order', () => {
  it('never chooses an even key that splits the entity', async () => {
    const { verdict, candidates } = await reportOn(ORDERS, { keys: ['item', 'customer'], orderBy: 'customer' });
    expect(candidates.map(({ keepsOrder }) => keepsOrder)).toEqual([false, true]);
    expect(verdict.key).toBe('customer');
  });

  it('falls back on the entity when no candidate keeps it together', async () => {
    const { verdict, candidates } = await reportOn(ORDERS, { keys: ['item'], orderBy: 'order' });
    expect(verdict.key).toBe('order');
    expect(candidates[1]).toMatchObject({ key: 'order', suggested: true });
  });

  it('makes a skewed key finer along the entity', async () => {
    expect((await reportOn(ORDERS, { keys: ['customer'], orderBy: 'order' })).verdict.key).toBe('customer+order');
  });
});

describe('the partitioner that wrote a dump', () => {
  const written = (place: (key: string, index: number) => number) =>
    reportOn(
      times(4000, (i) => dumped(`k${i % 500}`, i, place(`k${i % 500}`, i))),
      { keys: ['@key'] },
    );

  it.each(['java', 'librdkafka', 'kafkajs-legacy', 'fnv1a-unsigned'] as const)(
    'is recognised as %s',
    async (scheme) => {
      const { observed, candidates } = await written((key) => partitionFor(key, 10, scheme));
      expect(observed).toMatchObject({ partitioner: scheme, matchRate: 1, partitions: 10, keysInSeveralPartitions: 0 });
      expect(candidates[0].partitions.records).toEqual(observed?.records);
    },
  );

  it('is two when they disagree', async () => {
    const { verdict } = await written((key, i) => partitionFor(key, 12, i < 3000 ? 'java' : 'librdkafka'));
    expect(verdict.headline).toMatch(/Two partitioners disagree: (java and librdkafka|librdkafka and java)/);
  });

  it('is one when the topic was resized', async () => {
    const { observed, candidates } = await written((key, i) => partitionFor(key, i < 2000 ? 6 : 10));
    expect(observed).toMatchObject({ partitioner: 'java', matchRate: 1, partitions: 10 });
    expect(candidates[0].findings[0].message).toContain('resized');
  });

  it('is blamed when a custom one piles up keys that are even', async () => {
    const { verdict, candidates, observed } = await written((key) => Math.max(0, (Number(key.slice(1)) % 12) - 6));
    expect(observed).toMatchObject({ partitioner: null, partitions: 6 });
    expect(kindsOf(candidates[0])[0]).toBe('uneven-placement');
    expect(verdict.headline).toMatch(/^Partition 0 holds 58\.\d% of the records/);
  });

  it('is unknown when keys are ignored', async () => {
    expect((await written((_, i) => i % 7)).observed?.partitioner).toBeNull();
  });

  it('comes with a warning when each partition gave the same number of records', async () => {
    const { sample } = await written((_, i) => i % 10);
    expect(sample).toMatchObject({
      level: 'poor',
      cautions: expect.arrayContaining([expect.stringContaining('exactly 400')]),
    });
  });
});
