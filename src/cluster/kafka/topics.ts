import { checkInteger, checkText } from '../../option-checks.js';
import type { TopicInfo, TopicSettings } from '../port.js';
import { checkSettingNames } from '../topic-settings.js';
import { type Attempt, brokerError, codeOf, type Outcome, succeeded } from './broker-errors.js';
import { type Brokers, type Metadata, metadataRequest } from './brokers.js';
import {
  ConfigResourceTypes,
  createPartitionsV1,
  createTopicsV4,
  deleteTopicsV3,
  describeConfigsV2,
} from './library.js';
import type { Request } from './link.js';

const BROKER_DEFAULT = -1;
const MAX_INT32 = 2 ** 31 - 1;

function topicsIn({ topics }: Metadata, withInternal: boolean): TopicInfo[] {
  return topics
    .filter((topic) => codeOf(topic) !== 'UNKNOWN_TOPIC_OR_PARTITION' && (withInternal || !topic.isInternal))
    .map((topic) => ({
      name: succeeded(topic, { to: `describe topic "${topic.name}"` }).name,
      partitions: topic.partitions
        .sort((a, b) => a.partitionIndex - b.partitionIndex)
        .map(({ leaderId, leaderEpoch, replicaNodes, isrNodes }) => ({
          leader: leaderId,
          leaderEpoch,
          replicas: replicaNodes,
          inSyncReplicas: isrNodes,
        })),
    }));
}

/** One attempt. */
export async function readTopics(brokers: Brokers, names?: readonly string[]): Promise<TopicInfo[]> {
  if (!names) return topicsIn(await brokers.metadata(null), false);
  const unique = [...new Set(names)];
  const found = new Map(topicsIn(await brokers.metadata(unique), true).map((topic) => [topic.name, topic]));
  return unique.flatMap((name) => found.get(name) ?? []);
}

export async function readTopicsAt(brokers: Brokers, broker: number, names: readonly string[]): Promise<TopicInfo[]> {
  return topicsIn(await brokers.call(brokers.addressOf(broker), metadataRequest(names)), true);
}

export function topicConfig(brokers: Brokers, name: string): Promise<Record<string, string>> {
  const resource = { resourceType: ConfigResourceTypes.TOPIC, resourceName: name, configurationKeys: null };
  return brokers.retrying(async () => {
    const { results } = await brokers.call<describeConfigsV2.DescribeConfigsResponse>(
      brokers.any(),
      (connection, done) => describeConfigsV2.api(connection, [resource], false, false, done),
    );
    const { configs } = succeeded(results[0], { to: `read the settings of topic "${name}"`, needs: 'DescribeConfigs' });
    return Object.fromEntries(configs.flatMap(({ name, value }) => (value == null ? [] : [[name, value]])));
  });
}

/** Has the controller make a change, then waits until every broker that answers shows it. */
async function change<Reply>(
  brokers: Brokers,
  name: string,
  attempt: Attempt,
  request: (timeoutMs: number) => Request<Reply>,
  outcomeOf: (reply: Reply) => Outcome | undefined,
  isShown: (topic: TopicInfo | undefined) => boolean,
): Promise<void> {
  const { requestTimeoutMs } = brokers.settings;
  await brokers.retrying(async () => {
    const { controllerId } = await brokers.metadata([]);
    const reply = await brokers.call(brokers.addressOf(controllerId), request(requestTimeoutMs), 2 * requestTimeoutMs);
    succeeded(outcomeOf(reply), attempt);
  });
  await brokers.retrying(async () => {
    const live = (await brokers.metadata([])).brokers;
    const views = await Promise.allSettled(live.map(({ nodeId }) => readTopicsAt(brokers, nodeId, [name])));
    const answers = views.flatMap((view) => (view.status === 'fulfilled' ? [view.value[0]] : []));
    if (answers.length === 0) throw (views[0] as PromiseRejectedResult).reason;
    if (!answers.every(isShown)) {
      throw brokerError(
        'LEADER_NOT_AVAILABLE',
        attempt,
        'The change is accepted, but not yet in force on every broker',
      );
    }
  });
}

const isLed =
  (count: number) =>
  (topic: TopicInfo | undefined): boolean =>
    topic !== undefined && topic.partitions.length >= count && topic.partitions.every(({ leader }) => leader >= 0);

export function createTopic(brokers: Brokers, name: string, settings: TopicSettings): Promise<void> {
  checkSettingNames(settings);
  const { partitions, replicationFactor, config = {} } = settings;
  const topic = {
    name: checkText('The topic name', name),
    numPartitions: checkInteger('partitions', partitions, 1, MAX_INT32),
    replicationFactor:
      replicationFactor === undefined
        ? BROKER_DEFAULT
        : checkInteger('replicationFactor', replicationFactor, 1, 32_767),
    assignments: [],
    configs: Object.entries(config).map(([name, value]) => ({ name, value: String(value) })),
  };
  return change<createTopicsV4.CreateTopicsResponse>(
    brokers,
    name,
    { to: `create topic "${name}"`, needs: 'Create' },
    (timeoutMs) => (connection, done) => createTopicsV4.api(connection, [topic], timeoutMs, false, done),
    (reply) => reply.topics[0],
    isLed(partitions),
  );
}

export function growTopic(brokers: Brokers, name: string, count: number): Promise<void> {
  const topic = { name, count: checkInteger('partitions', count, 1, MAX_INT32), assignments: null };
  return change<createPartitionsV1.CreatePartitionsResponse>(
    brokers,
    name,
    { to: `grow topic "${name}" to ${count} partitions`, needs: 'Alter' },
    (timeoutMs) => (connection, done) => createPartitionsV1.api(connection, [topic], timeoutMs, false, done),
    (reply) => reply.results[0],
    isLed(count),
  );
}

export function deleteTopic(brokers: Brokers, name: string): Promise<void> {
  return change<deleteTopicsV3.DeleteTopicsResponse>(
    brokers,
    name,
    { to: `delete topic "${name}"`, needs: 'Delete' },
    (timeoutMs) => (connection, done) => deleteTopicsV3.api(connection, [{ name }], timeoutMs, done),
    (reply) => reply.responses[0],
    (topic) => topic === undefined,
  );
}
