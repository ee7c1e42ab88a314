import type { Cluster, LeaderOffset, PartitionInfo, TopicInfo } from '../cluster/port.js';

export interface LeaderClaim extends LeaderOffset {
  readonly replicas: readonly number[];
  /** The topic's `min.insync.replicas`. */
  readonly minInSync: number;
}

type Beliefs = Map<number, readonly TopicInfo[]>;

const ANSWER_TIMEOUT_MS = 1000;

/**
 * Returns a claim whose leader may already have been deposed when it gave its offset, or undefined if there is none.
 * Call it after reading the offsets. A deposed leader does not know it, but a write under its successor is known to at
 * least `minInSync` other replicas, and the first successor comes from the leader's own in-sync set.
 */
export async function findDoubtfulLeader(
  cluster: Cluster,
  claims: readonly LeaderClaim[],
): Promise<LeaderClaim | undefined> {
  const beliefs: Beliefs = new Map();
  const doubtful = (): LeaderClaim | undefined => claims.find((claim) => !isConfirmed(claim, beliefs));
  const topics = [...new Set(claims.map(({ topic }) => topic))];
  const followers = claims.flatMap(({ replicas, leader }) => replicas.filter((broker) => broker !== leader));
  for (const brokers of [followers, claims.map(({ leader }) => leader)]) {
    if (!doubtful()) return undefined;
    const unasked = [...new Set(brokers)].filter((broker) => !beliefs.has(broker));
    await askBrokers(cluster, unasked, topics, beliefs, () => !doubtful());
  }
  return doubtful();
}

function isConfirmed(claim: LeaderClaim, beliefs: Beliefs): boolean {
  const beliefOf = (broker: number): PartitionInfo | undefined =>
    beliefs.get(broker)?.find(({ name }) => name === claim.topic)?.partitions[claim.partition];
  if (claim.replicas.some((broker) => (beliefOf(broker)?.leaderEpoch ?? -1) > claim.leaderEpoch)) return false;
  const silent = claim.replicas.filter((broker) => broker !== claim.leader && !beliefs.has(broker));
  if (silent.length < claim.minInSync) return true;
  const own = beliefOf(claim.leader);
  return own?.leaderEpoch === claim.leaderEpoch && !silent.some((broker) => own.inSyncReplicas.includes(broker));
}

/** Ends early once the answers suffice, so that one hung broker delays nothing. */
function askBrokers(
  cluster: Cluster,
  brokers: readonly number[],
  topics: readonly string[],
  beliefs: Beliefs,
  suffices: () => boolean,
): Promise<void> {
  if (brokers.length === 0) return Promise.resolve();
  return new Promise((resolve) => {
    let unanswered = brokers.length;
    const timer = cluster.clock.after(ANSWER_TIMEOUT_MS, resolve);
    const answered = (): void => {
      if (--unanswered > 0 && !suffices()) return;
      timer.cancel();
      resolve();
    };
    for (const broker of brokers) {
      cluster.describeTopicsAt(broker, topics).then((found) => {
        beliefs.set(broker, found);
        answered();
      }, answered);
    }
  });
}
