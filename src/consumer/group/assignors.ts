import type { JoinedMember } from '../../cluster/group-port.js';
import type { TopicInfo, TopicPartition } from '../../cluster/port.js';
import { partitionId } from '../owned-partition.js';

/** Cooperative. Kafka picks a protocol that every member offers, so this one means that no other client is present. */
export const KEYLANE_PROTOCOL = 'keylane';
/** Java's cooperative assignor, KafkaJS's only one, Java's default, and the other one that librdkafka offers by default. */
export const SHARED_PROTOCOLS: readonly string[] = ['cooperative-sticky', 'RoundRobinAssigner', 'range', 'roundrobin'];

type Shares = Map<JoinedMember, TopicPartition[]>;

export interface GroupAssignment {
  readonly byMember: ReadonlyMap<string, readonly TopicPartition[]>;
  /** Whether some partitions wait for their present owner to give them up, in another round. */
  readonly withheld: boolean;
}

const partitionsOf = ({ name, partitions }: TopicInfo): TopicPartition[] =>
  partitions.map((_, partition) => ({ topic: name, partition }));

const reads = (member: JoinedMember, topic: string): boolean => member.subscription.topics.includes(topic);

/** The same partition number of every topic goes to the same member, which joins in other clients rely on. */
function shareByRange(shares: Shares, topics: readonly TopicInfo[]): void {
  for (const topic of topics) {
    const readers = [...shares.keys()].filter((member) => reads(member, topic.name));
    const rest = partitionsOf(topic);
    for (const [index, member] of readers.entries()) {
      shares.get(member)?.push(...rest.splice(0, Math.ceil(rest.length / (readers.length - index))));
    }
  }
}

/** As even as the subscriptions allow, moving as little as possible. */
function shareEvenly(shares: Shares, topics: readonly TopicInfo[], owners: ReadonlyMap<string, JoinedMember>): void {
  const lightestFor = ({ topic }: TopicPartition): TopicPartition[] | undefined => {
    let lightest: TopicPartition[] | undefined;
    for (const [member, share] of shares) {
      if (share.length < (lightest?.length ?? Number.POSITIVE_INFINITY) && reads(member, topic)) lightest = share;
    }
    return lightest;
  };
  const free: TopicPartition[] = [];
  for (const at of topics.flatMap(partitionsOf)) {
    const owner = owners.get(partitionId(at));
    (owner && reads(owner, at.topic) ? (shares.get(owner) as TopicPartition[]) : free).push(at);
  }
  for (const at of free) lightestFor(at)?.push(at);

  const moveOne = (from: TopicPartition[]): boolean => {
    const index = from.findLastIndex((at) => (lightestFor(at) as TopicPartition[]).length + 1 < from.length);
    if (index >= 0) lightestFor(from[index])?.push(...from.splice(index, 1));
    return index >= 0;
  };
  for (let moved = true; moved; ) moved = [...shares.values()].sort((a, b) => b.length - a.length).some(moveOne);
}

/** Everything goes to the member that has most already, so that a newcomer disturbs nothing. */
function giveAllToOne(shares: Shares, topics: readonly TopicInfo[]): void {
  const [owner] = [...shares.keys()].sort((a, b) => b.subscription.owned.length - a.subscription.owned.length);
  shares.set(owner, topics.filter(({ name }) => reads(owner, name)).flatMap(partitionsOf));
}

/** What the leader hands out. Under any protocol, no member gets a partition on which another still works. */
export function assignPartitions(
  protocol: string,
  members: readonly JoinedMember[],
  topics: readonly TopicInfo[],
  needsSoleOwner = false,
): GroupAssignment {
  const nameOf = (member: JoinedMember): string => member.instanceId ?? member.memberId;
  const shares: Shares = new Map(
    members.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1)).map((member) => [member, []]),
  );
  const owners = new Map<string, JoinedMember>();
  for (const member of members.toSorted((a, b) => a.subscription.generation - b.subscription.generation)) {
    for (const at of member.subscription.owned) owners.set(partitionId(at), member);
  }
  if (needsSoleOwner) giveAllToOne(shares, topics);
  else if (protocol === 'range') shareByRange(shares, topics);
  else shareEvenly(shares, topics, owners);

  let withheld = false;
  const byMember = new Map<string, TopicPartition[]>();
  for (const [member, share] of shares) {
    const released = share.filter((at) => (owners.get(partitionId(at)) ?? member) === member);
    withheld ||= released.length < share.length;
    byMember.set(member.memberId, released);
  }
  return { byMember, withheld };
}
