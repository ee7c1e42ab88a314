import { formatCoordinate } from '../errors.js';
import type { ConsumerContext } from './context.js';
import { MAX_PARKED_KEYS } from './fetching/intake.js';
import type { Dispatcher } from './handling/dispatcher.js';
import type { Lane } from './lanes/lane.js';
import type { OwnedPartition } from './owned-partition.js';
import type { CommitHolder, ConsumerStats, PartitionStats } from './types.js';

function holderOf(lane: Lane, nowMs: number): CommitHolder {
  const { state, front } = lane;
  const isShown = state === 'running' || state === 'failing' || state === 'gated';
  const waitingState = lane.failedAttempts > 0 ? 'failing' : lane.head ? 'waiting' : 'parked';
  return {
    offset: lane.firstUnfinished,
    key: front?.key,
    state: isShown ? state : waitingState,
    failures: lane.failedAttempts,
    ageMs: front && Math.max(0, nowMs - front.timestamp),
  };
}

function survey(owned: OwnedPartition, nowMs: number): { stats: PartitionStats; failingKeys: number; ageMs: number } {
  const { topic, partition, lanes, committedOffset, endOffset, lastReadTimestamp } = owned;
  const unread = Math.max(0, endOffset - lanes.readOffset);
  let backlog = unread;
  let failingKeys = 0;
  let oldest: Lane | undefined;
  for (const lane of lanes.open.values()) {
    backlog += lane.count + lane.parkedCount;
    if (lane.failure) failingKeys++;
    if (!oldest || lane.firstUnfinished < oldest.firstUnfinished) oldest = lane;
  }
  let holder = oldest && holderOf(oldest, nowMs);
  for (const offset of lanes.restored.values()) {
    if (offset >= lanes.readOffset) continue;
    // Until the re-read counts them, each restored cursor stands for one record.
    backlog++;
    if (!holder || offset < holder.offset)
      holder = { offset, key: undefined, state: 'parked', failures: 0, ageMs: undefined };
  }
  const unreadAgeMs = unread > 0 && lastReadTimestamp !== undefined ? Math.max(0, nowMs - lastReadTimestamp) : 0;
  const activeState = owned.stop ? 'stopped' : owned.paused ? 'paused' : 'active';
  const state = owned.phase === 'active' ? activeState : 'draining';
  const stats: PartitionStats = { topic, partition, state, committedOffset, endOffset, backlog, holder };
  return { stats, failingKeys, ageMs: holder?.ageMs ?? unreadAgeMs };
}

export function gatherStats(context: ConsumerContext, dispatcher: Dispatcher): ConsumerStats {
  const { clock, reporter, budget, settings } = context;
  const nowMs = clock.nowMs();
  const owned = [...context.partitions.values()];
  const surveys = owned.map((partition) => survey(partition, nowMs));
  return {
    ...reporter.counts,
    running: dispatcher.running,
    concurrency: settings.concurrency,
    bufferedBytes: budget.bytes,
    bufferedRecords: budget.records,
    parkedKeys: owned.reduce((sum, { lanes }) => sum + lanes.parked.size, 0),
    failingKeys: surveys.reduce((sum, { failingKeys }) => sum + failingKeys, 0),
    backlog: surveys.reduce((sum, { stats }) => sum + stats.backlog, 0),
    oldestUnfinishedAgeMs: surveys.reduce((most, { ageMs }) => Math.max(most, ageMs), 0),
    outage: dispatcher.outage.active,
    partitions: surveys.map(({ stats }) => stats),
  };
}

/** What is wrong with the work itself, in plain words. */
export function findProblems(context: ConsumerContext, dispatcher: Dispatcher): string[] {
  const problems: string[] = [];
  if (dispatcher.outage.active) problems.push('Handlers fail for every key; only probes run until one succeeds.');
  for (const owned of context.partitions.values()) {
    const { topic, partition, lanes, stop } = owned;
    if (stop) problems.push(stop.error.message);
    const { holder } = survey(owned, 0).stats;
    if (holder && holder.failures > 0) {
      problems.push(
        `${formatCoordinate({ topic, partition, offset: holder.offset })} holds the commit after ${holder.failures} failed attempts.`,
      );
    }
    if (lanes.parked.size >= MAX_PARKED_KEYS) {
      problems.push(
        `${formatCoordinate({ topic, partition, offset: lanes.readOffset })} is not read while ${lanes.parked.size} keys are parked.`,
      );
    }
  }
  return problems;
}
