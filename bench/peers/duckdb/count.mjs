// Gives the counts and murmur2 loads of `keylane analyze --json`, with DuckDB.
// Plain JavaScript, so that no compiler adds to its time.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { murmur2 } from '../../../dist/partitioning/hashes.js';

const { directory, file, columns, keys, partitions, grouping, hashing, longestKey } = JSON.parse(process.argv[2]);
const { DuckDBInstance } = createRequire(join(directory, 'package.json'))('@duckdb/node-api');
const database = await (await DuckDBInstance.create(':memory:', { preserve_insertion_order: 'false' })).connect();
const rows = async (sql) => (await database.runAndReadAll(sql)).getRows();

// The columns are stated, which spares DuckDB the guessing and keeps keys as text.
const asText = (names) => `{${names.map((name) => `'${name}': 'VARCHAR'`)}}`;
const source = file.includes('.csv')
  ? `read_csv('${file}', auto_detect = false, header = true, columns = ${asText(columns)})`
  : `read_json('${file}', format = 'newline_delimited', columns = ${asText(keys)})`;

if (grouping === 'sets') {
  const which = `CASE ${keys.map((key, index) => `WHEN grouping(${key}) = 0 THEN ${index}`).join(' ')} END`;
  await database.run(`CREATE TABLE counts AS SELECT ${which} AS candidate, coalesce(${keys}) AS key, count(*) AS records
    FROM ${source} GROUP BY GROUPING SETS (${keys.map((key) => `(${key})`)})`);
} else {
  const groups = keys.map(
    (key, index) => `SELECT ${index} AS candidate, ${key} AS key, count(*) AS records FROM events GROUP BY ${key}`,
  );
  await database.run(
    `CREATE TABLE counts AS WITH events AS MATERIALIZED (SELECT ${keys} FROM ${source}) ${groups.join(' UNION ALL ')}`,
  );
}

/** murmur2 unrolled for ASCII keys of a known greatest length, which is several times quicker than a loop in SQL. */
function loadsInSql() {
  const times = (value) => `((${value})::BIGINT * 1540483477 & 4294967295)`;
  const word = (first) =>
    [0, 1, 2, 3].map((byte) => `ascii(key[${first + byte}])::BIGINT * ${256 ** byte}`).join(' + ');
  const next = (from, ...values) => `SELECT candidate, key, records, size, ${values} FROM (${from})`;
  let query = 'SELECT *, strlen(key) AS size, xor(2538058380, strlen(key)) AS hash FROM counts WHERE key IS NOT NULL';
  for (let at = 0; at < longestKey; at += 4) {
    query = next(query, 'hash', `CASE WHEN size > ${at} THEN ${word(at + 1)} ELSE 0 END AS word`);
    query = next(query, 'hash', 'word', `${times('word')} AS block`);
    const whole = `xor(${times('hash')}, ${times('xor(block, block >> 24)')})`;
    query = next(
      query,
      `CASE WHEN size >= ${at + 4} THEN ${whole} WHEN size > ${at} THEN ${times('xor(hash, word)')} ELSE hash END AS hash`,
    );
  }
  query = next(query, `${times('xor(hash, hash >> 13)')} AS hash`);
  return rows(
    `SELECT candidate, (xor(hash, hash >> 15) & 2147483647) % ${partitions}, sum(records) FROM (${query}) GROUP BY ALL`,
  );
}

/** Takes each distinct key's bytes straight from DuckDB's vectors: a length, then the key itself if it is short. */
async function loadsInJavaScript() {
  const loads = keys.map(() => new Float64Array(partitions));
  const bindings = createRequire(join(directory, 'package.json'))('@duckdb/node-bindings');
  const result = await database.stream(
    'SELECT candidate::INTEGER, records::INTEGER, key FROM counts WHERE key IS NOT NULL',
  );
  for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) {
    const count = chunk.rowCount;
    const data = (column, width) =>
      bindings.vector_get_data(bindings.data_chunk_get_vector(chunk.chunk, column), count * width);
    const [candidates, records, cells] = [data(0, 4), data(1, 4), data(2, 16)];
    const integers = (bytes) => new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
    const [candidateOf, recordsOf, lengths] = [candidates, records, cells].map(integers);
    for (let row = 0; row < count; row++) {
      const length = lengths[4 * row];
      const hash =
        length <= 12
          ? murmur2(cells, 16 * row + 4, 16 * row + 4 + length)
          : murmur2(Buffer.from(chunk.getColumnVector(2).getItem(row)));
      loads[candidateOf[row]][(hash & 0x7fffffff) % partitions] += recordsOf[row];
    }
  }
  return loads.flatMap((byPartition, candidate) =>
    Array.from(byPartition, (load, partition) => [candidate, partition, load]),
  );
}

const totals = await rows(`SELECT candidate, sum(records), count(key), coalesce(sum(records) FILTER (key IS NULL), 0),
  max(records) FILTER (key IS NOT NULL), arg_max(key, records) FROM counts GROUP BY candidate ORDER BY candidate`);
const candidates = totals.map(([index, , distinct, missing, records, key]) => ({
  key: keys[index],
  distinct: Number(distinct),
  missing: Number(missing),
  top: [{ key, records: Number(records) }],
  partitions: { records: new Array(partitions).fill(0) },
}));
for (const [candidate, partition, load] of await (hashing === 'sql' ? loadsInSql() : loadsInJavaScript())) {
  candidates[candidate].partitions.records[partition] = Number(load);
}
console.log(JSON.stringify({ records: Number(totals[0][1]), candidates }));
