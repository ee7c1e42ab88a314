import type { Cluster, TopicPartition } from '../../cluster/port.js';
import { partitionId } from '../../consumer/owned-partition.js';
import { KeylaneError } from '../../errors.js';
import { partitionsOf } from '../../reroute/cut.js';
import { Finished } from '../finished.js';
import { type GroupState, readExistingGroup } from '../groups.js';

export interface Position extends TopicPartition {
  readonly memberId: string | null;
  readonly hasCommit: boolean;
  readonly finished: Finished;
  readonly earliest: number;
  /** The end for a reader of committed records. */
  readonly end: number;
  readonly highWatermark: number;
}

/** Where a group and its partitions stood at one moment. */
export interface Look {
  readonly state: GroupState;
  readonly monotonicMs: number;
  readonly nowMs: number;
  /** By `partitionId`. */
  readonly positions: ReadonlyMap<string, Position>;
  readonly offline: readonly TopicPartition[];
}

function chooseTopics({ group, members, commits }: GroupState, wanted: readonly string[] | undefined): string[] {
  const read = new Set([...members.flatMap(({ topics }) => topics), ...commits.map(({ topic }) => topic)]);
  const unread = wanted?.find((topic) => !read.has(topic));
  if (unread === undefined) return [...new Set(wanted ?? read)].sort();
  throw new KeylaneError(`Group ${group} does not read ${unread}. Its topics are: ${[...read].sort().join(', ')}.`, {
    code: 'NO_COMMIT',
  });
}

export async function takeLook(cluster: Cluster, group: string, topics: readonly string[] | undefined): Promise<Look> {
  // Commits come first, so that none can be beyond the end that is read after it.
  const state = await readExistingGroup(cluster, group);
  const monotonicMs = cluster.clock.monotonicMs();
  const described = await cluster.describeTopics(chooseTopics(state, topics));
  const all = partitionsOf(described.toSorted((a, b) => (a.name < b.name ? -1 : 1)));
  const leaders = new Map(described.map(({ name, partitions }) => [name, partitions.map(({ leader }) => leader)]));
  const isOffline = ({ topic, partition }: TopicPartition): boolean => leaders.get(topic)?.[partition] === -1;
  const partitions = all.filter((at) => !isOffline(at));
  const [starts, ends, watermarks] = await Promise.all([
    cluster.listOffsets(partitions, 'earliest'),
    cluster.listOffsets(partitions, 'latest', 'committed'),
    cluster.listOffsets(partitions, 'latest', 'uncommitted'),
  ]);
  const commits = new Map(state.commits.map((commit) => [partitionId(commit), commit]));
  const owners = new Map(
    state.members.flatMap((m) => m.partitions.map((at) => [partitionId(at), m.memberId] as const)),
  );
  const positions = new Map<string, Position>();
  for (const [index, at] of partitions.entries()) {
    const id = partitionId(at);
    const earliest = starts[index].offset;
    positions.set(id, {
      ...at,
      memberId: owners.get(id) ?? null,
      hasCommit: commits.has(id),
      finished: new Finished(commits.get(id) ?? { offset: earliest, metadata: '' }),
      earliest,
      end: ends[index].offset,
      highWatermark: watermarks[index].offset,
    });
  }
  return { state, monotonicMs, nowMs: cluster.clock.nowMs(), positions, offline: all.filter(isOffline) };
}
