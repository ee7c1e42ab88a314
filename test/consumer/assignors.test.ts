import fc from 'fast-check';
import { expect, it } from 'vitest';
import { assignPartitions } from '../../src/consumer/group/assignors.js';
import { range } from './support.js';

const topic = (name, count) => ({ name, partitions: range(count) });
const member = (memberId, topics, owned = []) => ({
  memberId,
  instanceId: null,
  subscription: { topics, owned, generation: 1 },
});

it('reaches an even assignment in two rounds, never giving out a partition that is still owned', () => {
  const owners = fc.array(fc.nat(8), { minLength: 1, maxLength: 60 });
  fc.assert(
    fc.property(owners, fc.integer({ min: 1, max: 6 }), (ownerOf, size) => {
      const topics = [topic('t', ownerOf.length)];
      const ownedBy = (id) => ownerOf.flatMap((owner, partition) => (owner === id ? [{ topic: 't', partition }] : []));
      const first = assignPartitions(
        'cooperative-sticky',
        range(size).map((id) => member(`${id}`, ['t'], ownedBy(id))),
        topics,
      );
      for (const [id, partitions] of first.byMember) {
        for (const { partition } of partitions)
          expect(ownerOf[partition] >= size || ownerOf[partition] === Number(id)).toBe(true);
      }
      const second = assignPartitions(
        'cooperative-sticky',
        [...first.byMember].map(([id, kept]) => member(id, ['t'], kept)),
        topics,
      );
      const sizes = [...second.byMember.values()].map(({ length }) => length);
      expect(second.withheld).toBe(false);
      expect(new Set([...second.byMember.values()].flat().map(({ partition }) => partition)).size).toBe(ownerOf.length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }),
    { seed: 1 },
  );
});

it("deals ranges as Java's default does, and only to members that read the topic", () => {
  const members = [member('b', ['t', 'u']), member('a', ['t'])];
  const { byMember } = assignPartitions('range', members, [topic('t', 5), topic('u', 1)]);
  const names = (id) => byMember.get(id).map((at) => `${at.topic}${at.partition}`);
  expect([names('a'), names('b')]).toEqual([
    ['t0', 't1', 't2'],
    ['t3', 't4', 'u0'],
  ]);
});
