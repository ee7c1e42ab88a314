import { readRanges } from '../../src/cluster/read-ranges.js';
import { createProducer } from '../../src/producer/index.js';
import { memoryCluster, virtualClock } from '../../src/testing/index.js';

export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Every record of a topic, each partition's in log order. */
export async function readTopic(cluster, topic) {
  const [{ partitions }] = await cluster.describeTopics([topic]);
  const ends = await cluster.listOffsets(
    partitions.map((_, partition) => ({ topic, partition })),
    'latest',
  );
  const found = [];
  const ranges = ends.map(({ partition, offset }) => ({ topic, partition, from: 0, to: offset }));
  for await (const { partition, records } of readRanges(cluster, ranges)) {
    for (const record of records) found.push({ ...record, partition });
  }
  return found;
}

export const valuesOf = (records) => records.map(({ value }) => String(value));

/** `written`, or the error's code. */
export const outcomeOf = (send) =>
  send.then(
    () => 'written',
    (error) => error.code,
  );

export function recordingLogger() {
  const lines = [];
  const note = (line) => void lines.push(line);
  return { lines, info: note, warn: note, error: note };
}

/** Runs a scenario on virtual time, with a producer of the topic `t`. */
export function simulate(scenario, { partitions = 1, config = undefined, brokers = {}, ...options } = {}) {
  const clock = virtualClock();
  const cluster = memoryCluster({ clock, ...brokers });
  const logger = recordingLogger();
  return clock.run(async () => {
    await cluster.createTopic('t', { partitions, config });
    const producer = createProducer(cluster, { topic: 't', logger, ...options });
    const log = (partition = 0) => valuesOf(cluster.records({ topic: 't', partition }));
    await scenario({ clock, cluster, producer, logger, log });
    await producer.close();
    await cluster.close();
  });
}
