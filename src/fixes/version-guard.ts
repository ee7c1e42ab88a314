import { KeylaneError } from '../errors.js';
import { checkInteger, checkOptionNames, checkText } from '../option-checks.js';
import { checkFunction, keyBytes } from './options.js';
import { checkPool, createTableOnce, inTransaction, quoteTable, type SqlClient, type SqlPool } from './postgres.js';
import { checkVersion, compareVersions, type Version } from './versions.js';

export interface VersionGuardOptions {
  /** Names what is guarded, so that several destinations can share the table. */
  readonly name: string;
  /** Raise it for a deliberate replay: each id's first write under a higher number passes, however old. Default 0. */
  readonly replay?: number;
  /** Default `keylane_versions`. */
  readonly table?: string;
}

export interface GuardedWrite {
  /** What is written, usually the record's key. Under `orderBy` it must include that value too. Null is refused. */
  readonly id: string | Uint8Array | null;
  readonly version: Version;
}

export type WriteOutcome = 'applied' | 'repeated' | 'stale';

export interface VersionGuard {
  /** Creates the table of versions, unless it exists. */
  createTable(): Promise<void>;
  /** Runs `apply` only for a version newer than the id's last. Its queries on `db` commit together with the version. */
  write(write: GuardedWrite, apply: (db: SqlClient) => unknown): Promise<WriteOutcome>;
}

const FORMAT = 1;
const COLUMNS = 'name text NOT NULL, id bytea NOT NULL, version jsonb, PRIMARY KEY (name, id)';

interface Stamp {
  readonly replay: number;
  readonly version: Version;
}

function encodeStamp({ replay, version }: Stamp): string {
  // As text, since JSON numbers round a 64-bit sequence.
  const fields = typeof version === 'object' ? version : { sequence: String(version) };
  return JSON.stringify({ format: FORMAT, replay, ...fields });
}

function decodeStamp(text: string): Stamp {
  const { format, replay, sequence, ...version } = JSON.parse(text);
  if (format === FORMAT) return { replay, version: sequence === undefined ? version : BigInt(sequence) };
  throw new KeylaneError(
    `A stored version has format ${format}, and this keylane reads format ${FORMAT}. Upgrade it.`,
    {
      code: 'UNKNOWN_FORMAT',
    },
  );
}

function judge(name: string, offered: Stamp, stored: Stamp): WriteOutcome {
  if (offered.replay > stored.replay) return 'applied';
  // Not "stale": a deploy that forgot the number would drop every new record in silence.
  if (offered.replay < stored.replay) {
    throw new KeylaneError(
      `Guard "${name}" has replay ${offered.replay}, but this id was written under replay ${stored.replay}. ` +
        `Set replay to ${stored.replay}; it may rise but never fall.`,
      { code: 'REPLAY_OUTDATED' },
    );
  }
  const order = compareVersions(offered.version, stored.version);
  return order > 0 ? 'applied' : order === 0 ? 'repeated' : 'stale';
}

/** Makes a PostgreSQL destination drop repeated and stale writes, even from a process that has lost its partitions. */
export function createVersionGuard(pool: SqlPool, options: VersionGuardOptions): VersionGuard {
  checkPool(pool);
  checkOptionNames('createVersionGuard', options, ['name', 'replay', 'table']);
  const name = checkText('name', options.name);
  const replay = checkInteger('replay', options.replay ?? 0, 0);
  const table = quoteTable(options.table ?? 'keylane_versions');
  // The update changes nothing; it locks the row, so that writers of one id take turns.
  const lockRow = `INSERT INTO ${table} AS stored (name, id) VALUES ($1, $2)
    ON CONFLICT (name, id) DO UPDATE SET version = stored.version RETURNING version::text`;
  const setVersion = `UPDATE ${table} SET version = $3 WHERE name = $1 AND id = $2`;

  return {
    createTable: () => createTableOnce(pool, table, COLUMNS),
    async write(write, apply) {
      const id = keyBytes('id', write?.id);
      const offered = { replay, version: checkVersion(write.version) };
      checkFunction('apply', apply);
      return inTransaction(pool, async (db) => {
        const [{ version }] = (await db.query(lockRow, [name, id])).rows;
        const outcome = version === null ? 'applied' : judge(name, offered, decodeStamp(version));
        if (outcome !== 'applied') return outcome;
        await db.query(setVersion, [name, id, encodeStamp(offered)]);
        await apply(db);
        return outcome;
      });
    },
  };
}
