import { UnavailableError } from '../../serialization/serializer.js';
import type { ConsumerContext } from '../context.js';
import type { Entry } from '../lanes/lane.js';
import type { Call } from './call.js';
import { type AnyRecord, isThenable } from './record-decoder.js';

function runHandler({ settings }: ConsumerContext, call: Call, records: AnyRecord[]): unknown {
  if (call.abortReason) throw call.abortReason;
  const { eachRecord, eachKeyBatch, telemetry, group } = settings;
  call.first = records[0];
  const handle = (): unknown =>
    eachRecord ? eachRecord(records[0], call.context) : eachKeyBatch?.(records, call.context);
  return telemetry ? telemetry.trace(group, records, handle) : handle();
}

function decodeEntry(
  { decoder, ordering }: ConsumerContext,
  { lane }: Call,
  entry: Entry,
): AnyRecord | Promise<AnyRecord> {
  if (entry.fault !== undefined) throw entry.fault;
  // A partition's one lane holds many keys.
  return decoder.decode(lane.partition, entry.record, ordering.wholePartition ? undefined : lane);
}

/** Decodes a call's records and runs the user's handler. It throws, returns or returns a promise, as they do. */
export function invoke(context: ConsumerContext, call: Call, lease: { readonly leaseEndMs: number }): unknown {
  const records: (AnyRecord | Promise<AnyRecord>)[] = [];
  let isPending = false;
  for (let entry = call.lane.head as Entry; records.length < call.count; entry = entry.next as Entry) {
    let record: AnyRecord | Promise<AnyRecord>;
    try {
      record = decodeEntry(context, call, entry);
    } catch (error) {
      if (!isPending) throw error;
      // The earlier records' promises still need someone to wait for them.
      record = Promise.reject(error);
    }
    isPending ||= isThenable(record);
    records.push(record);
  }
  if (!isPending) return runHandler(context, call, records as AnyRecord[]);
  return Promise.all(records).then((decoded) => {
    // The partition may have another owner by now.
    if (context.clock.monotonicMs() > lease.leaseEndMs) {
      throw new UnavailableError("the member's session ran out while the record was deserialized");
    }
    return runHandler(context, call, decoded);
  });
}
