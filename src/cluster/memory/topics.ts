import { formatPartition } from '../../errors.js';
import type { TopicInfo, TopicPartition, TopicSettings } from '../port.js';
import { checkSettingNames } from '../topic-settings.js';
import { Partition } from './partition.js';
import { refusal } from './refusal.js';

const LEGAL_TOPIC_NAME = /^(?!\.\.?$)[\w.-]{1,249}$/;
const DEFAULT_CONFIG = {
  'cleanup.policy': 'delete',
  'max.message.bytes': '1048588',
  'message.timestamp.type': 'CreateTime',
  'min.insync.replicas': '1',
  'retention.bytes': '-1',
  'retention.ms': '604800000',
};

export interface Topic {
  readonly name: string;
  readonly config: Readonly<Record<string, string>>;
  readonly replicationFactor: number;
  readonly partitions: Partition[];
}

export class Topics {
  readonly brokers: readonly number[];
  readonly #topics = new Map<string, Topic>();
  #partitionsPlaced = 0;

  constructor(brokerCount: number) {
    this.brokers = Array.from({ length: brokerCount }, (_, index) => index + 1);
  }

  get(name: string): Topic {
    const topic = this.#topics.get(name);
    if (!topic) throw refusal('UNKNOWN_TOPIC_OR_PARTITION', `Topic ${name}`);
    return topic;
  }

  find(at: TopicPartition): Partition | undefined {
    return this.#topics.get(at.topic)?.partitions[at.partition];
  }

  partition(at: TopicPartition): Partition {
    const partition = this.find(at);
    if (!partition) throw refusal('UNKNOWN_TOPIC_OR_PARTITION', formatPartition(at));
    return partition;
  }

  describeAt(broker: number, names: readonly string[] = [...this.#topics.keys()]): TopicInfo[] {
    return [...new Set(names)]
      .filter((name) => this.#topics.has(name))
      .map((name) => ({ name, partitions: this.get(name).partitions.map((partition) => partition.infoAt(broker)) }));
  }

  create(name: string, settings: TopicSettings): void {
    checkSettingNames(settings);
    const { partitions, config, replicationFactor = Math.min(3, this.brokers.length) } = settings;
    const subject = `Creating topic ${name}`;
    if (!LEGAL_TOPIC_NAME.test(name)) throw refusal('INVALID_TOPIC_EXCEPTION', subject);
    if (this.#topics.has(name)) throw refusal('TOPIC_ALREADY_EXISTS', subject);
    if (replicationFactor < 1 || replicationFactor > this.brokers.length) {
      throw refusal('INVALID_REPLICATION_FACTOR', `${subject} with ${replicationFactor} replicas`);
    }
    const topic = { name, config: { ...DEFAULT_CONFIG, ...config }, replicationFactor, partitions: [] };
    this.grow(topic, partitions);
    this.#topics.set(name, topic);
  }

  grow(topic: Topic, count: number): void {
    if (!Number.isInteger(count) || count <= topic.partitions.length) {
      throw refusal('INVALID_PARTITIONS', `Giving topic ${topic.name} ${count} partitions`);
    }
    while (topic.partitions.length < count) {
      const first = this.#partitionsPlaced++;
      const replicas = Array.from(
        { length: topic.replicationFactor },
        (_, index) => this.brokers[(first + index) % this.brokers.length],
      );
      topic.partitions.push(new Partition({ topic: topic.name, partition: topic.partitions.length }, replicas));
    }
  }

  delete(name: string): void {
    const { partitions } = this.get(name);
    this.#topics.delete(name);
    for (const partition of partitions) partition.changed();
  }
}
