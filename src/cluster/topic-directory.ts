import { sleep } from '../clock.js';
import type { Cluster, PartitionInfo, TopicInfo, TopicPartition } from './port.js';

/** Keeps a burst of failing requests from becoming a burst of metadata requests. */
const MIN_REFRESH_GAP_MS = 50;

/** The last known partitions and leaders of the topics that one client uses. */
export class TopicDirectory {
  readonly #cluster: Cluster;
  readonly #topics = new Map<string, TopicInfo | undefined>();
  #nextRefresh: Promise<void> | undefined;
  #lastRefresh: Promise<unknown> = Promise.resolve();
  #lastStartedMs = Number.NEGATIVE_INFINITY;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  topic(name: string): TopicInfo | undefined {
    return this.#topics.get(name);
  }

  partition({ topic, partition }: TopicPartition): PartitionInfo | undefined {
    return this.#topics.get(topic)?.partitions[partition];
  }

  /** Reads every known topic and `names` again, in a request that starts after this call. Callers share requests. */
  refresh(names: Iterable<string> = []): Promise<void> {
    for (const name of names) if (!this.#topics.has(name)) this.#topics.set(name, undefined);
    if (!this.#nextRefresh) {
      this.#nextRefresh = this.#lastRefresh.then(() => this.#read());
      this.#lastRefresh = this.#nextRefresh.catch(() => {});
    }
    return this.#nextRefresh;
  }

  async #read(): Promise<void> {
    const { clock } = this.#cluster;
    const waitMs = this.#lastStartedMs + MIN_REFRESH_GAP_MS - clock.monotonicMs();
    if (waitMs > 0) await sleep(clock, waitMs);
    this.#lastStartedMs = clock.monotonicMs();
    this.#nextRefresh = undefined;
    const names = [...this.#topics.keys()];
    const found = new Map((await this.#cluster.describeTopics(names)).map((info) => [info.name, info]));
    for (const name of names) this.#topics.set(name, found.get(name));
  }
}
