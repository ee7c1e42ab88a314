import { isDeepStrictEqual } from 'node:util';
import type { CheckedPlan } from '../../partitioning/plan/index.js';
import { plural, safeText } from '../../report/terminal/index.js';

const partitionerOf = ({ partitioner }: CheckedPlan): string =>
  typeof partitioner === 'string' ? partitioner : `custom (${partitioner.custom})`;
const keyOf = ({ key }: CheckedPlan): string => key?.join('+') ?? 'not named';

/** Each thing that a plan says, by subject. */
function statementsOf(plan: CheckedPlan): Map<string, string> {
  return new Map([
    ['partitions', String(plan.partitions)],
    ['partitioner', partitionerOf(plan)],
    ['key', keyOf(plan)],
    ...Object.entries(plan.tenants).map(
      ([name, { topic, partitions }]) => [`tenant ${name}`, `${topic} (${plural(partitions, 'partition')})`] as const,
    ),
    ...Object.entries(plan.salt).map(([key, buckets]) => [`key ${key}`, `salted over ${buckets}, unordered`] as const),
  ]);
}

/** Rows of subject and setting. */
export function planRows(plan: CheckedPlan): string[][] {
  const rows = [...statementsOf(plan)].filter(([subject]) => subject !== 'key' || plan.key);
  return rows.map((row) => row.map(safeText));
}

/** Rows of subject and `before → after`. */
export function differenceRows(from: CheckedPlan, to: CheckedPlan): string[][] {
  const [before, after] = [statementsOf(from), statementsOf(to)];
  const rows = [...new Set([...before.keys(), ...after.keys()])]
    .filter((subject) => before.get(subject) !== after.get(subject))
    .map((subject) => {
      const absent = subject.startsWith('tenant ') ? 'main topic' : 'not salted';
      return [subject, `${before.get(subject) ?? absent} → ${after.get(subject) ?? absent}`].map(safeText);
    });
  return rows.length > 0 || isDeepStrictEqual(from, to) ? rows : [['topic settings', 'recorded in the plan']];
}
