import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import type { Edit } from './simulation.js';

export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));

function applyEdit(source: string, { file, find, replace }: Edit): string {
  const pattern = new RegExp(find.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/\s+/g, '\\s+'), 'g');
  const count = source.match(pattern)?.length ?? 0;
  if (count !== 1) throw new Error(`${file} has ${count} places that read "${find}". Update the mutation to the code.`);
  return source.replace(pattern, () => replace);
}

async function editedSources(edits: readonly Edit[]): Promise<Map<string, string>> {
  const sources = new Map<string, string>();
  for (const edit of edits) {
    const path = join(ROOT, edit.file);
    sources.set(path, applyEdit(sources.get(path) ?? (await readFile(path, 'utf8')), edit));
  }
  return sources;
}

/** Writes a worker with the simulation and its own copy of the product, edited. The source files stay as they are. */
export async function bundleSimulation(name: string, edits: readonly Edit[], outfile: string): Promise<void> {
  const sources = await editedSources(edits);
  const edited: Plugin = {
    name: 'edited',
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.ts$/ }, ({ path }) =>
        sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : null,
      ),
  };
  const contents = `import { simulate } from './${name}/simulate.ts'; import { serve } from './harness/worker.ts'; serve(simulate);`;
  await build({
    stdin: { contents, resolveDir: join(ROOT, 'test/simulation') },
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    logLevel: 'error',
    plugins: edits.length > 0 ? [edited] : [],
  });
}
