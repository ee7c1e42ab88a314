import { checkInteger } from '../../option-checks.js';
import type { RecordBatch } from '../../traffic/record-batch.js';
import { viewOf } from '../../traffic/table.js';
import type { Traffic } from '../../traffic/types.js';
import { Arrivals } from '../arrivals.js';
import { CandidateCounter } from './candidate-counter.js';
import { discoverCandidates } from './discover.js';
import { KeyTable } from './key-table.js';
import { defaultMaxKeys, MAX_KEY_BYTES, MAX_KEYS } from './limits.js';
import { PlacementCounter } from './placement-counter.js';
import { RowSampler } from './row-sampler.js';
import type { CountOptions, EntityCounts, KeyCounts, TrafficCounts } from './types.js';

class Totals {
  records = 0;
  bytes = 0;
  timed = 0;
  firstMs = Number.POSITIVE_INFINITY;
  lastMs = Number.NEGATIVE_INFINITY;

  add({ count, sizes, timesMs }: RecordBatch): void {
    let { bytes, timed, firstMs, lastMs } = this;
    for (let row = 0; row < count; row++) bytes += sizes[row];
    for (let row = 0; row < count && timesMs !== undefined; row++) {
      const ms = timesMs[row];
      if (Number.isNaN(ms)) continue;
      timed++;
      if (ms < firstMs) firstMs = ms;
      if (ms > lastMs) lastMs = ms;
    }
    Object.assign(this, { bytes, timed, firstMs, lastMs, records: this.records + count });
  }
}

function entityCounts(name: string, entities: KeyCounts, turnedAway: number, records: number): EntityCounts {
  const followed = entities.records.reduce((sum, count) => sum + count, 0);
  return { name, entities: entities.count, missing: records - followed - turnedAway, complete: turnedAway === 0 };
}

/** Reads the traffic once, and counts the keys of each candidate. */
export async function countTraffic(traffic: Traffic, options: CountOptions = {}): Promise<TrafficCounts> {
  const { orderBy, time, limit, onProgress, onEvicted } = options;
  const names = options.candidates ?? discoverCandidates(traffic, orderBy);
  const maxKeys = checkInteger('maxKeys', options.maxKeys ?? defaultMaxKeys(names.length), 1);
  const counters = names.map((name) => new CandidateCounter(name, maxKeys));
  const entities = orderBy === undefined ? undefined : new KeyTable();
  const placements = traffic.hasPartitions ? new PlacementCounter() : undefined;
  const sampler = new RowSampler(names.length, traffic.hasPartitions, options.maxSampledRows);
  const totals = new Totals();
  const arrivals = new Arrivals();
  const fields = [...names, ...(orderBy === undefined ? [] : [orderBy]), ...(traffic.hasOwnKeys ? ['@key'] : [])];

  for await (const batch of traffic.batches({ fields, time, limit, onProgress, digests: true })) {
    const view = viewOf(batch.bytes);
    totals.add(batch);
    if (batch.timesMs) arrivals.add(batch.timesMs, batch.count);
    if (entities) {
      entities.isClosed = entities.count >= MAX_KEYS || entities.arenaBytes >= MAX_KEY_BYTES;
      entities.add(view, batch.columns[names.length], batch.sizes, batch.count);
    }
    sampler.add(
      batch,
      counters.map((counter, index) => counter.add(batch, view, batch.columns[index], entities)),
    );
    placements?.add(batch, view, traffic.hasOwnKeys ? batch.columns.at(-1) : undefined);
    for (const [index, counter] of counters.entries()) {
      if (counter.isFull) counter.evict(sampler.idsOf(index), (evicted) => onEvicted?.(index, evicted));
    }
  }

  const { records, bytes, timed, firstMs, lastMs } = totals;
  const entityKeys = entities?.finalCounts();
  const field = time ?? traffic.timeField;
  return {
    input: traffic,
    records,
    bytes,
    time: field !== undefined && timed > 0 ? { field, firstMs, lastMs, records: timed } : undefined,
    candidates: counters.map((counter, index) => counter.result(totals, sampler.idsOf(index), entityKeys)),
    orderBy: entityKeys && entityCounts(orderBy as string, entityKeys, entities?.turnedAway ?? 0, records),
    arrivals,
    sample: sampler.result(),
    observed: placements?.result(),
  };
}
