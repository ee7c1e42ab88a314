import type { TopicPartition } from '../cluster/port.js';
import { cutAt } from './cut.js';
import type { StreamHistory } from './history.js';

/**
 * `valid` and `late` are final. `unmoved` is valid if the record was seen in the log before the lease on this history
 * ran out. `moving` depends on the outcome of the open change.
 */
export type Verdict = 'valid' | 'late' | 'unmoved' | 'moving';

/** The one test for a record of a known epoch. Its producer and every consumer make it, and so they agree. */
export function judge(
  history: StreamHistory,
  at: TopicPartition,
  offset: number,
  key: Uint8Array | null,
  epoch: number,
): Verdict {
  if (key === null) return 'valid';
  const move = history.nextMove(key, epoch);
  if (move) return offset < cutAt(move.cut, at) ? 'valid' : 'late';
  const { open } = history;
  if (!open || !history.isMoving(key)) return 'unmoved';
  return offset < cutAt(open.floor, at) ? 'valid' : 'moving';
}
