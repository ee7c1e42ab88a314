import type { StoredRecord } from '../../cluster/port.js';
import { type RangeRecords, readRanges } from '../../cluster/read-ranges.js';
import { KeylaneError } from '../../errors.js';
import { nearest } from '../../nearest.js';
import { checkInteger, checkText, invalidOption } from '../../option-checks.js';
import { Finisher } from '../fields/derive.js';
import type { Input, ReadJob } from '../job.js';
import { SAMPLE_ROWS } from '../limits.js';
import { problemError } from '../problem.js';
import { Table } from '../table.js';
import type { TopicSource } from '../types.js';
import { putValue } from '../values.js';
import { recordsIn, sampleRanges, type TopicSample } from './sample-ranges.js';

const MAX_SAMPLE_BYTES = 8 * 2 ** 20;

const PARTS: Readonly<Record<string, (record: StoredRecord, at: RangeRecords) => unknown>> = {
  key: ({ key }) => key,
  value: ({ value }) => value,
  valueSize: ({ value }) => value?.length ?? 0,
  timestamp: ({ timestamp }) => (timestamp < 0 ? null : timestamp),
  offset: ({ offset }) => offset,
  headers: ({ headers }) => (headers.length > 0 ? headers.flat() : null),
  partition: (_, { partition }) => partition,
  topic: (_, { topic }) => topic,
};

function addRecords(table: Table, { outer }: ReadJob, at: RangeRecords): void {
  const first = table.count;
  table.reserveRows(first + at.records.length);
  for (const [name, column] of outer) {
    const part = PARTS[name];
    for (let index = 0; index < at.records.length; index++)
      putValue(table, column, first + index, part(at.records[index], at));
  }
  table.count += at.records.length;
}

async function partitionCount({ cluster, topic }: TopicSource): Promise<number> {
  const [info] = await cluster.describeTopics([checkText('topic', topic)]);
  if (info) return info.partitions.length;
  const near = nearest(
    topic,
    (await cluster.describeTopics()).map(({ name }) => name),
  );
  const advice = near ? `Did you mean "${near}"?` : 'Check its name and the brokers.';
  throw new KeylaneError(`The cluster has no topic "${topic}". ${advice}`, { code: 'UNKNOWN_TOPIC_OR_PARTITION' });
}

/** A few records of each partition, to learn the fields from. */
async function firstRecords({ cluster }: TopicSource, { ranges }: TopicSample): Promise<RangeRecords[]> {
  const filled = ranges.filter(({ from, to }) => from < to);
  const found: RangeRecords[] = [];
  let bytes = 0;
  const each = Math.ceil(SAMPLE_ROWS / filled.length);
  // Compaction may have emptied the oldest offsets, but never the newest.
  const latest = filled.map((range) => ({ ...range, from: Math.max(range.from, range.to - Math.max(10, each)) }));
  for await (const at of readRanges(cluster, latest, { skipDeleted: true })) {
    found.push(at);
    for (const { value } of at.records) bytes += value?.length ?? 0;
    if (bytes > MAX_SAMPLE_BYTES) break;
  }
  return found;
}

function describeSample({ ranges, sinceMs, available }: TopicSample, source: TopicSource): string[] {
  if (sinceMs === undefined || sinceMs === source.sinceMs || recordsIn(ranges) === available) return [];
  const [taken, all] = [recordsIn(ranges), available].map((count) => count.toLocaleString('en-US'));
  return [
    `Every partition was read from ${new Date(sinceMs).toISOString()} on: about ${taken} of ${all} records. Choose another stretch with --since, --until or --sample.`,
  ];
}

/** Reads a stretch of a live topic, without joining a group or committing. */
export async function openTopic(source: TopicSource): Promise<Input> {
  const { cluster, topic, sinceMs = 0, untilMs = Number.POSITIVE_INFINITY } = source;
  if (!(sinceMs < untilMs)) throw invalidOption('The start (--since)', 'before the end (--until)', new Date(sinceMs));
  if (source.sampleRecords !== undefined) checkInteger('sampleRecords', source.sampleRecords, 1);
  const partitions = await partitionCount(source);
  const sample = await sampleRanges(source, partitions);
  const first = await firstRecords(source, sample);
  const name = `topic ${topic}`;
  const parts = Object.keys(PARTS);
  return {
    name,
    partitions,
    format: 'live topic',
    names: new Map(parts.map((part) => [part, true])),
    envelope: Object.fromEntries(parts.map((part) => [part, part])),
    hasFixedNames: true,
    canReadAgain: true,
    notes: describeSample(sample, source),
    async sample(job) {
      const table = new Table(job.width);
      for (const at of first) addRecords(table, job, at);
      new Finisher(job).finish(table);
      return table;
    },
    async *read(job) {
      const [table, finisher, total] = [new Table(job.width), new Finisher(job), recordsIn(sample.ranges)];
      let rows = 0;
      for await (const at of readRanges(cluster, sample.ranges, { skipDeleted: true })) {
        table.clear();
        addRecords(table, job, at);
        const finished = finisher.finish(table);
        if (finished.problem) throw problemError(name, finished.problem, 0, rows);
        rows += table.count;
        yield { ...finished, table, fraction: rows / total };
      }
    },
    close: async () => {},
  };
}
