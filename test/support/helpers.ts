import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { describe } from 'vitest';

/** A topic or group name that no other test uses. */
export function uniqueName(prefix = 'test'): string {
  return `${prefix}-${randomBytes(5).toString('hex')}`;
}

/** Polls until `check` gives something truthy, and returns that. */
export async function waitFor<T>(check: () => T | Promise<T>, timeoutMs = 60_000): Promise<NonNullable<T>> {
  const deadline = performance.now() + timeoutMs;
  for (let pauseMs = 2; ; pauseMs = Math.min(100, pauseMs * 2)) {
    const result = await check();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${check}`);
    await sleep(pauseMs);
  }
}

/** A file of the outside test data, which lies beside the project. */
export function sharedPath(relative = ''): string {
  return fileURLToPath(new URL(`../../../shared/${relative}`, import.meta.url));
}

/** A suite that reads the outside test data, and is skipped aloud without it. */
export function describeShared(name: string, suite: () => void): void {
  const present = existsSync(sharedPath('data'));
  if (!present) console.warn(`Skipped "${name}": there is no test data in ../shared.`);
  describe.skipIf(!present)(name, suite);
}
