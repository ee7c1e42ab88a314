import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';

const directory = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keylane', 'peers', 'node');
const manifest = readFileSync(new URL('package.json', import.meta.url), 'utf8');
/** A copy of the manifest, written once its install has succeeded. */
const receipt = join(directory, 'installed.json');

/** The same build on every machine: the bundled librdkafka, against the system's OpenSSL, zlib and zstd. */
const BUILD_FROM_SOURCE = { CKJS_LINKING: 'dynamic', npm_config_build_from_source: 'true' };

/** Installs the peers unless they are there. Resolves to why they cannot be had, or to undefined. */
export async function installNodePeers(): Promise<string | undefined> {
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === manifest) return undefined;
  console.error(`Compiling Confluent's JavaScript client into ${directory}. This takes minutes, once.`);
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, 'package.json'), manifest);
  const npm = spawn('npm', ['install', '--prefix', directory, '--no-audit', '--no-fund'], {
    cwd: directory,
    env: { ...process.env, ...BUILD_FROM_SOURCE },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const [exitCode] = await once(npm, 'close');
  if (exitCode !== 0) return "Confluent's JavaScript client did not build; it needs make, Python and a C++20 compiler";
  writeFileSync(receipt, manifest);
  return undefined;
}

/** `@confluentinc/kafka-javascript`, once `installNodePeers` has succeeded in any process. */
export function requireConfluent() {
  return createRequire(join(directory, 'package.json'))('@confluentinc/kafka-javascript');
}
