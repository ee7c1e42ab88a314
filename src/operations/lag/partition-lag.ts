import { type Checkpoint, finishedBelow, settledBelow } from '../../consumer/checkpoint/checkpoint.js';
import { partitionId, plainPartition } from '../../consumer/owned-partition.js';
import { spellPlanKey } from '../../partitioning/plan/names.js';
import { isGateOpen } from '../../reroute/gate.js';
import type { StreamHistory } from '../../reroute/history.js';
import type { Backlog, KeyCount, Sighting } from './backlog.js';
import type { Look } from './look.js';
import { type Pace, type Retention, retentionInMs, trendOf } from './pace.js';
import type { KeyBacklog, PartitionLag } from './types.js';

const LARGEST_KEYS = 5;
const STUCK_KEYS = 10;

export interface Setting {
  readonly look: Look;
  readonly earlier: Look | undefined;
  readonly retention: Retention;
  readonly history: StreamHistory | undefined;
}

function paceOf(
  { position }: Backlog,
  { look, earlier }: Setting,
  cursorIn: (of: Checkpoint) => number,
): Pace | undefined {
  const before = earlier?.positions.get(partitionId(position));
  if (!earlier || !before) return undefined;
  return {
    intervalMs: Math.max(1, look.monotonicMs - earlier.monotonicMs),
    finished: cursorIn(position.finished.checkpoint) - cursorIn(before.finished.checkpoint),
    written: position.end - before.end,
  };
}

/** Partitions that another group reads count as finished, since their commits are not at hand. */
function isGated({ position }: Backlog, { look, history }: Setting, { record, hash }: Sighting): boolean {
  if (!history || record.key === null) return false;
  const epoch = Math.min(history.epochOf(position, record), history.current.number);
  return !isGateOpen(history, position, record.key, epoch, (place, offset, key) => {
    const other = look.positions.get(partitionId(place));
    if (!other?.hasCommit || other.finished.checkpoint.offset >= offset) return true;
    if (key === undefined) return false;
    const lane = (key === record.key ? hash : undefined) ?? other.finished.hashOf({ ...record, key });
    return settledBelow(other.finished.checkpoint, lane) >= offset;
  });
}

function describeKey(backlog: Backlog, setting: Setting, count: KeyCount, partitionToDo: number): KeyBacklog {
  const { end, finished } = backlog.position;
  const { record, hash, isOldest } = count.first;
  const cursorIn = (checkpoint: Checkpoint): number => finishedBelow(checkpoint, hash ?? finished.hashOf(record));
  const cursor = cursorIn(finished.checkpoint);
  const gap = Math.max(1, end - cursor);
  const pace = paceOf(backlog, setting, cursorIn);
  const toDo = Math.min(partitionToDo, Math.round(count.toDo));
  const perSecond = (offsets: number): number =>
    (Math.max(0, offsets) * (toDo / gap) * 1000) / (pace as Pace).intervalMs;
  const ageMs = Math.max(0, setting.look.nowMs - record.timestamp);
  const head = { ageMs, gap, bytesPerOffset: backlog.bytesRead / backlog.recordsRead };
  return {
    key: record.key && spellPlanKey(record.key),
    toDo,
    share: toDo / partitionToDo,
    offset: isOldest ? record.offset : null,
    ageMs: isOldest ? ageMs : null,
    overtaken: cursor < Math.min(finished.checkpoint.end, backlog.lastFinished),
    gated: isGated(backlog, setting, count.first),
    // The key's own record may be new although its cursor is not.
    trend: trendOf(pace, isOldest ? end - record.offset : gap),
    arrivingPerSecond: pace ? perSecond(pace.written) : null,
    handledPerSecond: pace ? perSecond(pace.finished) : null,
    retentionInMs: isOldest ? retentionInMs(setting.retention, head, pace) : null,
  };
}

function describeKeys(backlog: Backlog, setting: Setting, toDo: number): Pick<PartitionLag, 'holder' | 'keys'> {
  const { cursors, end } = backlog.position.finished.checkpoint;
  const counts = [...backlog.keys()];
  const describe = (count: KeyCount): KeyBacklog => describeKey(backlog, setting, count, toDo);
  const largest: KeyCount[] = [];
  for (const count of counts) {
    if (largest.length === LARGEST_KEYS && count.toDo <= largest[LARGEST_KEYS - 1].toDo) continue;
    largest.push(count);
    largest.sort((a, b) => b.toDo - a.toDo).splice(LARGEST_KEYS);
  }
  const isOvertaken = ({ first: { hash } }: KeyCount): boolean =>
    hash !== undefined && (cursors.get(hash) ?? end) < Math.min(end, backlog.lastFinished);
  const stuck = counts
    .filter((count) => isOvertaken(count) && !largest.includes(count))
    .map(describe)
    .filter(({ trend }) => trend === 'stuck');
  const holder = counts[0]?.first.isOldest ? describe(counts[0]) : null;
  return { holder, keys: [...largest.map(describe), ...stuck.slice(0, STUCK_KEYS)] };
}

export function partitionLag(backlog: Backlog, setting: Setting): PartitionLag {
  const { position, toDo } = backlog;
  const { memberId, hasCommit, finished, earliest, end, highWatermark } = position;
  const { offset } = finished.checkpoint;
  const before = setting.earlier?.positions.get(partitionId(position));
  const pace = paceOf(backlog, setting, (checkpoint) => checkpoint.offset);
  const { holder, keys } = describeKeys(backlog, setting, toDo);
  const isHeldOpen = before?.end === end && before.highWatermark > end && offset <= end;
  return {
    ...plainPartition(position),
    memberId,
    committed: hasCommit ? offset : null,
    earliest,
    end,
    lag: Math.max(0, end - offset),
    toDo,
    exact: backlog.isExact,
    checkpoint: finished.isKeylane,
    trend: trendOf(pace, toDo === 0 ? 0 : end - (holder?.offset ?? offset)),
    saturated: pace !== undefined && toDo > 0 && end - finished.checkpoint.end > pace.written,
    holder,
    keys,
    expired: Math.max(0, earliest - offset),
    truncated: offset > highWatermark,
    behindTransaction: isHeldOpen ? highWatermark - end : 0,
  };
}
