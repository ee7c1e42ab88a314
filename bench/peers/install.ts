import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const peerDirectory = (name: string): string =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keylane', 'peers', name);

/** Installs what `NAME/package.json` lists, unless it is there. Resolves to whether it now is. */
export async function installPeers(name: string, notice: string, env: NodeJS.ProcessEnv = {}): Promise<boolean> {
  const directory = peerDirectory(name);
  const manifest = readFileSync(new URL(`${name}/package.json`, import.meta.url), 'utf8');
  /** A copy of the manifest, written once its install has succeeded. */
  const receipt = join(directory, 'installed.json');
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === manifest) return true;
  console.error(notice);
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, 'package.json'), manifest);
  const npm = spawn('npm', ['install', '--prefix', directory, '--no-audit', '--no-fund'], {
    cwd: directory,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const [exitCode] = await once(npm, 'close');
  if (exitCode === 0) writeFileSync(receipt, manifest);
  return exitCode === 0;
}
