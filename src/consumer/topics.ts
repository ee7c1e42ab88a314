import type { Cluster } from '../cluster/port.js';
import { hasCode, KeylaneError } from '../errors.js';
import { nearest } from '../nearest.js';

const KEPT_FOR_EVER = { 'retention.ms': '-1', 'retention.bytes': '-1', 'cleanup.policy': 'delete' };

export async function topicExists(cluster: Cluster, topic: string): Promise<boolean> {
  return (await cluster.describeTopics([topic])).length > 0;
}

/** Makes a missing topic, with one partition and no expiry. Looking first spares the right to create topics. */
export async function ensureLastingTopic(cluster: Cluster, topic: string): Promise<void> {
  if (await topicExists(cluster, topic)) return;
  await cluster.createTopic(topic, { partitions: 1, config: KEPT_FOR_EVER }).catch((error) => {
    if (!hasCode(error, 'TOPIC_ALREADY_EXISTS')) throw error;
  });
}

/** Suggests the nearest name, or else `nextStep`. */
export async function unknownTopic(cluster: Cluster, topic: string, nextStep: string): Promise<KeylaneError> {
  const names = (await cluster.describeTopics()).map(({ name }) => name);
  const meant = nearest(topic, names);
  return new KeylaneError(`The topic ${topic} does not exist. ${meant ? `Did you mean ${meant}?` : nextStep}`, {
    code: 'UNKNOWN_TOPIC_OR_PARTITION',
  });
}
