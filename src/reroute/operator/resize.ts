import { sleep } from '../../clock.js';
import type { Cluster, PartitionOffset } from '../../cluster/port.js';
import { formatPartition, KeylaneError } from '../../errors.js';
import { partitionsOf } from '../cut.js';
import { streamOf } from '../plain-clients.js';
import { type Behind, findReadingGroups, groupsBehind, type ReadingGroup } from './reading-groups.js';
import { nameGroups, refusal } from './refusal.js';
import { refuseCompacted } from './topic-checks.js';

const POLL_MS = 250;

export interface ResizeProposal {
  readonly topic: string;
  readonly from: number;
  readonly to: number;
  readonly groups: readonly ReadingGroup[];
  readonly behind: Behind;
}

export interface ResizeOptions {
  /** No record may arrive for this long before partitions are added. */
  readonly quietMs: number;
  readonly drainTimeoutMs: number;
  readonly ignoreGroups: readonly string[];
  readonly onProgress?: (behind: Behind) => void;
}

async function readEnds(cluster: Cluster, topic: string): Promise<PartitionOffset[]> {
  return cluster.listOffsets(partitionsOf(await cluster.describeTopics([topic])), 'latest', 'uncommitted');
}

async function groupsOf(cluster: Cluster, topic: string, { ignoreGroups }: ResizeOptions): Promise<ReadingGroup[]> {
  return (await findReadingGroups(cluster, [topic])).filter(({ group }) => !ignoreGroups.includes(group));
}

export async function proposeResize(
  cluster: Cluster,
  topic: string,
  to: number,
  options: ResizeOptions,
): Promise<ResizeProposal> {
  const found = await cluster.describeTopics([topic]);
  if (found.length === 0) {
    throw new KeylaneError(`There is no topic "${topic}". Check its name.`, { code: 'UNKNOWN_TOPIC_OR_PARTITION' });
  }
  const stream = (await streamOf(cluster, topic))?.plan.stream;
  if (stream !== undefined) {
    const wayForward = 'Change the count in its plan and run "keylane apply", which needs no stop.';
    throw refusal('TOPIC_IS_STREAM', `Topic "${topic}" belongs to stream "${stream}".`, wayForward);
  }
  const from = found[0].partitions.length;
  if (to < from) {
    const wayForward = 'A stream can leave some idle: adopt the topic with "keylane apply".';
    throw refusal('UNSAFE_CHANGE', `Topic "${topic}" has ${from} partitions, and Kafka cannot remove any.`, wayForward);
  }
  if (to > from) await refuseCompacted(cluster, [{ topic, config: {} }], found);
  const groups = await groupsOf(cluster, topic, options);
  return { topic, from, to, groups, behind: await groupsBehind(cluster, groups, await readEnds(cluster, topic)) };
}

/**
 * Adds partitions to a plain topic once its writers have stopped and every group has read it all. Returns the groups
 * that had members, and so could not be given a commit at the start of the new partitions.
 */
export async function resizeTopic(
  cluster: Cluster,
  proposal: ResizeProposal,
  options: ResizeOptions,
): Promise<string[]> {
  const { topic, from, to } = proposal;
  const ends = await readEnds(cluster, topic);
  const groups = await groupsOf(cluster, topic, options);
  await waitUntilDrained(cluster, ends, groups, options);
  await cluster.growTopic(topic, to);
  const written = await firstWrite(cluster, ends);
  // Without a commit, a client that starts at the latest record would skip what comes before it finds the partition.
  const starts = Array.from({ length: to - from }, (_, i) => ({ topic, partition: from + i, offset: 0, metadata: '' }));
  const running: string[] = [];
  for (const { group } of groups) {
    if ((await cluster.writeCommits(group, starts)).some(({ error }) => error)) running.push(group);
  }
  if (!written) return running;
  throw refusal(
    'STILL_WRITING',
    `Topic "${topic}" now has ${to} partitions, but a client wrote to ${written} while they were added.`,
    `Its keys may be read out of order: stop it, let every group catch up, and check with "keylane audit".`,
  );
}

async function firstWrite(cluster: Cluster, since: readonly PartitionOffset[]): Promise<string | undefined> {
  const now = await cluster.listOffsets(since, 'latest', 'uncommitted');
  const grown = now.find(({ offset }, index) => offset > since[index].offset);
  return grown && formatPartition(grown);
}

async function waitUntilDrained(
  cluster: Cluster,
  ends: readonly PartitionOffset[],
  groups: readonly ReadingGroup[],
  { quietMs, drainTimeoutMs, onProgress }: ResizeOptions,
): Promise<void> {
  const startedMs = cluster.clock.monotonicMs();
  for (;;) {
    const behind = await groupsBehind(cluster, groups, ends);
    const waitedMs = cluster.clock.monotonicMs() - startedMs;
    const written = await firstWrite(cluster, ends);
    if (written) {
      throw refusal(
        'STILL_WRITING',
        `A client is still writing to ${written}, so no partition was added.`,
        'Stop every producer of the topic and run this again. To resize without a stop, adopt it with "keylane apply".',
      );
    }
    if (behind.groups.length === 0 && waitedMs >= quietMs) return;
    if (behind.groups.length > 0 && waitedMs >= drainTimeoutMs) {
      throw refusal(
        'DRAIN_TIMEOUT',
        `After ${drainTimeoutMs / 1000} s, ${nameGroups(behind.groups)} still had ${behind.recordsLeft} records to commit, so no partition was added.`,
        'Let the consumers catch up, raise --drain-timeout, or use --ignore-group where order does not matter.',
      );
    }
    onProgress?.(behind);
    await sleep(cluster.clock, POLL_MS);
  }
}
