import type { TopicPartition } from '../cluster/port.js';
import { firstPartEnd } from '../partitioning/composite-key.js';
import { cutAt, offsetsOf } from './cut.js';
import type { StreamHistory } from './history.js';

/** Whether the records of `key` are finished below `offset` in a partition; without a key, whether all records are. */
export type IsFinished = (at: TopicPartition, offset: number, key: Buffer | undefined) => boolean;

/**
 * Whether a record of this epoch may start. Every earlier move counts, not only the last: the key may have had no
 * record in the partition between two moves, and then nothing there has waited for the one before.
 */
export function isGateOpen(
  history: StreamHistory,
  at: TopicPartition,
  key: Buffer,
  epoch: number,
  isFinished: IsFinished,
): boolean {
  let formerKey = key;
  for (let number = history.lastMove(key, epoch); number > 0; number = history.lastMove(formerKey, number - 1)) {
    const { cut, changesKey, router } = history.epochs[number];
    const before = history.epochs[number - 1].router;
    if (changesKey) {
      const parts = sharedParts(before.plan.key, router.plan.key);
      formerKey = leadingParts(formerKey, parts);
      // A single field may have been a key with its escapes or without them.
      if (parts === 0 || formerKey.includes('\\')) {
        return offsetsOf(cut).every((place) => isFinished(place, place.offset, undefined));
      }
    }

    for (const place of before.placesOf(formerKey)) {
      // Earlier records of this very key in this very partition are ahead of the record in its own lane.
      if (formerKey === key && place.partition === at.partition && place.topic === at.topic) continue;
      if (!isFinished(place, cutAt(cut, place), formerKey)) return false;
    }
  }
  return true;
}

/** How many leading parts of a new key make the old one, or 0 where a new key does not tell its old one. */
function sharedParts(before: readonly string[] = [], after: readonly string[] = []): number {
  return before.every((field, index) => field === after[index]) ? before.length : 0;
}

function leadingParts(key: Buffer, parts: number): Buffer {
  let end = -1;
  for (let part = 0; part < parts && end < key.length; part++) end = firstPartEnd(key, end + 1);
  return key.subarray(0, Math.max(0, end));
}
