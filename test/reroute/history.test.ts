import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkPlan, keyMoves } from '../../src/partitioning/plan/index.js';
import { StreamHistory } from '../../src/reroute/history.js';
import { range } from './support.js';

const TENANTS = ['acme', 'a|b', 'constructor', ''];
const KEYS = ['acme', 'acme|1', 'acme|2', 'a\\|b|1', 'a|b', 'constructor|1', '|1', 'hot', 'hot|1', 'other'];
const NO_CUT = new Map();

const plans = fc.record({
  stream: fc.constant('s'),
  partitions: fc.constantFrom(4, 4, 4, 5),
  partitioner: fc.constantFrom('java', 'java', 'java', 'java', 'sarama'),
  key: fc.constantFrom(undefined, undefined, undefined, undefined, ['id']),
  tenants: fc.dictionary(fc.constantFrom(...TENANTS), fc.record({ partitions: fc.integer({ min: 3, max: 4 }) })),
  salt: fc.dictionary(fc.constantFrom(...KEYS), fc.integer({ min: 2, max: 3 }), { maxKeys: 2 }),
});

test("a history finds the same moves of a key as comparing every epoch's plan with the next", () => {
  const property = fc.property(fc.array(plans, { minLength: 2, maxLength: 6 }), ([first, ...later]) => {
    const at = (offset) => ({ offset, timestamp: 0 });
    const history = new StreamHistory({ type: 'INIT', plan: checkPlan(first), leaseMs: 100, adopted: NO_CUT }, at(0));
    for (const [index, plan] of later.entries()) {
      history.append({ type: 'PREPARE', after: 2 * index, plan: checkPlan(plan), floor: NO_CUT }, at(2 * index + 1));
      history.append({ type: 'COMMIT', after: 2 * index + 1, cut: NO_CUT }, at(2 * index + 2));
    }
    const numbers = range(later.length + 1);
    for (const key of KEYS.map((text) => Buffer.from(text))) {
      const moves = numbers.filter(
        (n) => n > 0 && keyMoves(key, history.epochs[n - 1].router, history.epochs[n].router),
      );
      expect(numbers.map((n) => [history.lastMove(key, n), history.nextMove(key, n)?.number])).toEqual(
        numbers.map((n) => [moves.findLast((move) => move <= n) ?? 0, moves.find((move) => move > n)]),
      );
    }
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});
