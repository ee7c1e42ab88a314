import { formatPartition, hasCode } from '../../errors.js';
import type { Commit, CommitResult, MemberIdentity } from '../group-port.js';
import type { TopicPartition } from '../port.js';
import { errorIn, succeeded } from './broker-errors.js';
import type { Brokers } from './brokers.js';
import { byTopic, entryFinder } from './by-topic.js';
import { offsetCommitV7, offsetFetchV7 } from './library.js';
import type { Request } from './link.js';

type CommitReply = offsetCommitV7.OffsetCommitResponse;

const OUTSIDER: MemberIdentity = { memberId: '', instanceId: null, generation: -1 };

export function commitRequest(group: string, member: MemberIdentity, commits: readonly Commit[]): Request<CommitReply> {
  const topics = byTopic(commits, ({ partition, offset, metadata }) => ({
    partitionIndex: partition,
    committedOffset: BigInt(offset),
    committedLeaderEpoch: -1,
    committedMetadata: metadata,
  }));
  return (connection, done) =>
    offsetCommitV7.api(connection, group, member.generation, member.memberId, member.instanceId, topics, done);
}

export function commitResults(group: string, commits: readonly Commit[], reply: CommitReply): CommitResult[] {
  const find = entryFinder(reply.topics);
  return commits.map(({ topic, partition }) => {
    const at = { topic, partition };
    const error = errorIn(find(at), { to: `commit ${formatPartition(at)} for group "${group}"`, needs: 'Read' });
    return error ? { ...at, error } : at;
  });
}

export function writeCommits(brokers: Brokers, group: string, commits: readonly Commit[]): Promise<CommitResult[]> {
  return brokers.retrying(async () => {
    const reply = await brokers.call(await brokers.coordinatorOf(group), commitRequest(group, OUTSIDER, commits));
    const results = commitResults(group, commits, reply);
    const passing = results.find(({ error }) => error?.retriable && !hasCode(error, 'UNKNOWN_TOPIC_OR_PARTITION'));
    if (passing) throw passing.error;
    return results;
  });
}

export function readCommits(
  brokers: Brokers,
  group: string,
  partitions?: readonly TopicPartition[],
): Promise<Commit[]> {
  const topics = partitions
    ? byTopic(partitions, (at) => at.partition).map(({ name, partitions }) => ({ name, partitionIndexes: partitions }))
    : null;
  // Whoever takes partitions over must wait for offsets that are still in a transaction. A mere look need not.
  const requireStable = topics !== null;
  return brokers.retrying(async () => {
    const reply = await brokers.call<offsetFetchV7.OffsetFetchResponse>(
      await brokers.coordinatorOf(group),
      (connection, done) => offsetFetchV7.api(connection, [{ groupId: group, topics }], requireStable, done),
    );
    succeeded(reply, { to: `read the commits of group "${group}"` });
    const find = entryFinder(reply.topics);
    const wanted =
      partitions ??
      reply.topics.flatMap(({ name, partitions }) =>
        partitions.map(({ partitionIndex }) => ({ topic: name, partition: partitionIndex })),
      );
    return wanted.flatMap(({ topic, partition }) => {
      const attempt = { to: `read the commit of ${formatPartition({ topic, partition })} for group "${group}"` };
      const { committedOffset, metadata } = succeeded(find({ topic, partition }), attempt);
      return committedOffset < 0n
        ? []
        : [{ topic, partition, offset: Number(committedOffset), metadata: metadata ?? '' }];
    });
  });
}
