import type { GroupDescription } from '../../cluster/group-port.js';
import type { KeyBacklog, MemberLag, PartitionLag, Scaling } from './types.js';

/** A smaller gain is not worth a deploy. */
const WORTHWHILE_SPEED_UP = 1.25;
/** From this share of a partition, a key sets its pace however many other keys run beside it. */
const DOMINANT_SHARE = 0.5;

const sum = (numbers: readonly number[]): number => numbers.reduce((total, value) => total + value, 0);

/** The members that finished something of a backlog. Their other partitions may only be waiting for their turn. */
export function movingMembers(partitions: readonly PartitionLag[]): Set<string | null> {
  return new Set(
    partitions.filter(({ saturated, trend }) => saturated && trend !== 'stuck').map(({ memberId }) => memberId),
  );
}

/** What waits behind records that do not finish. Other clients commit too seldom to tell that from a long batch. */
function stuckToDo(
  { checkpoint, trend, toDo, keys, memberId }: PartitionLag,
  moving: ReadonlySet<string | null>,
): number {
  if (!checkpoint) return 0;
  const overtaken = keys.filter((key) => key.overtaken && key.trend === 'stuck');
  if (overtaken.length > 0) return sum(overtaken.map((key) => key.toDo));
  return trend === 'stuck' && !moving.has(memberId) ? toDo : 0;
}

export function judgeScaling(
  state: GroupDescription['state'],
  members: readonly MemberLag[],
  partitions: readonly PartitionLag[],
): Scaling {
  const verdict = (reason: Scaling['reason'], bestSpeedUp: number | null = null): Scaling => ({
    moreConsumersHelp: reason === 'no-members' || reason === 'shared-member',
    reason,
    bestSpeedUp,
  });
  const toDo = sum(partitions.map((partition) => partition.toDo));
  if (toDo === 0) return verdict('no-backlog');
  if (members.length === 0) return verdict('no-members');
  if (state !== 'Stable') return verdict('rebalancing');
  const busiestToDo = Math.max(...members.map((member) => member.toDo));
  if (busiestToDo === 0) return verdict('no-members');
  const moving = movingMembers(partitions);
  if (sum(partitions.map((partition) => stuckToDo(partition, moving))) >= toDo * DOMINANT_SHARE)
    return verdict('stuck');

  // A keylane member already runs keys side by side, so a key that the others have overtaken is limited by its own order.
  const setsPace = (key: KeyBacklog): boolean => key.overtaken && key.key !== null;
  const serial = partitions.map(({ keys: [top] }) => (top && setsPace(top) ? top.toDo : 0));
  if (sum(serial) >= toDo * DOMINANT_SHARE) return verdict('one-key', 1);
  const largest = partitions.reduce((a, b) => (b.toDo > a.toDo ? b : a));
  const bestSpeedUp = Math.max(1, busiestToDo / largest.toDo);
  if (bestSpeedUp >= WORTHWHILE_SPEED_UP) return verdict('shared-member', bestSpeedUp);
  const [top] = largest.keys;
  return verdict(top?.key != null && top.share >= DOMINANT_SHARE ? 'one-key' : 'one-partition', bestSpeedUp);
}
