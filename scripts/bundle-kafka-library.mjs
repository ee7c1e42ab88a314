// Replaces dist/cluster/kafka/library.js with the parts of @platformatic/kafka that it names. The whole package takes
// some twenty times as long to load, and declares Node 22, which makes strict installers refuse it on Node 20.
import { appendFileSync } from 'node:fs';
import { build } from 'esbuild';
import { bundledPackages } from './bundled-packages.mjs';

const OUTPUT = 'dist/cluster/kafka/library.js';

const STAND_INS = {
  // Under DEBUG=* the library prints its requests, passwords and records included.
  debug: 'export default () => () => {};',
  // It compiles validators on load, for the options of clients that keylane does not use.
  'ajv/dist/2020.js': 'export class Ajv2020 { addKeyword() {} compile() {} }',
};

const trim = {
  name: 'trim',
  setup({ onResolve, onLoad, resolve }) {
    onResolve({ filter: /./ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData || kind === 'entry-point') return undefined;
      if (Object.hasOwn(STAND_INS, path)) return { path, namespace: 'stand-in' };
      const selfContained = path === '@platformatic/wasm-utils' ? `${path}/bundled` : path;
      // This lets esbuild leave out every module whose exports go unused.
      return { ...(await resolve(selfContained, { kind, resolveDir, pluginData: true })), sideEffects: false };
    });
    onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({ contents: STAND_INS[path] }));
  },
};

const { metafile } = await build({
  entryPoints: ['src/cluster/kafka/library.ts'],
  outfile: OUTPUT,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  preserveSymlinks: true,
  metafile: true,
  plugins: [trim],
});

for (const { name, version, licence } of bundledPackages(metafile.outputs[OUTPUT])) {
  appendFileSync(
    OUTPUT,
    `\n/*! This file holds parts of ${name} ${version}, trimmed, under its licence:\n\n${licence}*/\n`,
  );
}
