import type { Cluster, TopicInfo } from '../../cluster/port.js';
import type { PlanRouter, PlanTopic } from '../../partitioning/plan/index.js';
import { cutAt, EMPTY_CUT, partitionsOf } from '../cut.js';
import { lastCuts } from '../group-progress.js';
import type { StreamHistory } from '../history.js';
import { streamOf } from '../plain-clients.js';
import { cutReader } from './read-cut.js';
import { refusal } from './refusal.js';
import { logRanges } from './topic-sample.js';
import { checkConfig } from './topics.js';

/** Whether the cluster can give the plan its topics, and whether the stream may have those that exist already. */
export async function checkPlannedTopics(
  cluster: Cluster,
  next: PlanRouter,
  history: StreamHistory | undefined,
  found: readonly TopicInfo[],
): Promise<void> {
  const brokers = (await cluster.listBrokers()).length;
  for (const planned of next.topics) {
    const { topic, replicationFactor = 1 } = planned;
    const existing = found.find(({ name }) => name === topic);
    if (!existing && replicationFactor > brokers) {
      throw refusal(
        'TOPIC_SETTINGS_DIFFER',
        `Topic "${topic}" cannot have ${replicationFactor} replicas: the cluster has ${brokers} live ${brokers === 1 ? 'broker' : 'brokers'}.`,
        'Lower replicationFactor in the plan.',
      );
    }
    if (!history?.extents.has(topic)) await checkIsFree(cluster, next.plan.stream, planned, existing);
    else checkSameOwner(history, planned);
    const inForce = history?.current.router.topics.find((each) => each.topic === topic);
    if (existing) await checkSettings(cluster, planned, existing, inForce);
  }
}

async function checkIsFree(
  cluster: Cluster,
  stream: string,
  { topic, tenant }: PlanTopic,
  existing: TopicInfo | undefined,
): Promise<void> {
  const wayForward = tenant === undefined ? 'Name the stream otherwise.' : `Set tenants.${tenant}.topic to a new name.`;
  // Before its owner is asked for, or a rival's change could make this stream's own records look foreign.
  const ranges = existing && tenant !== undefined ? await logRanges(cluster, partitionsOf([existing])) : [];
  const owner = topic.includes('.') ? (await streamOf(cluster, topic))?.plan.stream : undefined;
  if (owner !== undefined && owner !== stream) {
    throw refusal('TOPIC_IN_USE', `Topic "${topic}" belongs to stream "${owner}".`, wayForward);
  }
  if (owner === undefined && ranges.some(({ from, to }) => from < to)) {
    throw refusal('TOPIC_IN_USE', `Topic "${topic}" already holds records that are not this stream's.`, wayForward);
  }
}

/** Groups that read one tenant answer for that tenant's topics, in every epoch. */
function checkSameOwner(history: StreamHistory, { topic, tenant }: PlanTopic): void {
  const former = history.epochs.flatMap(({ router }) => router.topics).find((each) => each.topic === topic);
  if (former?.tenant === tenant) return;
  throw refusal(
    'TOPIC_IN_USE',
    `Topic "${topic}" has held tenant "${former?.tenant}".`,
    `Set tenants.${tenant}.topic to a new name.`,
  );
}

/** Only what the plan sets anew, so that a setting that was tuned by hand since blocks no change. */
async function checkSettings(
  cluster: Cluster,
  { topic, config, replicationFactor }: PlanTopic,
  existing: TopicInfo,
  inForce: PlanTopic | undefined,
): Promise<void> {
  const changed = Object.entries(config).filter(([name, value]) => inForce?.config[name] !== value);
  await checkConfig(cluster, topic, Object.fromEntries(changed), 'The plan');
  const replicas = existing.partitions[0].replicas.length;
  if ([undefined, replicas, inForce?.replicationFactor].includes(replicationFactor)) return;
  throw refusal(
    'TOPIC_SETTINGS_DIFFER',
    `The plan needs ${replicationFactor} replicas, and topic "${topic}" has ${replicas}.`,
    'Change them with kafka-reassign-partitions.sh, or leave replicationFactor out of the plan.',
  );
}

export async function refuseCompacted(
  cluster: Cluster,
  topics: readonly Pick<PlanTopic, 'topic' | 'config'>[],
  found: readonly TopicInfo[],
): Promise<void> {
  for (const { topic, config } of topics) {
    const actual = found.some(({ name }) => name === topic) ? await cluster.topicConfig(topic) : config;
    if (!actual['cleanup.policy']?.includes('compact')) continue;
    throw refusal(
      'COMPACTED_TOPIC',
      `Topic "${topic}" is compacted: a key's old value would stay for ever in the partition that it left, even after a tombstone.`,
      'Create a new topic or stream as you want it, and copy the records into that.',
    );
  }
}

/** Cuts are offsets, so they mean nothing in a topic that was deleted and has started again from 0. */
export async function refuseRecreated(cluster: Cluster, history: StreamHistory, next: PlanRouter): Promise<void> {
  const names = next.topics.map(({ topic }) => topic);
  const readConfirmedEnds = await cutReader(cluster, names, EMPTY_CUT);
  const ends = await readConfirmedEnds();
  for (const cut of lastCuts(history)) {
    const { topic } = cut;
    const planned = next.topics.find((each) => each.topic === topic);
    if (!planned || cutAt(ends, cut) >= cut.offset) continue;
    throw refusal(
      'TOPIC_IN_USE',
      `Topic "${topic}" was deleted after the stream had used it, so its offsets no longer match the stream's history.`,
      planned.tenant === undefined ? 'Create a new stream.' : `Set tenants.${planned.tenant}.topic to a new name.`,
    );
  }
}
