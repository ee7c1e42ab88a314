import { type Clock, realClock } from '../../clock.js';
import type { Commit, CommitResult, GroupChannel, GroupDescription } from '../group-port.js';
import type {
  Cluster,
  Compression,
  Isolation,
  LeaderOffset,
  LogPosition,
  PartitionOffset,
  Reader,
  TopicInfo,
  TopicPartition,
  TopicSettings,
  Writer,
} from '../port.js';
import { bootstrap, offers, type Versions } from './bootstrap.js';
import { Brokers } from './brokers.js';
import { readCommits, writeCommits } from './commits.js';
import { KafkaGroupChannel } from './group-channel.js';
import { deleteGroup, describeGroup, listGroups } from './groups.js';
import { consumerGroupDescribeV0, produceV7, produceV8 } from './library.js';
import { deleteRecords, listOffsets } from './offsets.js';
import type { Settings } from './options.js';
import { KafkaReader } from './reader.js';
import { createTopic, deleteTopic, growTopic, readTopics, readTopicsAt, topicConfig } from './topics.js';
import { KafkaWriter } from './writer.js';

export class KafkaCluster implements Cluster {
  readonly clock: Clock = realClock;
  readonly #brokers: Brokers;
  readonly #versions: Versions;

  static async connect(settings: Settings): Promise<KafkaCluster> {
    const brokers = new Brokers(settings);
    return new KafkaCluster(brokers, await bootstrap(brokers));
  }

  private constructor(brokers: Brokers, versions: Versions) {
    this.#brokers = brokers;
    this.#versions = versions;
  }

  async listBrokers(): Promise<number[]> {
    const { brokers } = await this.#brokers.retrying(() => this.#brokers.metadata([]));
    return brokers.map(({ nodeId }) => nodeId).sort((a, b) => a - b);
  }

  describeTopics(names?: readonly string[]): Promise<TopicInfo[]> {
    return this.#brokers.retrying(() => readTopics(this.#brokers, names));
  }

  describeTopicsAt(broker: number, names: readonly string[]): Promise<TopicInfo[]> {
    return readTopicsAt(this.#brokers, broker, names);
  }

  topicConfig(name: string): Promise<Record<string, string>> {
    return topicConfig(this.#brokers, name);
  }

  async createTopic(name: string, settings: TopicSettings): Promise<void> {
    await createTopic(this.#brokers, name, settings);
    await this.#untilServed(name, settings.partitions);
  }

  async growTopic(name: string, partitions: number): Promise<void> {
    await growTopic(this.#brokers, name, partitions);
    await this.#untilServed(name, partitions);
  }

  deleteTopic(name: string): Promise<void> {
    return deleteTopic(this.#brokers, name);
  }

  deleteRecords(below: readonly PartitionOffset[]): Promise<void> {
    return deleteRecords(this.#brokers, below);
  }

  listOffsets(
    partitions: readonly TopicPartition[],
    position: LogPosition,
    isolation: Isolation = 'committed',
  ): Promise<LeaderOffset[]> {
    return listOffsets(this.#brokers, partitions, position, isolation);
  }

  listGroups(): Promise<string[]> {
    return listGroups(this.#brokers);
  }

  describeGroup(group: string): Promise<GroupDescription> {
    return describeGroup(this.#brokers, group, offers(this.#versions, consumerGroupDescribeV0.api));
  }

  deleteGroup(group: string): Promise<void> {
    return deleteGroup(this.#brokers, group);
  }

  readCommits(group: string, partitions?: readonly TopicPartition[]): Promise<Commit[]> {
    return readCommits(this.#brokers, group, partitions);
  }

  writeCommits(group: string, commits: readonly Commit[]): Promise<CommitResult[]> {
    return writeCommits(this.#brokers, group, commits);
  }

  openWriter({ compression = 'none' }: { readonly compression?: Compression } = {}): Writer {
    // Version 8 only adds the broker's reason for refusing a record, and Redpanda ends at 7.
    return new KafkaWriter(this.#brokers, compression, offers(this.#versions, produceV8.api) ? produceV8 : produceV7);
  }

  openReader(): Reader {
    return new KafkaReader(this.#brokers);
  }

  openGroup(group: string, options?: { readonly sessionTimeoutMs?: number }): GroupChannel {
    return new KafkaGroupChannel(this.#brokers, group, options?.sessionTimeoutMs);
  }

  async close(): Promise<void> {
    this.#brokers.close();
  }

  /** A broker is named as leader a moment before it has opened the log. */
  async #untilServed(topic: string, count: number): Promise<void> {
    const partitions = Array.from({ length: count }, (_, partition) => ({ topic, partition }));
    await listOffsets(this.#brokers, partitions, 'latest', 'uncommitted', this.#brokers.settings.retryForMs);
  }
}
