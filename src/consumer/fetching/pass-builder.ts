import { sleep } from '../../clock.js';
import type { FetchedRecords, StoredRecord } from '../../cluster/port.js';
import { KeylaneError } from '../../errors.js';
import { UnavailableError } from '../../serialization/serializer.js';
import type { ConsumerContext } from '../context.js';
import { type AnyRecord, isThenable } from '../handling/record-decoder.js';
import { isSentBackForOthers } from '../handling/redriven.js';
import type { Pass } from '../lanes/partition-lanes.js';
import type { LaneValue } from '../ordering.js';
import type { OwnedPartition } from '../owned-partition.js';
import { oneLine } from '../reporter.js';
import { type AnySelector, selectDecoded } from '../selectors.js';
import type { Screened } from '../stream-rules.js';

export interface FetchedPass extends Pass {
  readonly late: readonly StoredRecord[];
}

const UNAVAILABLE_RETRY_MS = 1000;

async function placeByDecoding(
  context: ConsumerContext,
  partition: OwnedPartition,
  pass: FetchedPass,
): Promise<FetchedPass> {
  const selector = context.ordering.selector as AnySelector;
  const values: LaneValue[] = [];
  const faults = new Map<number, unknown>();
  while (values.length < pass.records.length && !partition.closed) {
    const stored = pass.records[values.length];
    let record: AnyRecord | undefined;
    try {
      const decoding = context.decoder.decode(partition, stored);
      record = isThenable(decoding) ? await decoding : decoding;
      values.push(selectDecoded(selector, record as AnyRecord, stored.value));
    } catch (cause) {
      if (cause instanceof UnavailableError) {
        // Placing the record in another lane for now would let its successors overtake it.
        context.reporter.trouble('DECODER_UNAVAILABLE', 'Decoding records for orderBy failed', cause);
        await sleep(context.clock, UNAVAILABLE_RETRY_MS);
        continue;
      }
      values.push(undefined);
      const orderByError = new KeylaneError(`orderBy threw: ${oneLine(cause)}`, { code: 'ORDER_BY_FAILED', cause });
      faults.set(stored.offset, record ? orderByError : cause);
    }
  }
  return { ...pass, values, faults };
}

/** Readies a fetch for the lanes: a stream's verdicts, then each record's `orderBy` value. A promise only if it must wait. */
export function buildPass(
  context: ConsumerContext,
  partition: OwnedPartition,
  from: number,
  fetched: FetchedRecords,
): FetchedPass | Promise<FetchedPass> {
  const { ordering, rules } = context;
  const place = ({ records, late }: Screened): FetchedPass | Promise<FetchedPass> => {
    const pass = { from, to: fetched.nextOffset, records, late };
    if (!ordering.selector || records.length === 0) return pass;
    if (ordering.needsDecoding) return placeByDecoding(context, partition, pass);
    return { ...pass, values: records.map((record) => ordering.storedValue(record)) };
  };
  const isForOthers = (record: StoredRecord): boolean => isSentBackForOthers(context.settings, partition, record);
  const records = fetched.records.some(isForOthers) ? fetched.records.filter((r) => !isForOthers(r)) : fetched.records;
  const screened = rules && records.length > 0 ? rules.screen(partition, records) : { records, late: [] };
  return screened instanceof Promise ? screened.then(place) : place(screened);
}

/** What is left of a pass from `offset` on. */
export function passFrom(pass: FetchedPass, offset: number): FetchedPass {
  const index = pass.records.findIndex((record) => record.offset >= offset);
  const late = pass.late.filter((record) => record.offset >= offset);
  return { ...pass, from: offset, records: pass.records.slice(index), values: pass.values?.slice(index), late };
}
