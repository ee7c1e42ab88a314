import type { Commit } from '../../cluster/group-port.js';
import type { LogPosition, TopicPartition } from '../../cluster/port.js';
import { formatCoordinate, type KeylaneError, type RecordCoordinate } from '../../errors.js';
import { type Checkpoint, plainCheckpoint } from '../checkpoint/checkpoint.js';
import { readCheckpoint } from '../checkpoint/format.js';
import type { ConsumerContext } from '../context.js';
import { partitionId, plainPartition } from '../owned-partition.js';

const POSITIONS_NAMED = 3;

export interface StartPosition {
  readonly at: TopicPartition;
  readonly checkpoint: Checkpoint;
  readonly committedOffset: number | undefined;
  /** Why the partition must not start. */
  readonly refusal?: KeylaneError;
}

function resume({ ordering, rules, reporter }: ConsumerContext, commit: Commit): StartPosition {
  const at = plainPartition(commit);
  const stored = readCheckpoint(commit);
  const committedOffset = commit.offset;
  // Hashes made under another orderBy would mark the wrong records as finished.
  if (stored?.identity === ordering.identity) return { at, checkpoint: stored, committedOffset };
  const checkpoint = plainCheckpoint(commit.offset, ordering.identity);
  const saysNoMore = stored ? stored.end === stored.offset && stored.cursors.size === 0 : commit.metadata === '';
  if (saysNoMore) return { at, checkpoint, committedOffset };
  const refusal = rules?.refuseReplay(at, commit.offset);
  const why = stored ? 'was written under another orderBy' : 'is not a checkpoint that this version can use';
  if (!refusal)
    reporter.logger.warn(
      `${formatCoordinate(commit)}: the commit's metadata ${why}, so every record from there is handled.`,
    );
  return { at, checkpoint, committedOffset, refusal };
}

async function startFresh(
  context: ConsumerContext,
  partitions: readonly TopicPartition[],
  from: LogPosition,
): Promise<StartPosition[]> {
  if (partitions.length === 0) return [];
  const { cluster, settings, reporter, ordering } = context;
  const starts = await cluster.listOffsets(partitions, from, settings.isolation);
  const ends = await cluster.listOffsets(partitions, 'latest', settings.isolation);
  const positions = starts.map(({ topic, partition, offset }): RecordCoordinate => ({ topic, partition, offset }));
  const recordsAhead = ends.reduce((sum, { offset }, index) => sum + Math.max(0, offset - starts[index].offset), 0);
  const where = typeof from === 'string' ? `the ${from} record` : new Date(from.timestampMs).toISOString();
  const named = positions.slice(0, POSITIONS_NAMED).map(formatCoordinate).join(', ');
  const more = positions.length > POSITIONS_NAMED ? ` and ${positions.length - POSITIONS_NAMED} more` : '';
  reporter.logger.warn(
    `Group ${settings.group} has no commit on ${positions.length} of its partitions and starts at ${where} (${named}${more}), ` +
      `with ${recordsAhead.toLocaleString('en-US')} ${recordsAhead === 1 ? 'record' : 'records'} ahead.`,
  );
  reporter.emit('startingFresh', { positions, recordsAhead });
  return positions.map((at) => ({
    at,
    checkpoint: plainCheckpoint(at.offset, ordering.identity),
    committedOffset: undefined,
  }));
}

/** Always from the coordinator: what this member remembers of a partition is stale once another has owned it. */
export async function findStartPositions(
  context: ConsumerContext,
  partitions: readonly TopicPartition[],
  added: readonly string[],
): Promise<StartPosition[]> {
  const { group, from } = context.settings;
  const commits = await context.cluster.readCommits(group, partitions);
  const committed = new Set(commits.map(partitionId));
  const fresh = partitions.filter((at) => !committed.has(partitionId(at)));
  const isAdded = (at: TopicPartition): boolean => added.includes(partitionId(at));
  return [
    ...commits.map((commit) => resume(context, commit)),
    ...(await startFresh(context, fresh.filter(isAdded), 'earliest')),
    ...(await startFresh(
      context,
      fresh.filter((at) => !isAdded(at)),
      from instanceof Date ? { timestampMs: from.getTime() } : from,
    )),
  ];
}
