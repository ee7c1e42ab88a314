import type { FetchedRecords, StoredRecord } from '../../cluster/port.js';
import type { ConsumerContext } from '../context.js';
import { isSentBackForOthers } from '../handling/redriven.js';
import type { Pass } from '../lanes/partition-lanes.js';
import type { OwnedPartition } from '../owned-partition.js';
import { type Placed, placeByDecoding } from './placement.js';

const NO_VALUES =
  'orderBy has found no value in any record so far, so each key is one lane. Check its name; a field needs JSON or a valueSerializer.';

/** Readies a fetch for the lanes: a stream's verdicts, then each record's `orderBy` value. A promise only if it must wait. */
export function buildPass(
  context: ConsumerContext,
  partition: OwnedPartition,
  from: number,
  fetched: FetchedRecords,
): Pass | Promise<Pass> {
  const { ordering, rules } = context;
  const place = (records: readonly StoredRecord[]): Pass | Promise<Pass> => {
    const pass = { from, to: fetched.nextOffset, records };
    if (!ordering.selector || records.length === 0) return pass;
    const withValues = (placed: Placed): Pass => {
      if (ordering.seemsMistaken(placed.values)) context.reporter.logger.warn(NO_VALUES);
      return { ...pass, ...placed };
    };
    if (ordering.needsDecoding) return placeByDecoding(context, partition, pass).then(withValues);
    return withValues({ values: records.map((record) => ordering.storedValue(record)) });
  };
  const isForOthers = (record: StoredRecord): boolean => isSentBackForOthers(context.settings, partition, record);
  const records = fetched.records.some(isForOthers) ? fetched.records.filter((r) => !isForOthers(r)) : fetched.records;
  const screened = rules && records.length > 0 ? rules.screen(partition, records) : records;
  return screened instanceof Promise ? screened.then(place) : place(screened);
}

/** What is left of a pass from `offset` on. */
export function passFrom(pass: Pass, offset: number): Pass {
  const index = pass.records.findIndex((record) => record.offset >= offset);
  return { ...pass, from: offset, records: pass.records.slice(index), values: pass.values?.slice(index) };
}
