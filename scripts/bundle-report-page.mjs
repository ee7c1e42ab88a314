// Bundles the HTML report's script and style sheet, which every report then carries inside itself.
import { appendFileSync } from 'node:fs';
import { build } from 'esbuild';
import { bundledPackages } from './bundled-packages.mjs';

const OUTPUT = 'dist/report/html/page';

const { metafile } = await build({
  entryPoints: ['main.ts', 'main.css'].map((file) => ({ in: `src/report/html/page/${file}`, out: OUTPUT })),
  outdir: '.',
  bundle: true,
  minify: true,
  format: 'iife',
  target: ['chrome111', 'firefox121', 'safari16.4'],
  preserveSymlinks: true,
  metafile: true,
});

for (const { name, licence } of bundledPackages(metafile.outputs[`${OUTPUT}.js`])) {
  appendFileSync(`${OUTPUT}.js`, `/*! ${name}: ${licence.replace(/\s+/g, ' ')}*/\n`);
}
