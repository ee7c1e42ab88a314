import { formatPartition } from '../../errors.js';
import type { Isolation, LeaderOffset, LogPosition, PartitionOffset, TopicPartition } from '../port.js';
import { brokerError, succeeded } from './broker-errors.js';
import type { Brokers } from './brokers.js';
import { byTopic, entryFinder } from './by-topic.js';
import { deleteRecordsV1, listOffsetsV4 } from './library.js';
import { readTopics } from './topics.js';

export const ISOLATION_LEVELS: Readonly<Record<Isolation, number>> = { uncommitted: 0, committed: 1 };

const NOT_A_REPLICA = -1;
const TIMESTAMPS = { latest: -1n, earliest: -2n };

type Led<T> = T & { readonly leader: number; readonly leaderEpoch: number };

/** One attempt at a request to each leader. `ask` answers in the order of its share, and so does the whole. */
async function atLeaders<Item extends TopicPartition, Result>(
  brokers: Brokers,
  items: readonly Item[],
  ask: (leader: number, share: readonly Led<Item>[]) => Promise<Result[]>,
): Promise<Result[]> {
  const names = items.map(({ topic }) => topic);
  const topics = new Map((await readTopics(brokers, names)).map(({ name, partitions }) => [name, partitions]));
  const shares = new Map<number, Map<string, Led<Item>>>();
  for (const item of items) {
    const info = topics.get(item.topic)?.[item.partition];
    const attempt = { to: `find the leader of ${formatPartition(item)}` };
    if (!info) throw brokerError('UNKNOWN_TOPIC_OR_PARTITION', attempt, 'It does not exist');
    if (info.leader < 0) throw brokerError('LEADER_NOT_AVAILABLE', attempt);
    // Keyed by name because a broker refuses a request that names a partition twice.
    const share = shares.get(info.leader) ?? new Map<string, Led<Item>>();
    share.set(formatPartition(item), { ...item, leader: info.leader, leaderEpoch: info.leaderEpoch });
    shares.set(info.leader, share);
  }
  const results = new Map<string, Result>();
  await Promise.all(
    Array.from(shares, async ([leader, share]) => {
      const answers = await ask(leader, [...share.values()]);
      for (const [index, name] of [...share.keys()].entries()) results.set(name, answers[index]);
    }),
  );
  return items.map((item) => results.get(formatPartition(item)) as Result);
}

/** One attempt. The offset is -1 where no record is as late as `timestamp`. */
function readOffsets(
  brokers: Brokers,
  partitions: readonly TopicPartition[],
  timestamp: bigint,
  isolation: Isolation,
): Promise<LeaderOffset[]> {
  return atLeaders(brokers, partitions, async (leader, share) => {
    const topics = byTopic(share, (at) => ({
      partitionIndex: at.partition,
      currentLeaderEpoch: at.leaderEpoch,
      timestamp,
    }));
    const reply = await brokers.call<listOffsetsV4.ListOffsetsResponse>(brokers.addressOf(leader), (connection, done) =>
      listOffsetsV4.api(connection, NOT_A_REPLICA, ISOLATION_LEVELS[isolation], topics, done),
    );
    const find = entryFinder(reply.topics);
    return share.map((at) => {
      const { offset } = succeeded(find(at), { to: `read the offsets of ${formatPartition(at)}` });
      return { topic: at.topic, partition: at.partition, offset: Number(offset), leader, leaderEpoch: at.leaderEpoch };
    });
  });
}

export function listOffsets(
  brokers: Brokers,
  partitions: readonly TopicPartition[],
  position: LogPosition,
  isolation: Isolation,
  missingTopicMs?: number,
): Promise<LeaderOffset[]> {
  return brokers.retrying(async () => {
    if (typeof position === 'string') return readOffsets(brokers, partitions, TIMESTAMPS[position], isolation);
    // The end is read first: read afterwards, it could pass a record that arrived in between.
    const ends = await readOffsets(brokers, partitions, TIMESTAMPS.latest, isolation);
    // Kafka gives negative times other meanings.
    const timestamp = BigInt(Math.max(0, Math.ceil(position.timestampMs)));
    const found = await readOffsets(brokers, partitions, timestamp, isolation);
    return found.map((at, index) => (at.offset < 0 ? ends[index] : at));
  }, missingTopicMs);
}

export async function deleteRecords(brokers: Brokers, below: readonly PartitionOffset[]): Promise<void> {
  const { requestTimeoutMs } = brokers.settings;
  await brokers.retrying(() =>
    atLeaders(brokers, below, async (leader, share) => {
      const topics = byTopic(share, (at) => ({ partitionIndex: at.partition, offset: BigInt(at.offset) }));
      const reply = await brokers.call<deleteRecordsV1.DeleteRecordsResponse>(
        brokers.addressOf(leader),
        (connection, done) => deleteRecordsV1.api(connection, topics, requestTimeoutMs, done),
        2 * requestTimeoutMs,
      );
      const find = entryFinder(reply.topics);
      return share.map((at) =>
        succeeded(find(at), { to: `delete records of ${formatPartition(at)}`, needs: 'Delete' }),
      );
    }),
  );
}
