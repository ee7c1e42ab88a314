import type { TopicInfo } from '../../cluster/port.js';
import { readCheckpoint } from '../checkpoint/format.js';
import type { ConsumerContext } from '../context.js';
import { partitionId } from '../owned-partition.js';
import { unknownTopic } from '../topics.js';

/** keylane's own control topics never match a pattern. */
const OWN_TOPIC = /\.keylane-[a-z]+$/;

/** The topics that a consumer reads, as they are now. */
export class SubscribedTopics {
  readonly #context: ConsumerContext;
  #atStart: ReadonlySet<string> = new Set();

  constructor(context: ConsumerContext) {
    this.#context = context;
  }

  /** Refuses a named topic that does not exist, which is nearly always a typo. */
  async start(): Promise<string[]> {
    const { cluster, settings, reporter } = this.#context;
    const names = await this.names();
    this.#atStart = new Set((await this.describe(names)).map(({ name }) => name));
    const missing = settings.stream === undefined ? names.find((name) => !this.#atStart.has(name)) : undefined;
    if (missing !== undefined) throw await unknownTopic(cluster, missing, 'Create it first.');
    if (names.length === 0 && settings.topic) reporter.logger.warn(`No topic matches ${settings.topic} yet.`);
    return names;
  }

  async names(): Promise<string[]> {
    const { cluster, settings, rules } = this.#context;
    const { topic, deadLetter } = settings;
    if (!(topic instanceof RegExp))
      return [...new Set(rules ? rules.topics() : [topic as string | string[]].flat())].sort();
    return (await cluster.describeTopics())
      .map(({ name }) => name)
      .filter((name) => name.search(topic) >= 0 && name !== deadLetter?.topic && !OWN_TOPIC.test(name))
      .sort();
  }

  async describe(names: readonly string[]): Promise<TopicInfo[]> {
    const { directory } = this.#context;
    await directory.refresh(names);
    return names.flatMap((name) => directory.topic(name) ?? []);
  }

  /** Equal for as long as the topics and their partition counts stay the same. */
  shapeOf(names: readonly string[]): string {
    return names.map((name) => `${name}:${this.#context.directory.topic(name)?.partitions.length}`).join();
  }

  /** Partitions that came after the group began. Starting those at `latest` would skip their first records. */
  async added(topics: readonly TopicInfo[]): Promise<Set<string>> {
    const { cluster, settings, rules } = this.#context;
    if (settings.from === 'earliest') return new Set();
    const names = new Set(topics.map(({ name }) => name));
    const commits = (await cluster.readCommits(settings.group)).filter(({ topic }) => names.has(topic));
    const own = commits.filter((commit) => readCheckpoint(commit));
    const added = new Set<string>();
    for (const { name, partitions } of topics) {
      const hasBegun = own.some(({ topic }) => rules || topic === name) || !this.#atStart.has(name);
      if (!hasBegun) continue;
      const highest = commits.reduce((most, at) => (at.topic === name ? Math.max(most, at.partition) : most), -1);
      for (let partition = highest + 1; partition < partitions.length; partition++)
        added.add(partitionId({ topic: name, partition }));
    }
    return added;
  }
}
