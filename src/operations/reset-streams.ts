import type { Cluster, PartitionOffset, TopicPartition } from '../cluster/port.js';
import { formatCoordinate, KeylaneError } from '../errors.js';
import { cutAt } from '../reroute/cut.js';
import type { StreamHistory } from '../reroute/history.js';

/** Where a reset puts one partition. */
export interface Target extends PartitionOffset {
  readonly group: string;
  readonly earliest: number;
  readonly end: number;
  readonly loweredToCut?: boolean;
}

/** Where the partition's records of this epoch and later ones begin. A cut leaves out topics that were retired before it. */
function epochStart(history: StreamHistory, epoch: number, at: TopicPartition): number {
  return Math.max(...history.epochs.slice(0, epoch + 1).map(({ cut }) => cutAt(cut, at)));
}

export function refuseOffsetsBelowCuts(history: StreamHistory, targets: readonly Target[]): void {
  for (const target of targets) {
    const cut = epochStart(history, history.current.number, target);
    if (target.offset >= cut) continue;
    throw new KeylaneError(
      `${formatCoordinate(target)} lies before a change of stream "${history.plan.stream}" at offset ${cut}. Keys that ` +
        'moved would have their old records handled after their new ones. Reset the whole stream to a time instead.',
      { code: 'UNSAFE_RESET', at: target },
    );
  }
}

/**
 * A key that replays records from before it moved must replay all that it has had since, or it ends in an old state.
 * So once any partition goes below a cut, none may stay above it.
 */
export async function keepStreamOrder(cluster: Cluster, history: StreamHistory, targets: Target[]): Promise<Target[]> {
  const crossed = history.epochs.find(({ cut }) => targets.some((target) => target.offset < cutAt(cut, target)));
  if (!crossed) return targets;
  const covered = new Set(targets.map(({ topic }) => topic));
  const [leftOut] = await cluster.describeTopics([...history.extents.keys()].filter((topic) => !covered.has(topic)));
  if (leftOut) {
    const { stream } = history.plan;
    throw new KeylaneError(
      `The reset goes back before a change of stream "${stream}", so it must move all of the stream's topics, and it ` +
        `leaves out ${leftOut.name}. Name every group that shares the stream or, if this group reads all of it, name the stream.`,
      { code: 'UNSAFE_RESET' },
    );
  }
  return targets.map((target) => {
    if (!history.extents.has(target.topic)) return target;
    const highest = Math.max(target.earliest, epochStart(history, crossed.number, target));
    return target.offset > highest ? { ...target, offset: highest, loweredToCut: true } : target;
  });
}
