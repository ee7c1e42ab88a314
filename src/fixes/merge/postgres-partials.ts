import { isDeepStrictEqual } from 'node:util';
import { PermanentError } from '../../consumer/handling/permanent-error.js';
import { checkOptionNames, checkText } from '../../option-checks.js';
import { checkPool, createTableOnce, quoteTable, type SqlPool } from '../postgres.js';
import type { PartialStore } from './combiner.js';

export interface PostgresPartialStore<R> extends PartialStore<R> {
  /** Creates the table of partial results, unless it exists. */
  createTable(): Promise<void>;
}

const COLUMNS = `name text NOT NULL, key bytea NOT NULL, topic text NOT NULL, partition integer NOT NULL,
  last_offset bigint NOT NULL, value json NOT NULL, PRIMARY KEY (name, key, topic, partition)`;

/** JSON would turn a Set into {} and NaN into null, and the records behind them would be lost without a word. */
function toJson(value: unknown): string {
  const text = JSON.stringify(value);
  if (text !== undefined && (value === 0 || isDeepStrictEqual(JSON.parse(text), value))) return text;
  throw new PermanentError(
    'the partial result does not survive JSON; use finite numbers, strings, arrays and plain objects',
  );
}

/** Keeps partial results as JSON. `name` lets several combiners share the table, which defaults to `keylane_partials`. */
export function postgresPartialStore<R>(
  pool: SqlPool,
  options: { readonly name: string; readonly table?: string },
): PostgresPartialStore<R> {
  checkPool(pool);
  checkOptionNames('postgresPartialStore', options, ['name', 'table']);
  const name = checkText('name', options.name);
  const table = quoteTable(options.table ?? 'keylane_partials');
  const select = `SELECT topic, partition, last_offset, value::text FROM ${table} WHERE name = $1 AND key = $2`;
  const upsert = `INSERT INTO ${table} AS stored VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (name, key, topic, partition) DO UPDATE SET last_offset = $5, value = $6 WHERE stored.last_offset < $5`;

  return {
    createTable: () => createTableOnce(pool, table, COLUMNS),
    async load(key) {
      const { rows } = await pool.query(select, [name, key]);
      return rows.map(({ topic, partition, last_offset, value }) => ({
        topic,
        partition,
        offset: Number(last_offset),
        value: JSON.parse(value),
      }));
    },
    async save(key, { topic, partition, offset, value }) {
      await pool.query(upsert, [name, key, topic, partition, offset, toJson(value)]);
    },
  };
}
