import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe } from 'vitest';
import { waitFor } from '../support/helpers.js';

const DEBIAN_ROOT = '/usr/lib/postgresql';

function findBinaries() {
  const versions = existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(DEBIAN_ROOT, version, 'bin')).find((bin) => existsSync(join(bin, 'initdb')));
}

/** PostgreSQL refuses to run as root. */
function serverUser() {
  const id = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  return process.getuid() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
}

/** A suite with a server of its own, on a socket in a private directory. Skipped aloud without PostgreSQL, but never in CI. */
export function describeWithPostgres(name, suite) {
  const bin = findBinaries();
  const isSkipped = !bin && !process.env.CI;
  if (isSkipped) console.warn(`Skipped "${name}": PostgreSQL is not installed (apt-get install postgresql).`);
  describe.skipIf(isSkipped)(name, () => {
    const database = { pool: undefined, env: undefined };
    let directory;
    let server;
    beforeAll(async () => {
      if (!bin) throw new Error(`CI needs PostgreSQL under ${DEBIAN_ROOT}.`);
      const user = serverUser();
      directory = mkdtempSync(join(tmpdir(), 'keylane-pg-'));
      if (user) chownSync(directory, user.uid, user.gid);
      const options = { ...user, cwd: directory, stdio: 'ignore' };
      const data = ['-D', join(directory, 'data')];
      execFileSync(
        join(bin, 'initdb'),
        [...data, '-U', 'test', '-A', 'trust', '-E', 'UTF8', '--no-locale', '-N'],
        options,
      );
      server = spawn(join(bin, 'postgres'), [...data, '-k', directory, '-p', '5432', '-h', '', '-F'], options);
      database.env = { PGHOST: directory, PGPORT: '5432', PGUSER: 'test', PGDATABASE: 'postgres' };
      database.pool = new pg.Pool({ host: directory, port: 5432, user: 'test', database: 'postgres' });
      database.pool.on('error', () => {});
      await waitFor(() => database.pool.query('SELECT 1').catch(() => false));
    });
    afterAll(async () => {
      await database.pool?.end();
      if (server?.kill('SIGINT')) await once(server, 'exit');
      if (directory) rmSync(directory, { recursive: true, force: true });
    });
    suite(database);
  });
}
