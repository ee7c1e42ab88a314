import type { PartitionOffset, TopicInfo, TopicPartition } from '../cluster/port.js';

/** An offset for each partition: by topic, then indexed by partition. */
export type Cut = ReadonlyMap<string, readonly number[]>;

export const EMPTY_CUT: Cut = new Map();

/** A partition that the cut does not list held nothing at the time. */
export function cutAt(cut: Cut, { topic, partition }: TopicPartition): number {
  return cut.get(topic)?.[partition] ?? 0;
}

/** `offsets` lists each topic's partitions from 0, without gaps. */
export function cutOf(offsets: readonly PartitionOffset[]): Cut {
  const cut = new Map<string, number[]>();
  for (const { topic, partition, offset } of offsets) {
    const ofTopic = cut.get(topic) ?? [];
    ofTopic[partition] = offset;
    cut.set(topic, ofTopic);
  }
  return cut;
}

export function offsetsOf(cut: Cut): PartitionOffset[] {
  return [...cut].flatMap(([topic, offsets]) => offsets.map((offset, partition) => ({ topic, partition, offset })));
}

export function partitionsOf(topics: readonly TopicInfo[]): TopicPartition[] {
  return topics.flatMap(({ name, partitions }) => partitions.map((_, partition) => ({ topic: name, partition })));
}
