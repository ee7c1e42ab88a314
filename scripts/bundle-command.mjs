// Bundles the compiled command and its parser thread in place. Node takes longer to find and link a hundred small
// modules than a short command takes to run. What a command imports lazily stays in chunks of its own.
// esbuild would turn constants into variables, which hot loops then have to read at every turn.
import { readdirSync, rmSync } from 'node:fs';
import { posix, relative, sep } from 'node:path';
import { build } from 'rolldown';

const DIST = 'dist';
const CHUNKS = 'chunks';
const COMMANDS = readdirSync(`${DIST}/cli/commands`).flatMap((file) => /^(.*)\.js$/.exec(file)?.[1] ?? []);

/** A module still finds other files from where it was compiled to. */
const keepPlaces = {
  name: 'keep-places',
  // The Kafka library is a bundle already.
  resolveId: (path) => (path === './library.js' ? { id: '<dist>/cluster/kafka/library.js', external: true } : null),
  transform: (code, file) =>
    code.replaceAll('import.meta.url', `new URL("<dist>/${relative(DIST, file).replaceAll(sep, '/')}", $&)`),
  renderChunk: (code, { fileName }) => code.replaceAll('<dist>', posix.relative(posix.dirname(fileName), '.')),
};

const bundle = (modules) =>
  build({
    input: Object.fromEntries(modules.map((module) => [module, `./${DIST}/${module}.js`])),
    platform: 'node',
    external: (path, _importer, isResolved) => !isResolved && !path.startsWith('.'),
    plugins: [keepPlaces],
    output: { dir: DIST, chunkFileNames: `${CHUNKS}/[name]-[hash].js`, comments: false },
  });

rmSync(`${DIST}/${CHUNKS}`, { recursive: true, force: true });
await bundle(['cli/main', ...COMMANDS.map((name) => `cli/commands/${name}`)]);
await bundle(['traffic/text/parser-thread']);
