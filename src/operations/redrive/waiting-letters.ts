import type { Cluster, StoredRecord } from '../../cluster/port.js';
import { type OffsetRange, readRanges } from '../../cluster/read-ranges.js';
import { DEAD_LETTER_HEADER, type DeadLetterNote, readNote } from '../../consumer/handling/dead-letter-format.js';
import type { LeverLog } from '../../consumer/levers/lever-log.js';
import { partitionsOf } from '../../reroute/cut.js';
import { describeExistingTopics } from '../groups.js';

export interface Letter {
  readonly partition: number;
  readonly record: StoredRecord;
  /** Undefined for a record that is no dead letter of keylane's. */
  readonly note: DeadLetterNote | undefined;
}

export type LetterId = readonly [partition: number, offset: number, timestamp: number];

export const idOf = ({ partition, record }: Letter): LetterId => [partition, record.offset, record.timestamp];

/** A dead-letter topic up to where it ended at one moment, so that a letter that fails again is not chased in a circle. */
export class WaitingLetters {
  readonly #cluster: Cluster;
  readonly #topic: string;
  readonly #log: LeverLog;
  readonly #ranges: readonly OffsetRange[];
  readonly #settled = new Set<string>();

  static async open(cluster: Cluster, topic: string, log: LeverLog): Promise<WaitingLetters> {
    const partitions = partitionsOf(await describeExistingTopics(cluster, [topic]));
    const starts = await cluster.listOffsets(partitions, 'earliest');
    const ends = await cluster.listOffsets(partitions, 'latest');
    const ranges = partitions.map((at, index) => ({ ...at, from: starts[index].offset, to: ends[index].offset }));
    return new WaitingLetters(cluster, topic, log, ranges);
  }

  private constructor(cluster: Cluster, topic: string, log: LeverLog, ranges: readonly OffsetRange[]) {
    this.#cluster = cluster;
    this.#topic = topic;
    this.#log = log;
    this.#ranges = ranges;
  }

  /** Leaves out what has been sent back or discarded by the time of the call. */
  async *read(): AsyncGenerator<Letter[]> {
    for (const entry of (await this.#log.exists()) ? await this.#log.readNew('earliest') : []) {
      if ((entry.type !== 'redrive' && entry.type !== 'discard') || entry.topic !== this.#topic) continue;
      for (const id of entry.letters) this.#settled.add(id.join());
    }
    for await (const { partition, records } of readRanges(this.#cluster, this.#ranges, { skipDeleted: true })) {
      yield records
        .map((record) => ({ partition, record, note: readNote(record.headers, DEAD_LETTER_HEADER) }))
        .filter((letter) => !this.#settled.has(idOf(letter).join()));
    }
  }
}
