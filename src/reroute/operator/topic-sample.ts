import type { Cluster, StoredRecord, TopicPartition } from '../../cluster/port.js';
import { type OffsetRange, readRanges } from '../../cluster/read-ranges.js';

const SAMPLE_RECORDS = 20_000;
const MIN_RECORDS_PER_PARTITION = 10;
const MAX_RECORDS_PER_PARTITION = 1_000;
const SAMPLE_BYTES = 256 * 2 ** 20;

/** What each partition holds now. */
export async function logRanges(cluster: Cluster, partitions: readonly TopicPartition[]): Promise<OffsetRange[]> {
  if (partitions.length === 0) return [];
  const starts = await cluster.listOffsets(partitions, 'earliest');
  const ends = await cluster.listOffsets(partitions, 'latest', 'uncommitted');
  return partitions.map(({ topic, partition }, i) => ({
    topic,
    partition,
    from: starts[i].offset,
    to: ends[i].offset,
  }));
}

/** The first or last records of each range, few enough to read at once. */
export function edgesOf(ranges: readonly OffsetRange[], edge: 'first' | 'last'): OffsetRange[] {
  const share = Math.floor(SAMPLE_RECORDS / ranges.length);
  const size = Math.max(MIN_RECORDS_PER_PARTITION, Math.min(MAX_RECORDS_PER_PARTITION, share));
  return ranges.map(({ topic, partition, from, to }) =>
    edge === 'first'
      ? { topic, partition, from, to: Math.min(to, from + size) }
      : { topic, partition, from: Math.max(from, to - size), to },
  );
}

/** Stops early where records are so large that a sample would be a download. */
export async function visitRecords(
  cluster: Cluster,
  ranges: readonly OffsetRange[],
  visit: (record: StoredRecord, at: TopicPartition) => void,
): Promise<void> {
  let bytes = 0;
  for await (const at of readRanges(cluster, ranges, { isolation: 'uncommitted', skipDeleted: true })) {
    for (const record of at.records) {
      visit(record, at);
      bytes += record.value?.length ?? 0;
    }
    if (bytes > SAMPLE_BYTES) return;
  }
}
