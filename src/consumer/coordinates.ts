import type { TopicPartition } from '../cluster/port.js';
import { formatCoordinate, KeylaneError, type RecordCoordinate } from '../errors.js';
import { checkInteger, checkText, invalidOption } from '../option-checks.js';

export function checkPartition(name: string, at: TopicPartition): TopicPartition {
  return {
    topic: checkText(`${name}.topic`, at?.topic),
    partition: checkInteger(`${name}.partition`, at.partition, 0),
  };
}

/** An entry in another client's shape would match no partition, and so do nothing without a word. */
export function checkPartitions(partitions: readonly TopicPartition[] | undefined): TopicPartition[] | undefined {
  if (partitions === undefined) return undefined;
  if (!Array.isArray(partitions)) throw invalidOption('partitions', 'a list of { topic, partition }', partitions);
  return partitions.map((at, index) => checkPartition(`partitions[${index}]`, at));
}

export function checkCoordinate(name: string, at: RecordCoordinate): RecordCoordinate {
  return { ...checkPartition(name, at), offset: checkInteger(`${name}.offset`, at.offset, 0) };
}

/** Why a lever cannot be pulled on a record. */
export function refusal(at: RecordCoordinate, code: string, why: string): KeylaneError {
  return new KeylaneError(`${formatCoordinate(at)}: ${why}`, { code, at });
}
