import { backoffMs, sleep } from '../clock.js';
import { formatPartition, hasCode, KeylaneError, messageOf } from '../errors.js';
import {
  type Cluster,
  type FetchResult,
  type Isolation,
  isRetriable,
  type Reader,
  type StoredRecord,
  type TopicPartition,
} from './port.js';
import { TopicDirectory } from './topic-directory.js';

export interface OffsetRange extends TopicPartition {
  readonly from: number;
  /** The first offset that is not read. */
  readonly to: number;
  /** Ends the range early, with the fetch that reaches this many bytes. */
  readonly maxBytes?: number;
  /** The most that one fetch asks for. Default 1 MiB. */
  readonly fetchBytes?: number;
}

export interface RangeRecords extends TopicPartition {
  readonly records: readonly StoredRecord[];
  /** The range has been read below this. */
  readonly nextOffset: number;
  /** Whether `maxBytes` ends the range here. */
  readonly isOverLimit: boolean;
}

export interface ReadRangesOptions {
  /** Defaults to `committed`. */
  readonly isolation?: Isolation;
  /** How long a partition may fail or stand still before the read gives up. Defaults to 30 s. */
  readonly stallTimeoutMs?: number;
  /** Carries on from the earliest record when retention has removed part of a range, instead of failing. */
  readonly skipDeleted?: boolean;
}

interface Cursor extends OffsetRange {
  next: number;
  bytesLeft: number;
  /** Time spent fetching since the cursor last moved. The caller's own time is left out. */
  stalledMs: number;
  lastError?: unknown;
}

const PARTITION_BYTES = 2 ** 20;
const FETCH_BYTES = 8 * 2 ** 20;

/**
 * Reads at most one range per partition, without joining a group or committing. Each partition's records come in order;
 * partitions are interleaved.
 */
export async function* readRanges(
  cluster: Cluster,
  ranges: readonly OffsetRange[],
  { isolation = 'committed', stallTimeoutMs = 30_000, skipDeleted = false }: ReadRangesOptions = {},
): AsyncGenerator<RangeRecords> {
  let cursors: Cursor[] = ranges
    .filter(({ from, to }) => from < to)
    .map((r) => ({ ...r, next: r.from, bytesLeft: r.maxBytes ?? Number.POSITIVE_INFINITY, stalledMs: 0 }));
  if (cursors.length === 0) return;
  const directory = new TopicDirectory(cluster);
  await directory.refresh(cursors.map(({ topic }) => topic));
  const reader = cluster.openReader();
  try {
    for (let failedRounds = 0; cursors.length > 0; ) {
      const startedMs = cluster.clock.monotonicMs();
      const results = await fetchFromLeaders(reader, directory, cursors, isolation);
      const failed = cursors.some((cursor) => results.get(cursor)?.error || !results.has(cursor));
      failedRounds = failed ? failedRounds + 1 : 0;
      if (failed) await sleep(cluster.clock, backoffMs(failedRounds, 20, 500)).then(() => directory.refresh());
      const elapsedMs = cluster.clock.monotonicMs() - startedMs;
      const anyMoved = [...results].some(([cursor, result]) => !result.error && result.nextOffset > cursor.next);

      for (const cursor of cursors) {
        const result = results.get(cursor);
        if (result && !result.error && result.nextOffset > cursor.next) {
          Object.assign(cursor, { next: result.nextOffset, stalledMs: 0, lastError: undefined });
          const records = result.records.filter(({ offset }) => offset < cursor.to);
          if (records.length === 0) continue;
          cursor.bytesLeft -= result.wireBytes;
          const nextOffset = Math.min(cursor.next, cursor.to);
          yield {
            topic: cursor.topic,
            partition: cursor.partition,
            records,
            nextOffset,
            isOverLimit: cursor.bytesLeft <= 0,
          };
          continue;
        }
        cursor.lastError = result?.error;
        if (skipDeleted && hasCode(result?.error, 'OFFSET_OUT_OF_RANGE') && (await skipToEarliest(cluster, cursor)))
          continue;
        // An empty answer beside full ones only means that the reply had no room left.
        if (!anyMoved || !result || result.error) cursor.stalledMs += elapsedMs;
        if (cursor.stalledMs > stallTimeoutMs || (result?.error && !result.error.retriable)) throw unreadable(cursor);
      }
      cursors = cursors.filter(({ next, to, bytesLeft }) => next < to && bytesLeft > 0);
    }
  } finally {
    reader.close();
  }
}

/** Leaves out the cursors whose partition has no leader. */
async function fetchFromLeaders(
  reader: Reader,
  directory: TopicDirectory,
  cursors: readonly Cursor[],
  isolation: Isolation,
): Promise<Map<Cursor, FetchResult>> {
  const byLeader = new Map<number, Cursor[]>();
  for (const cursor of cursors) {
    const leader = directory.partition(cursor)?.leader ?? -1;
    if (leader >= 0) byLeader.get(leader)?.push(cursor) ?? byLeader.set(leader, [cursor]);
  }
  const results = new Map<Cursor, FetchResult>();
  await Promise.all(
    [...byLeader].map(async ([leader, led]) => {
      const partitions = led.map(({ topic, partition, next, fetchBytes = PARTITION_BYTES }) => {
        return { topic, partition, offset: next, leaderEpoch: -1, maxBytes: Math.min(fetchBytes, PARTITION_BYTES) };
      });
      const answers = await reader
        .fetch(leader, { partitions, maxBytes: FETCH_BYTES, maxWaitMs: 200, isolation })
        .catch((error) => (isRetriable(error) ? led.map(() => ({ error })) : Promise.reject(error)));
      for (const [index, cursor] of led.entries()) results.set(cursor, answers[index]);
    }),
  );
  return results;
}

async function skipToEarliest(cluster: Cluster, cursor: Cursor): Promise<boolean> {
  const [{ offset }] = await cluster.listOffsets([cursor], 'earliest');
  if (offset <= cursor.next) return false;
  cursor.next = offset;
  return true;
}

function unreadable(cursor: Cursor): KeylaneError {
  const { lastError } = cursor;
  const reason = lastError ? messageOf(lastError) : 'no leader gave any more records';
  return new KeylaneError(
    `Could not read ${formatPartition(cursor)} from offset ${cursor.next} to ${cursor.to}: ${reason}`,
    { code: lastError instanceof KeylaneError ? lastError.code : 'READ_STALLED', cause: lastError },
  );
}
