import { describe, expect, it } from 'vitest';
import { Judge } from '../../scripts/faults/judge.js';
import { memoryTrend } from '../../scripts/faults/memory.js';
import { CONCURRENCY, PARTITIONS } from '../../scripts/faults/workload.js';
import { partitionFor } from '../../src/index.js';

const partition = partitionFor('k', PARTITIONS, 'java');
const written = (count) => [
  ['sent', 'k'],
  ['confirmed', count, partition, count],
];
const handled = (hold, count) => [
  ['started', hold, 'p', count],
  ['finished', hold, 'p', count],
];

/** Two records of one key are in the log, and member `a` has their partition. */
function judgeAfter(...lines) {
  const judge = new Judge();
  const opening = [
    ['p', ...written(0), ...written(1)],
    ['a', ['assigned', 'a/1', partition]],
  ];
  for (const [worker, ...events] of [...opening, ...lines]) judge.take({ worker, events });
  return judge;
}

describe("the campaign's judge", () => {
  const takeOver = ['b', ['assigned', 'b/1', partition], ...handled('b/1', 0), ...handled('b/1', 1)];
  const zombieWork = Array.from({ length: CONCURRENCY + 1 }, () => handled('a/1', 0)).flat();

  it('allows a rewind after a kill, and a handler that ends in a member that was frozen', () => {
    const killed = judgeAfter(['a', ...handled('a/1', 0)], ['campaign', ['killed', 'a']], takeOver);
    expect(killed.verdict()).toMatchObject({ problems: [], report: { handled: 2, repeats: 1 } });
    const frozen = judgeAfter(takeOver, ['a', ...handled('a/1', 0), ['lost', 'a/1']]);
    expect(frozen.verdict().problems).toEqual([]);
  });

  it.each([
    ['a lost record', [['a', ...handled('a/1', 0)]], /^lost/],
    ['a swap', [['a', ...handled('a/1', 1), ...handled('a/1', 0)]], /^outOfOrder/],
    ['a duplicate', [['a', ...handled('a/1', 0), ...handled('a/1', 0), ...handled('a/1', 1)]], /^needlessRepeats/],
    ['an early commit', [['a', ['committed', partition, 1]], takeOver], /^committedUnfinished/],
    ['two owners', [takeOver, ['a', ['released', 'a/1']]], /at the same time as another member/],
    ['a zombie that goes on', [takeOver, ['a', ...zombieWork]], /went on starting handlers/],
    ['a failed send', [takeOver, ['p', ['sent', 'k'], ['refused', 2, 'no']]], /A send of p failed/],
  ])('catches %s', (_, lines, problem) => {
    expect(judgeAfter(...lines).verdict().problems).toEqual([expect.stringMatching(problem)]);
  });

  it('sees a recovery only once old records are committed and every worker is busy again', () => {
    const judge = judgeAfter(['a', ...handled('a/1', 0), ...handled('a/1', 1)]);
    const [hasRecovered, hasIdleOneRecovered] = [judge.watchRecovery(['p', 'a']), judge.watchRecovery(['b'])];
    judge.take({ worker: 'p', events: written(2) });
    judge.take({ worker: 'a', events: handled('a/1', 2) });
    expect(hasRecovered()).toBe(false);
    judge.take({ worker: 'a', events: [['committed', partition, 3]] });
    expect([hasRecovered(), hasIdleOneRecovered()]).toEqual([true, false]);
  });

  it('tells a leak from spikes', () => {
    const trendOf = (liveMiB) =>
      memoryTrend(
        'p',
        Array.from({ length: 240 }, (_, at) => ({ liveBytes: liveMiB(at) * 2 ** 20, residentBytes: 1e8 })),
      );
    expect(trendOf((at) => (at % 7 === 0 ? 40 : 10)).isFlat).toBe(true);
    expect(trendOf((at) => 10 + at / 60).isFlat).toBe(false);
  });
});
