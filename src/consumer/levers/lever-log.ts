import type { Cluster, LogPosition, TopicPartition } from '../../cluster/port.js';
import { readRanges } from '../../cluster/read-ranges.js';
import { silentLogger } from '../../logger.js';
import { createProducer } from '../../producer/index.js';
import { ensureLastingTopic, topicExists } from '../topics.js';
import { decodeLeverEntry, encodeLeverEntry, type LeverEntry, leverTopicOf } from './format.js';

const WRITE_TIMEOUT_MS = 30_000;

export type LoggedEntry = LeverEntry & { readonly timestamp: number };

/** A group's lever topic: how commands reach its members, and the trace of what they did. */
export class LeverLog {
  readonly topic: string;
  readonly #cluster: Cluster;
  readonly #at: TopicPartition;
  #nextOffset: number | undefined;

  constructor(cluster: Cluster, group: string) {
    this.#cluster = cluster;
    this.topic = leverTopicOf(group);
    this.#at = { topic: this.topic, partition: 0 };
  }

  exists(): Promise<boolean> {
    return topicExists(this.#cluster, this.topic);
  }

  ensure(): Promise<void> {
    return ensureLastingTopic(this.#cluster, this.topic);
  }

  /** What was written since the last call. The first call starts at `from`. */
  async readNew(from: LogPosition): Promise<LoggedEntry[]> {
    const [{ offset: to }] = await this.#cluster.listOffsets([this.#at], 'latest');
    // An end that went back means that the topic was made anew.
    if (this.#nextOffset === undefined || to < this.#nextOffset) {
      this.#nextOffset = (await this.#cluster.listOffsets([this.#at], from))[0].offset;
    }
    const entries: LoggedEntry[] = [];
    const range = { ...this.#at, from: this.#nextOffset, to };
    for await (const { records } of readRanges(this.#cluster, [range], { skipDeleted: true })) {
      for (const { value, timestamp } of records) {
        const entry = decodeLeverEntry(value);
        if (entry) entries.push({ ...entry, timestamp });
      }
    }
    this.#nextOffset = Math.max(this.#nextOffset, to);
    return entries;
  }

  async append(entries: readonly LeverEntry[]): Promise<void> {
    const { topic } = this;
    const producer = createProducer(this.#cluster, {
      topic,
      logger: silentLogger,
      deliveryTimeoutMs: WRITE_TIMEOUT_MS,
    });
    try {
      await producer.sendBatch(entries.map((entry) => ({ partition: 0, value: encodeLeverEntry(entry) })));
    } finally {
      await producer.close();
    }
  }
}
