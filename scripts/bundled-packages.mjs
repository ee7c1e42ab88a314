import { readFileSync } from 'node:fs';

/** The packages whose code is in one output of an esbuild metafile, with the licences that must go with it. */
export function bundledPackages({ inputs }) {
  const files = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  const directories = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...directories].map((directory) => {
    const { name, version } = JSON.parse(readFileSync(`${directory}/package.json`, 'utf8'));
    return { name, version, licence: readFileSync(`${directory}/LICENSE`, 'utf8') };
  });
}
