import { sleep } from '../../clock.js';
import type { Commit, GroupDescription } from '../../cluster/group-port.js';
import type { Cluster, PartitionOffset } from '../../cluster/port.js';
import type { OffsetRange } from '../../cluster/read-ranges.js';
import { readCheckpoint } from '../../consumer/checkpoint/format.js';
import { formatPartition } from '../../errors.js';
import { STREAM_PROTOCOL } from '../names.js';
import { visitRecords } from './topic-sample.js';

const GROUPS_AT_ONCE = 16;
const REBALANCE_PATIENCE_MS = 5_000;
/** Transaction markers take offsets, so a group that has read everything can stand a few offsets short of the end. */
const MAX_MARKER_GAP = 10;

export interface ReadingGroup {
  readonly group: string;
  readonly members: number;
  /** Whether it waits at a cut by itself. A stopped keylane group does: it cannot come back as a topic's consumer. */
  readonly keepsGate: boolean;
  /** What its members subscribe to. */
  readonly topics: readonly string[];
  readonly commits: readonly Commit[];
}

const isRebalancing = ({ state }: GroupDescription): boolean => state.endsWith('Rebalance');

async function describeReader(
  cluster: Cluster,
  group: string,
  topics: ReadonlySet<string>,
): Promise<ReadingGroup | undefined> {
  const [all, first] = await Promise.all([cluster.readCommits(group), cluster.describeGroup(group)]);
  const commits = all.filter(({ topic }) => topics.has(topic));
  let description = first;
  // In a rebalance Kafka tells neither the assignor nor the subscriptions.
  const deadlineMs = cluster.clock.monotonicMs() + REBALANCE_PATIENCE_MS;
  const mayRead = commits.length > 0 || all.length === 0;
  while (mayRead && isRebalancing(description) && cluster.clock.monotonicMs() < deadlineMs) {
    await sleep(cluster.clock, 100);
    description = await cluster.describeGroup(group);
  }
  const { members, protocol } = description;
  const subscribed = [...new Set(members.flatMap((member) => member.topics))];
  if (commits.length === 0 && !subscribed.some((topic) => topics.has(topic))) return undefined;
  const isStable = members.length > 0 && !isRebalancing(description);
  const keepsGate = isStable ? protocol === STREAM_PROTOCOL : commits.some((commit) => readCheckpoint(commit));
  return { group, members: members.length, keepsGate, topics: subscribed, commits };
}

/** The groups that subscribe to any of these topics or have commits on them, by name. */
export async function findReadingGroups(cluster: Cluster, topics: Iterable<string>): Promise<ReadingGroup[]> {
  const names = (await cluster.listGroups()).sort();
  const wanted = new Set(topics);
  const found: (ReadingGroup | undefined)[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    for (let index = next++; index < names.length; index = next++) {
      found[index] = await describeReader(cluster, names[index], wanted);
    }
  };
  await Promise.all(Array.from({ length: GROUPS_AT_ONCE }, work));
  return found.filter((group) => group !== undefined);
}

/** What the group has yet to commit below these ends, on the topics that it reads. */
export async function rangesBehind(
  cluster: Cluster,
  { group, topics, commits: known }: ReadingGroup,
  ends: readonly PartitionOffset[],
): Promise<OffsetRange[]> {
  const reads = new Set([...topics, ...known.map(({ topic }) => topic)]);
  const own = ends.filter(({ topic, offset }) => offset > 0 && reads.has(topic));
  if (own.length === 0) return [];
  const [commits, starts] = await Promise.all([cluster.readCommits(group, own), cluster.listOffsets(own, 'earliest')]);
  const committed = new Map(commits.map((commit) => [formatPartition(commit), commit.offset]));
  const gaps = own
    .map(({ topic, partition, offset: to }, index) => {
      return { topic, partition, from: committed.get(formatPartition(own[index])) ?? starts[index].offset, to };
    })
    .filter(({ from, to }) => from < to);
  const isSmall = ({ from, to }: OffsetRange): boolean => to - from <= MAX_MARKER_GAP;
  const withRecords = new Set<string>();
  await visitRecords(cluster, gaps.filter(isSmall), (_, at) => withRecords.add(formatPartition(at)));
  return gaps.filter((gap) => !isSmall(gap) || withRecords.has(formatPartition(gap)));
}

export function sizeOf(ranges: readonly OffsetRange[]): number {
  return ranges.reduce((sum, { from, to }) => sum + to - from, 0);
}

export interface Behind {
  readonly groups: readonly string[];
  readonly recordsLeft: number;
}

/** Those of the groups that have not committed up to these ends. */
export async function groupsBehind(
  cluster: Cluster,
  groups: readonly ReadingGroup[],
  ends: readonly PartitionOffset[],
): Promise<Behind> {
  const gaps = await Promise.all(groups.map((group) => rangesBehind(cluster, group, ends)));
  return {
    groups: groups.filter((_, index) => gaps[index].length > 0).map(({ group }) => group),
    recordsLeft: sizeOf(gaps.flat()),
  };
}
