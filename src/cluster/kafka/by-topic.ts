import type { TopicPartition } from '../port.js';

/** Nests partitions under their topics, as Kafka's requests do. */
export function byTopic<Item extends TopicPartition, Entry>(
  items: readonly Item[],
  entryOf: (item: Item) => Entry,
): { name: string; partitions: Entry[] }[] {
  const topics = new Map<string, Entry[]>();
  for (const item of items) {
    const entries = topics.get(item.topic);
    if (entries) entries.push(entryOf(item));
    else topics.set(item.topic, [entryOf(item)]);
  }
  return Array.from(topics, ([name, partitions]) => ({ name, partitions }));
}

/** Finds a partition's entry in a reply, whose order is the broker's own. */
export function entryFinder<Entry extends { readonly partitionIndex: number }>(
  topics: readonly { readonly name: string; readonly partitions: readonly Entry[] }[],
): (at: TopicPartition) => Entry | undefined {
  const entries = new Map<string, Map<number, Entry>>();
  for (const { name, partitions } of topics) {
    const ofTopic = entries.get(name) ?? new Map<number, Entry>();
    entries.set(name, ofTopic);
    for (const entry of partitions) ofTopic.set(entry.partitionIndex, entry);
  }
  return ({ topic, partition }) => entries.get(topic)?.get(partition);
}
