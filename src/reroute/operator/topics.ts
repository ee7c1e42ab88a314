import type { Cluster, TopicInfo } from '../../cluster/port.js';
import { hasCode } from '../../errors.js';
import { type CheckedPlan, controlTopicOf, type PlanRouter, type PlanTopic } from '../../partitioning/plan/index.js';
import { controlMinInSync } from '../control/control-log.js';
import { refusal } from './refusal.js';

const CONTROL_REPLICAS = 3;

export const partitionCount = (found: readonly TopicInfo[], topic: string): number =>
  found.find(({ name }) => name === topic)?.partitions.length ?? 0;

/** Makes the topic exist with at least its partitions. Another operator may be doing the same. */
async function provide(cluster: Cluster, { topic, tenant: _, ...settings }: PlanTopic, count: number): Promise<void> {
  try {
    if (count === 0) await cluster.createTopic(topic, settings);
    else if (count < settings.partitions) await cluster.growTopic(topic, settings.partitions);
  } catch (error) {
    if (!hasCode(error, 'TOPIC_ALREADY_EXISTS', 'INVALID_PARTITIONS')) throw error;
    const now = partitionCount(await cluster.describeTopics([topic]), topic);
    if (now === count) throw error;
    await provide(cluster, { topic, ...settings }, now);
  }
}

export async function provideTopics(cluster: Cluster, { topics }: PlanRouter): Promise<void> {
  const found = await cluster.describeTopics(topics.map(({ topic }) => topic));
  for (const topic of topics) await provide(cluster, topic, partitionCount(found, topic.topic));
}

function controlConfig(replicas: number): Record<string, string> {
  return {
    'cleanup.policy': 'delete',
    'retention.ms': '-1',
    'retention.bytes': '-1',
    'unclean.leader.election.enable': 'false',
    'min.insync.replicas': String(controlMinInSync(replicas)),
  };
}

export async function provideControlTopic(cluster: Cluster, { stream }: CheckedPlan): Promise<void> {
  const topic = controlTopicOf(stream);
  const replicationFactor = Math.min(CONTROL_REPLICAS, (await cluster.listBrokers()).length);
  const count = partitionCount(await cluster.describeTopics([topic]), topic);
  await provide(cluster, { topic, partitions: 1, replicationFactor, config: controlConfig(replicationFactor) }, count);
}

/** Someone else may have made or altered it, and a history that expires strands every client. */
export async function checkControlTopic(cluster: Cluster, stream: string): Promise<void> {
  const [topic] = await cluster.describeTopics([controlTopicOf(stream)]);
  if (topic)
    await checkConfig(cluster, topic.name, controlConfig(topic.partitions[0].replicas.length), 'A control log');
}

export async function checkConfig(
  cluster: Cluster,
  topic: string,
  wanted: Readonly<Record<string, string>>,
  who: string,
): Promise<void> {
  if (Object.keys(wanted).length === 0) return;
  const actual = await cluster.topicConfig(topic);
  const differing = Object.entries(wanted).filter(([name, value]) => actual[name] !== value);
  if (differing.length === 0) return;
  const settings = differing.map(([name, value]) => `${name}=${value}`);
  throw refusal(
    'TOPIC_SETTINGS_DIFFER',
    `${who} needs ${settings.join(', ')}, and topic "${topic}" has ${differing.map(([name]) => actual[name] ?? 'nothing').join(', ')}.`,
    'keylane does not alter the settings of an existing topic: set them with kafka-configs.sh --alter, then apply again.',
  );
}
