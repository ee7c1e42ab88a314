import type { Cluster } from '../../cluster/port.js';
import { readRanges } from '../../cluster/read-ranges.js';
import { partitionId, plainPartition } from '../../consumer/owned-partition.js';
import type { Backlog, Stretch } from './backlog.js';

const BYTES_PER_RECORD = 128;
/** Shared among the partitions by the size of their backlogs. */
const STRETCHES = 64;
const MAX_STRETCHES_EACH = 16;
const MIN_STRETCH_OFFSETS = 1000;
/** A fetch that names more partitions than its reply has room for wastes the broker's time. */
const PARTITIONS_AT_ONCE = 128;
const MIN_FETCH_BYTES = 2 ** 15;
const MIN_RECORD_BYTES = 8;
/** Another pass costs as many fetches as the first, so it is not made for the last of the allowance. */
const SHARE_WORTH_A_PASS = 0.1;
const TIME_LIMIT_MS = 15_000;

interface Allowance {
  records: number;
  bytes: number;
  readonly deadlineMs: number;
}

const isUnread = ({ readTo, to }: Stretch): boolean => readTo < to;

/** Reads on in one stretch of each backlog. Returns whether the allowance lasted. */
async function readOn(
  cluster: Cluster,
  turns: readonly (readonly [Backlog, Stretch])[],
  share: Pick<Allowance, 'records' | 'bytes'>,
  left: Allowance,
): Promise<boolean> {
  const byPartition = new Map(turns.map((turn) => [partitionId(turn[0].position), turn]));
  // All of a reply is decoded, so it should not hold much more than is wanted, even of small, compressed records.
  const wanted = (stretch: Stretch): number => Math.min(share.records, stretch.to - stretch.readTo);
  const fetchBytes = (stretch: Stretch): number =>
    Math.min(share.bytes, Math.max(MIN_FETCH_BYTES, wanted(stretch) * MIN_RECORD_BYTES));
  const ranges = turns.map(([{ position }, stretch]) => ({
    ...plainPartition(position),
    from: stretch.readTo,
    to: stretch.readTo + wanted(stretch),
    maxBytes: share.bytes,
    fetchBytes: fetchBytes(stretch),
  }));
  const cutShort = new Set<Stretch>();
  for await (const { records, nextOffset, isOverLimit, ...at } of readRanges(cluster, ranges, { skipDeleted: true })) {
    const [backlog, stretch] = byPartition.get(partitionId(at)) as readonly [Backlog, Stretch];
    const { bytesRead } = backlog;
    backlog.count(stretch, records, nextOffset);
    if (isOverLimit) cutShort.add(stretch);
    left.records -= records.length;
    left.bytes -= backlog.bytesRead - bytesRead;
    if (left.records < 0 || left.bytes < 0 || cluster.clock.monotonicMs() > left.deadlineMs) return false;
  }
  // The rest of each range held only gaps.
  for (const [index, [, stretch]] of turns.entries()) if (!cutShort.has(stretch)) stretch.readTo = ranges[index].to;
  return true;
}

/** Reads the backlogs whole if the allowance covers them, and otherwise evenly spaced parts, the longest backlog first. */
export async function scanBacklogs(cluster: Cluster, all: readonly Backlog[], maxRecords: number): Promise<void> {
  const backlogs = all.filter(({ span }) => span > 0).sort((a, b) => b.span - a.span);
  const total = backlogs.reduce((sum, { span }) => sum + span, 0);
  for (const backlog of backlogs) {
    const fair = Math.min(MAX_STRETCHES_EACH, (STRETCHES * backlog.span) / total, backlog.span / MIN_STRETCH_OFFSETS);
    backlog.divide(Math.max(1, Math.floor(fair)));
  }
  const deadlineMs = cluster.clock.monotonicMs() + TIME_LIMIT_MS;
  const left = { records: maxRecords, bytes: maxRecords * BYTES_PER_RECORD, deadlineMs };

  for (;;) {
    const open = backlogs.map((backlog) => [backlog, backlog.stretches.filter(isUnread)] as const);
    const count = open.reduce((sum, [, stretches]) => sum + stretches.length, 0);
    const unread = open.flatMap(([, stretches]) => stretches).reduce((sum, { readTo, to }) => sum + to - readTo, 0);
    const isWorthIt = left.records >= Math.min(unread, Math.max(count, maxRecords * SHARE_WORTH_A_PASS));
    if (count === 0 || !isWorthIt || cluster.clock.monotonicMs() > deadlineMs) return;
    const share = {
      records: unread <= left.records ? unread : Math.floor(left.records / count),
      bytes: Math.ceil((left.bytes + 1) / count),
    };
    for (let round = 0; open.some(([, stretches]) => round < stretches.length); round++) {
      const turns = open.flatMap(([backlog, stretches]) =>
        stretches[round] ? [[backlog, stretches[round]] as const] : [],
      );
      while (turns.length > 0) if (!(await readOn(cluster, turns.splice(0, PARTITIONS_AT_ONCE), share, left))) return;
    }
  }
}
