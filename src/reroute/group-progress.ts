import type { Commit } from '../cluster/group-port.js';
import type { Cluster, PartitionOffset, TopicPartition } from '../cluster/port.js';
import { type Checkpoint, plainCheckpoint } from '../consumer/checkpoint/checkpoint.js';
import { readCheckpoint } from '../consumer/checkpoint/format.js';
import { offsetsOf } from './cut.js';
import type { StreamHistory } from './history.js';

/** No consumer has this identity, so only the offset of such a checkpoint is used. */
const NO_IDENTITY = '';

function checkpointOf(commit: Commit): Checkpoint {
  return readCheckpoint(commit) ?? plainCheckpoint(commit.offset, NO_IDENTITY);
}

/** The highest cut of each partition that has records below one. */
export function lastCuts(history: StreamHistory): PartitionOffset[] {
  const last = new Map<string, PartitionOffset>();
  for (const cut of history.epochs.flatMap(({ cut }) => offsetsOf(cut))) {
    if (cut.offset > 0) last.set(`${cut.partition} ${cut.topic}`, cut);
  }
  return [...last.values()];
}

/** What the groups that share a stream are known to have finished. It only ever lags behind the truth. */
export class GroupProgress {
  readonly #checkpoints = new Map<string, (Checkpoint | undefined)[]>();

  checkpoint({ topic, partition }: TopicPartition): Checkpoint | undefined {
    return this.#checkpoints.get(topic)?.[partition];
  }

  hasPassed(cut: PartitionOffset): boolean {
    return (this.checkpoint(cut)?.offset ?? 0) >= cut.offset;
  }

  note({ topic, partition }: TopicPartition, checkpoint: Checkpoint): void {
    const ofTopic = this.#checkpoints.get(topic) ?? [];
    ofTopic[partition] = checkpoint;
    this.#checkpoints.set(topic, ofTopic);
  }

  /** Reads how far `group` is in these partitions. */
  async read(cluster: Cluster, history: StreamHistory, group: string, cuts: readonly PartitionOffset[]): Promise<void> {
    for (const commit of await cluster.readCommits(group, cuts)) this.note(commit, checkpointOf(commit));
    const unstarted = cuts.filter((cut) => !this.checkpoint(cut));
    if (unstarted.length === 0) return;
    for (const start of await emptyBelow(cluster, history, group, unstarted)) {
      if (!this.checkpoint(start)) this.note(start, plainCheckpoint(start.offset, NO_IDENTITY));
    }
  }
}

/** For partitions that the group has no commit on: the offsets below which it will never find a record. */
async function emptyBelow(
  cluster: Cluster,
  history: StreamHistory,
  group: string,
  cuts: readonly PartitionOffset[],
): Promise<PartitionOffset[]> {
  const found = await cluster.describeTopics([...new Set(cuts.map(({ topic }) => topic))]);
  const exists = ({ topic }: TopicPartition): boolean => found.some(({ name }) => name === topic);
  const isInUse = ({ topic }: TopicPartition): boolean => history.current.router.topics.some((t) => t.topic === topic);
  const deleted = cuts.filter((cut) => !exists(cut) && !isInUse(cut));
  const present = cuts.filter(exists);
  if (present.length === 0) return deleted;
  // In this order: a member may hold records that retention has since removed, and may commit and leave at any time.
  const starts = await cluster.listOffsets(present, 'earliest');
  if ((await cluster.describeGroup(group)).members.length > 0) return deleted;
  if ((await cluster.readCommits(group, present)).length > 0) return deleted;
  return [...deleted, ...starts];
}
