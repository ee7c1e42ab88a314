import { setTimeout as realSleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { sleep, virtualClock } from '../../src/testing/index.js';

test('fires timers by time, then by creation, and skips cancelled ones', async () => {
  const clock = virtualClock();
  const fired = [];
  for (const [name, delayMs] of Object.entries({ c: 30, a: 10, b: 10, d: 3_600_000 })) {
    clock.after(delayMs, () => fired.push(`${name}@${clock.monotonicMs()}`));
  }
  clock.after(20, () => fired.push('cancelled')).cancel();
  await clock.run(() => sleep(clock, 3_600_001));
  expect(fired).toEqual(['a@10', 'b@10', 'c@30', 'd@3600000']);
});

test('lets a long chain of promise callbacks end before the next timer', async () => {
  const clock = virtualClock();
  let steps = 0;
  clock.after(1, async () => {
    for (; steps < 1_000; steps++) await null;
  });
  await expect(clock.run(() => new Promise((resolve) => clock.after(1, () => resolve(steps))))).resolves.toBe(1_000);
});

test('stands still while real work is held', async () => {
  const clock = virtualClock();
  clock.after(5, () => {});
  await clock.run(() => clock.hold(realSleep(20)));
  expect(clock.monotonicMs()).toBe(0);
});

test('reports work that nothing can wake, and work that never ends', async () => {
  const clock = virtualClock();
  await expect(clock.run(() => new Promise(() => {}))).rejects.toMatchObject({ code: 'DEADLOCK' });
  const forEver = async () => {
    for (;;) await sleep(clock, 100);
  };
  await expect(clock.run(forEver, { limitMs: 1_000 })).rejects.toMatchObject({ code: 'TIME_LIMIT' });
});

test('rejects with what a timer throws', async () => {
  const clock = virtualClock();
  clock.after(1, () => {
    throw new Error('broken');
  });
  await expect(clock.run(() => sleep(clock, 2))).rejects.toThrow('broken');
});
