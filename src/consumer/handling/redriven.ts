import type { StoredRecord, TopicPartition } from '../../cluster/port.js';
import type { Settings } from '../settings.js';
import { type DeadLetterNote, REDRIVEN_HEADER, readNote, valueCrcOf } from './dead-letter-format.js';

/** The note on a dead letter that was sent back. One that a handler copied onto another record means nothing. */
export function redriveNote(
  { stream }: Settings,
  { topic }: TopicPartition,
  { headers, value }: StoredRecord,
): DeadLetterNote | undefined {
  const note = headers.length > 0 ? readNote(headers, REDRIVEN_HEADER) : undefined;
  const isHome = note && (note.topic === topic || (stream !== undefined && note.stream === stream));
  return isHome && note.valueCrc === valueCrcOf(value) ? note : undefined;
}

/** Other groups have had the original. Groups that share a stream count as one, since the key may have moved between them. */
export function isSentBackForOthers(settings: Settings, at: TopicPartition, record: StoredRecord): boolean {
  const { group, follows } = settings;
  const owner = redriveNote(settings, at, record)?.group;
  if (owner === undefined || owner === group) return false;
  const partners = typeof follows === 'object' ? [follows.rest, ...Object.values(follows.tenants ?? {})] : [follows];
  return !partners.includes(owner);
}
