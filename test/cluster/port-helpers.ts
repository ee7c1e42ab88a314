import { isRetriable } from '../../src/cluster/port.js';
import { waitFor } from '../support/helpers.js';

export const bytes = (text) => (text === null ? null : Buffer.from(text));

export const record = (key, value = key, more = {}) => ({
  timestamp: Date.now(),
  key: bytes(key),
  value: bytes(value),
  headers: [],
  ...more,
});

/** Writers and group channels make one attempt, and a new broker's coordinators are not ready for the first. */
export async function retried(attempt) {
  const outcome = await waitFor(() =>
    attempt().then(
      (value) => ({ value }),
      (error) => (isRetriable(error) ? undefined : Promise.reject(error)),
    ),
  );
  return outcome.value;
}

export async function leaderOf(cluster, topic, partition = 0) {
  return (await cluster.describeTopics([topic]))[0].partitions[partition].leader;
}

/** A producer of one partition that leaves sequence numbers to the test. */
export async function rawProducer(cluster, topic, partition = 0, options = {}) {
  const writer = cluster.openWriter(options);
  const producer = await retried(() => writer.newProducerIdentity());
  const leader = await leaderOf(cluster, topic, partition);
  const write = async (firstSequence, records) =>
    (await writer.write(leader, [{ topic, partition, producer, firstSequence, records }]))[0];
  return { writer, producer, leader, write };
}

/** Writes each list of records as one batch. */
export async function writeBatches(cluster, topic, batches, partition = 0, options = {}) {
  const { writer, write } = await rawProducer(cluster, topic, partition, options);
  let sequence = 0;
  for (const records of batches) {
    const { error } = await write(sequence, records);
    if (error) throw error;
    sequence += records.length;
  }
  writer.close();
}

export function fetchRequest(partitions, more = {}) {
  return {
    partitions: partitions.map((at) => ({ partition: 0, offset: 0, leaderEpoch: -1, maxBytes: 2 ** 24, ...at })),
    maxBytes: 2 ** 26,
    maxWaitMs: 0,
    isolation: 'committed',
    ...more,
  };
}

export async function fetchOne(cluster, at, more = {}) {
  const reader = cluster.openReader();
  try {
    return (await reader.fetch(await leaderOf(cluster, at.topic, at.partition), fetchRequest([at], more)))[0];
  } finally {
    reader.close();
  }
}

export const keysOf = (result) => result.records.map(({ key }) => String(key));

/** A group member that the test steps through the protocol. */
export function rawMember(cluster, group, topics, settings = {}) {
  const channel = cluster.openGroup(group);
  const identity = { memberId: '', instanceId: settings.instanceId ?? null, generation: -1 };
  const request = (owned) => ({
    sessionTimeoutMs: 30_000,
    rebalanceTimeoutMs: 60_000,
    protocols: ['cooperative-sticky'],
    ...settings,
    memberId: identity.memberId,
    instanceId: identity.instanceId,
    subscription: { topics, owned, generation: identity.generation },
  });
  const join = async (owned = []) => {
    const result = await retried(() => channel.join(request(owned)));
    identity.memberId = result.memberId;
    if (result.kind === 'memberIdRequired') return join(owned);
    identity.generation = result.generation;
    return result;
  };
  const sync = (shares = []) =>
    channel.sync(identity, new Map(shares.map(([id, partitions]) => [id, { partitions, userData: null }])));
  return {
    channel,
    identity,
    request,
    join,
    sync,
    async joinAlone(partitions = []) {
      await join();
      return sync([[identity.memberId, partitions]]);
    },
    untilRebalancing: () =>
      waitFor(() =>
        channel.heartbeat(identity).then(
          () => false,
          (error) => error.code === 'REBALANCE_IN_PROGRESS' || Promise.reject(error),
        ),
      ),
  };
}
