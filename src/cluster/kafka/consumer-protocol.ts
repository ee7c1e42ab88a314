import type { Assignment, Subscription } from '../group-port.js';
import { ClusterError, type TopicPartition } from '../port.js';
import { byTopic } from './by-topic.js';
import {
  decodeConsumerProtocolAssignment,
  decodeConsumerProtocolSubscription,
  encodeConsumerProtocolAssignment,
  encodeConsumerProtocolSubscription,
} from './library.js';

/** The first version with owned partitions and their generation. Older readers ignore what they do not know. */
const VERSION = 2;
/** Java before 3.4 knows only version 1, and looks for this assignor's generation in the user data. */
const COOPERATIVE_STICKY = 'cooperative-sticky';

type Nested = { topic: string; partitions: number[] }[];

function nest(partitions: readonly TopicPartition[]): Nested {
  return byTopic(partitions, (at) => at.partition).map(({ name, partitions }) => ({ topic: name, partitions }));
}

export function flatten(topics: Nested): TopicPartition[] {
  return topics.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })));
}

function decoded<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch (cause) {
    const message = `A member of the group sent ${what} that is not in Kafka's consumer format. Give that client a group of its own.`;
    throw new ClusterError(message, { code: 'INCONSISTENT_GROUP_PROTOCOL', retriable: false, cause });
  }
}

export function encodeSubscription({ topics, owned, generation }: Subscription, protocol: string): Buffer {
  const userData = Buffer.alloc(protocol === COOPERATIVE_STICKY ? 4 : 0);
  if (userData.length > 0) userData.writeInt32BE(generation);
  return encodeConsumerProtocolSubscription({
    version: VERSION,
    topics: [...topics],
    userData,
    ownedPartitions: nest(owned),
    generationId: generation,
  });
}

export function decodeSubscription(bytes: Buffer, protocol: string): Subscription {
  const { topics, userData, ownedPartitions, generationId } = decoded('a subscription', () =>
    decodeConsumerProtocolSubscription(bytes),
  );
  const inUserData = generationId < 0 && protocol === COOPERATIVE_STICKY && userData.length === 4;
  return { topics, owned: flatten(ownedPartitions), generation: inUserData ? userData.readInt32BE() : generationId };
}

export function encodeAssignment({ partitions, userData }: Assignment): Buffer {
  return encodeConsumerProtocolAssignment({
    version: VERSION,
    assignedPartitions: nest(partitions),
    userData: userData ?? undefined,
  });
}

export function decodeAssignment(bytes: Buffer): Assignment {
  const { assignedPartitions, userData } = decoded('an assignment', () => decodeConsumerProtocolAssignment(bytes));
  return { partitions: flatten(assignedPartitions), userData: userData.length > 0 ? userData : null };
}
