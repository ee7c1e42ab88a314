import { KeylaneError } from '../errors.js';
import { invalidOption } from '../option-checks.js';

/** The part of a `pg` client that keylane uses. */
export interface SqlClient {
  // biome-ignore lint/suspicious/noExplicitAny: rows are as untyped as in pg itself
  query(text: string, values?: unknown[]): Promise<{ rows: any[]; rowCount: number | null; command: string }>;
}

interface PooledClient extends SqlClient {
  release(destroy?: boolean): void;
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

/** A `pg.Pool` fits as it is. */
export interface SqlPool extends SqlClient {
  connect(): Promise<PooledClient>;
}

export function checkPool(pool: SqlPool): SqlPool {
  // A single pg.Client has these methods too, but handlers that share it would share one transaction.
  if (typeof pool?.connect === 'function' && typeof pool.query === 'function' && !('escapeLiteral' in pool))
    return pool;
  throw invalidOption('The first argument', 'a pool, such as `new pg.Pool()`', pool?.constructor?.name ?? pool);
}

/** A table name cannot be a query parameter, so only plain ones are let into the text. */
export function quoteTable(table: unknown): string {
  if (typeof table === 'string' && /^([a-z_][a-z0-9_]{0,62}\.)?[a-z_][a-z0-9_]{0,62}$/.test(table)) {
    return `"${table.replace('.', '"."')}"`;
  }
  throw invalidOption('table', 'a name or schema.name, of lower-case letters, digits and "_"', table);
}

export async function inTransaction<T>(pool: SqlPool, work: (client: SqlClient) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  let isBroken = false;
  // Without a listener, a connection that drops between two queries would end the process.
  const markBroken = (): void => {
    isBroken = true;
  };
  client.on('error', markBroken);
  try {
    await client.query('BEGIN');
    const result = await work(client);
    // PostgreSQL answers the COMMIT of a failed transaction with a rollback, and no error.
    if ((await client.query('COMMIT')).command === 'COMMIT') return result;
    throw new KeylaneError(
      'Nothing was written: a statement failed inside the transaction and its error was caught. ' +
        'Let the error through, or use a savepoint.',
      { code: 'TRANSACTION_ROLLED_BACK' },
    );
  } catch (error) {
    await client.query('ROLLBACK').catch(markBroken);
    throw error;
  } finally {
    client.release(isBroken);
    if (!isBroken) client.off('error', markBroken);
  }
}

/** IF NOT EXISTS alone fails when two members start together. */
export async function createTableOnce(pool: SqlPool, table: string, columns: string): Promise<void> {
  await inTransaction(pool, async (client) => {
    await client.query('SELECT pg_advisory_xact_lock(hashtext($1))', [table]);
    await client.query(`CREATE TABLE IF NOT EXISTS ${table} (${columns})`);
  });
}
