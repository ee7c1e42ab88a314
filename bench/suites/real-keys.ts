import { existsSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { sharedPath } from '../../test/support/helpers.js';
import { limitRow, peerRow } from '../consumers/rows.js';
import { type Contender, race } from '../consumers/trial.js';
import { installNodePeers } from '../peers/node/install.js';
import type { Row } from '../row.js';

const PARTITIONS = 12;
const SLOTS = 512;

/** A peer is stopped while all its partitions still have work, which spares it the slow end of the busiest. */
const peer = (client: Contender['client'], settings = {}): Contender => ({
  client,
  limitMs: 20_000,
  settings: { partitionsConsumedConcurrently: PARTITIONS, ...settings },
});

/** With its defaults, the cache of Confluent's client holds one partition at a time and the other workers idle. */
const INTERLEAVED = {
  'fetch.message.max.bytes': 1024,
  'queued.min.messages': 1_000_000,
  'js.consumer.max.cache.size.per.worker.ms': 15_000,
};

async function rowsFor(work: string, file: string, column: string, isFlights: boolean): Promise<Row[]> {
  const rows: Record<string, string>[] = parse(gunzipSync(readFileSync(sharedPath(file))), { columns: true });
  const missing = await installNodePeers();
  const { ours, kafkajs, confluent } = await race(
    { partitions: PARTITIONS, keys: rows.map((row) => row[column] || null) },
    { callMs: 5 },
    {
      ours: { client: 'keylane', settings: { concurrency: SLOTS } },
      kafkajs: peer('kafkajs'),
      ...(!missing && { confluent: peer('confluent', INTERLEAVED) }),
    } as Record<'ours' | 'kafkajs' | 'confluent', Contender>,
  );
  const target = isFlights ? 10 : undefined;
  return [
    ...(isFlights ? [] : [limitRow(work, ours, SLOTS, 0.9)]),
    peerRow(work, ours, 'KafkaJS, best', kafkajs, target),
    missing ? { work, measured: missing } : peerRow(work, ours, "Confluent's JS client, best", confluent, target),
  ];
}

export async function run(): Promise<Row[]> {
  if (!existsSync(sharedPath('data'))) return [{ work: 'Real keys', measured: 'not run: the data sets are absent' }];
  return [
    ...(await rowsFor('Flights by tailnum, 5 ms', 'data/nycflights13.csv.gz', 'tailnum', true)),
    ...(await rowsFor('Retail by CustomerID, 5 ms', 'data/online-retail.csv.gz', 'CustomerID', false)),
  ];
}
