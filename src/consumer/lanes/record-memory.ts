import type { Header, StoredRecord } from '../../cluster/port.js';

/** The objects around a buffered record, so that tiny records cannot outgrow the limit. */
const RECORD_OVERHEAD_BYTES = 256;
const HEADER_OVERHEAD_BYTES = 64;

function payloadBytes({ key, value, headers }: StoredRecord): number {
  let bytes = (key === null ? 0 : key.length) + (value === null ? 0 : value.length);
  for (let i = 0; i < headers.length; i++) bytes += headers[i][1]?.length ?? 0;
  return bytes;
}

export function bufferCost(record: StoredRecord): number {
  return payloadBytes(record) + RECORD_OVERHEAD_BYTES + record.headers.length * HEADER_OVERHEAD_BYTES;
}

/** A copy that no longer keeps its whole fetch reply in memory. */
export function detach(record: StoredRecord): StoredRecord {
  const store = Buffer.allocUnsafeSlow(payloadBytes(record));
  let used = 0;
  const copy = (bytes: Buffer | null): Buffer | null => {
    if (bytes === null) return null;
    used += bytes.copy(store, used);
    return store.subarray(used - bytes.length, used);
  };
  return {
    offset: record.offset,
    timestamp: record.timestamp,
    key: copy(record.key),
    value: copy(record.value),
    headers: record.headers.map(([name, value]): Header => [name, copy(value)]),
  };
}

export function withoutValue({ offset, timestamp, key, headers }: StoredRecord): StoredRecord {
  return detach({ offset, timestamp, key, value: null, headers });
}
