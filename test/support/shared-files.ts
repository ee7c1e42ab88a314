import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file of the test data that is kept beside the project, or undefined (said aloud) where it is absent. */
export function sharedFile(path: string): string | undefined {
  const file = fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url));
  if (existsSync(file)) return file;
  console.warn(`Skipping the tests that read ${file}: it is absent.`);
  return undefined;
}
