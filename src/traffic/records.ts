import { cellOf, type RecordBatch } from './record-batch.js';
import type { ReadRequest, Traffic, TrafficRecord } from './types.js';

/** The simple way to read: an object per record, in the input's order, some thousands at a time. */
export async function* readRecords(traffic: Traffic, request: ReadRequest): AsyncGenerator<TrafficRecord[]> {
  for await (const batch of traffic.batches(request)) {
    yield Array.from({ length: batch.count }, (_, row) => recordAt(batch, row));
  }
}

function recordAt(batch: RecordBatch, row: number): TrafficRecord {
  return {
    fields: batch.columns.map((column) => {
      const cell = cellOf(batch.bytes, column, row);
      return cell && Buffer.from(cell);
    }),
    timeMs: numberAt(batch.timesMs, row),
    sizeBytes: batch.sizes[row],
    topic: batch.topics && cellOf(batch.bytes, batch.topics, row)?.toString(),
    partition: numberAt(batch.partitions, row),
    offset: numberAt(batch.offsets, row),
  };
}

function numberAt(values: Float64Array | undefined, row: number): number | undefined {
  return values === undefined || Number.isNaN(values[row]) ? undefined : values[row];
}
