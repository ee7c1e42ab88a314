import type { Cluster, StoredRecord } from '../../cluster/port.js';
import {
  type DeadLetterNote,
  REDRIVEN_HEADER,
  valueCrcOf,
  withNote,
} from '../../consumer/handling/dead-letter-format.js';
import { KeylaneError } from '../../errors.js';
import { silentLogger } from '../../logger.js';
import { isSaltHeader } from '../../partitioning/plan/salt.js';
import { createProducer, type Producer } from '../../producer/index.js';
import type { StreamHistory } from '../../reroute/history.js';
import { Finished } from '../finished.js';
import { describeExistingTopics } from '../groups.js';
import { streamsOf } from '../streams.js';

const GROUPS_AT_ONCE = 16;

/** The topics and streams that dead letters go back to. */
export class Destinations {
  readonly #cluster: Cluster;
  readonly #streams: readonly StreamHistory[];
  readonly #topics: ReadonlySet<string>;
  readonly #producers = new Map<string, Producer>();

  static async of(cluster: Cluster, origins: readonly string[]): Promise<Destinations> {
    const streams = await streamsOf(
      cluster,
      origins.map((topic) => ({ topic })),
    );
    const plain = origins.filter((topic) => !streams.some(({ extents }) => extents.has(topic)));
    await describeExistingTopics(cluster, plain);
    const inUse = streams.flatMap(({ current }) => current.router.topics.map(({ topic }) => topic));
    const topics = new Set([...plain, ...inUse]);
    for (const topic of topics) {
      if (!(await cluster.topicConfig(topic))['cleanup.policy']?.includes('compact')) continue;
      throw new KeylaneError(
        `Topic ${topic} is compacted, so an old record sent back would replace its key's newest value for every reader. ` +
          'Have its producer write the present value again, and discard the dead letters.',
        { code: 'TOPIC_COMPACTED' },
      );
    }
    return new Destinations(cluster, streams, topics);
  }

  private constructor(cluster: Cluster, streams: readonly StreamHistory[], topics: ReadonlySet<string>) {
    this.#cluster = cluster;
    this.#streams = streams;
    this.#topics = topics;
  }

  /** Groups of other clients that read these topics. They cannot tell that a record was sent back for someone else. */
  async foreignReaders(own: string): Promise<string[]> {
    const groups = (await this.#cluster.listGroups()).filter((group) => group !== own).sort();
    const isForeignReader = async (group: string): Promise<boolean> =>
      (await this.#cluster.readCommits(group)).some(
        (commit) => this.#topics.has(commit.topic) && !new Finished(commit).isKeylane,
      );
    const readers: string[] = [];
    for (let start = 0; start < groups.length; start += GROUPS_AT_ONCE) {
      const some = groups.slice(start, start + GROUPS_AT_ONCE);
      const verdicts = await Promise.all(some.map(isForeignReader));
      readers.push(...some.filter((_, index) => verdicts[index]));
    }
    return readers;
  }

  /** A stream's plan places the record. A plain topic's partitioner is unknown, so there it goes where it came from. */
  send({ key, value, headers }: StoredRecord, note: DeadLetterNote): Promise<unknown> {
    const stream = this.#streams.find(({ extents }) => extents.has(note.topic))?.plan.stream;
    const name = stream ?? note.topic;
    const producer =
      this.#producers.get(name) ??
      createProducer(this.#cluster, { [stream === undefined ? 'topic' : 'stream']: name, logger: silentLogger });
    this.#producers.set(name, producer);
    const own = headers.filter(([header]) => stream === undefined || !isSaltHeader(header));
    const partition = stream === undefined ? note.partition : undefined;
    const sentBack = { ...note, stream, valueCrc: valueCrcOf(value) };
    return producer.send({ key, value, partition, headers: withNote(own, REDRIVEN_HEADER, sentBack) });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#producers.values()].map((producer) => producer.close()));
  }
}
