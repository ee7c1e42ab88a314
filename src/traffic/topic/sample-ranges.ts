import type { Cluster, LogPosition, TopicPartition } from '../../cluster/port.js';
import { type OffsetRange, readRanges } from '../../cluster/read-ranges.js';
import type { TopicSource } from '../types.js';

const DEFAULT_SAMPLE_RECORDS = 1_000_000;
/** The search for a start stops once the stretch is this full. */
const FULL_ENOUGH = 0.95;

export interface TopicSample {
  readonly ranges: readonly OffsetRange[];
  /** Undefined when the sample starts at the earliest record. */
  readonly sinceMs?: number;
  /** Records before the sample's end, counting offsets. */
  readonly available: number;
}

export const recordsIn = (ranges: readonly OffsetRange[]): number =>
  ranges.reduce((sum, { from, to }) => sum + to - from, 0);

/** Retention by size cuts the busiest partition shortest. Before its first record, the topic looks calmer than it was. */
async function retainedSince(cluster: Cluster, ranges: readonly OffsetRange[]): Promise<number | undefined> {
  const busiest = ranges.reduce((a, b) => (b.to - b.from > a.to - a.from ? b : a));
  if (busiest.from === 0) return undefined;
  for await (const { records } of readRanges(cluster, [busiest], { skipDeleted: true })) return records[0].timestamp;
  return undefined;
}

/**
 * Chooses one stretch of time for all partitions. An equal number of records from each would hide a hot partition,
 * which is the very thing that is looked for.
 */
export async function sampleRanges(source: TopicSource, partitionCount: number): Promise<TopicSample> {
  const { cluster, topic, untilMs } = source;
  const partitions: TopicPartition[] = Array.from({ length: partitionCount }, (_, partition) => ({ topic, partition }));
  const offsetsAt = async (position: LogPosition): Promise<number[]> =>
    (await cluster.listOffsets(partitions, position)).map(({ offset }) => offset);
  const ends = await offsetsAt(untilMs === undefined ? 'latest' : { timestampMs: Math.ceil(untilMs) });
  const rangesSince = async (sinceMs: number | undefined): Promise<OffsetRange[]> => {
    const starts = await offsetsAt(
      sinceMs === undefined ? 'earliest' : { timestampMs: Math.max(0, Math.ceil(sinceMs)) },
    );
    return partitions.map((at, index) => ({ ...at, from: Math.min(starts[index], ends[index]), to: ends[index] }));
  };

  const all = await rangesSince(undefined);
  const available = recordsIn(all);
  const sampleSince = async (sinceMs: number | undefined): Promise<TopicSample> => {
    return { ranges: sinceMs === undefined ? all : await rangesSince(sinceMs), sinceMs, available };
  };
  const wanted =
    source.sampleRecords ?? (source.sinceMs === undefined ? DEFAULT_SAMPLE_RECORDS : Number.POSITIVE_INFINITY);
  let tooLong = await sampleSince(source.sinceMs ?? (await retainedSince(cluster, all)));
  if (recordsIn(tooLong.ranges) <= wanted) return tooLong;

  // Producers set the timestamps, which may therefore lie ahead of this machine's clock.
  let fitting = await sampleSince(2 * Math.max(Date.now(), untilMs ?? 0));
  while (recordsIn(fitting.ranges) < FULL_ENOUGH * wanted && (fitting.sinceMs ?? 0) - (tooLong.sinceMs ?? 0) > 1) {
    const middle = await sampleSince(Math.floor(((tooLong.sinceMs ?? 0) + (fitting.sinceMs ?? 0)) / 2));
    if (recordsIn(middle.ranges) > wanted) tooLong = middle;
    else fitting = middle;
  }
  // Records that share one millisecond cannot be parted.
  return recordsIn(fitting.ranges) >= wanted / 2 ? fitting : tooLong;
}
