import { sleep } from '../../clock.js';
import type { Cluster } from '../../cluster/port.js';
import { formatPartition } from '../../errors.js';
import { type Cut, cutAt, cutOf, partitionsOf } from '../cut.js';
import { findDoubtfulLeader } from '../leadership.js';
import { refusal } from './refusal.js';

const DOUBT_PATIENCE_MS = 10_000;

/** Reads what it can in advance, since moving keys wait while the returned function runs. */
export async function cutReader(cluster: Cluster, names: readonly string[], floor: Cut): Promise<() => Promise<Cut>> {
  const topics = await cluster.describeTopics(names);
  const configs = await Promise.all(topics.map(({ name }) => cluster.topicConfig(name)));
  const partitions = partitionsOf(topics);
  const replication = topics.flatMap((topic, index) =>
    topic.partitions.map(({ replicas }) => ({
      replicas,
      minInSync: Math.min(replicas.length, Number(configs[index]['min.insync.replicas'] ?? 1)),
    })),
  );
  return async () => {
    const deadlineMs = cluster.clock.monotonicMs() + DOUBT_PATIENCE_MS;
    for (;;) {
      // The high watermark: the last stable offset would leave confirmed records above the cut.
      const ends = await cluster.listOffsets(partitions, 'latest', 'uncommitted');
      const claims = ends.map((end, index) => ({ ...end, ...replication[index] }));
      const doubtful =
        (await findDoubtfulLeader(cluster, claims)) ?? ends.find((end) => end.offset < cutAt(floor, end));
      if (!doubtful) return cutOf(ends);
      if (cluster.clock.monotonicMs() > deadlineMs) {
        throw refusal(
          'LEADER_IN_DOUBT',
          `Broker ${doubtful.leader} gave an end for ${formatPartition(doubtful)} that its replicas do not confirm.`,
          'Apply the plan again once the cluster has settled.',
        );
      }
      await sleep(cluster.clock, 100);
    }
  };
}
