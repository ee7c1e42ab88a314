import { shellWord } from '../../analysis/wording.js';
import type { RecordCoordinate } from '../../errors.js';
import { planKeyBytes } from '../../partitioning/plan/names.js';
import { formatKey, safeText } from './index.js';

/** For a key as the reports of operations spell it. */
export function keyText(key: string | null, maxCharacters = 60): string {
  return formatKey(key === null ? null : planKeyBytes(key), maxCharacters);
}

/** A command that can be pasted into a shell, whatever the group is called. */
export function groupCommand(words: string, group: string): string {
  return `keylane ${words} --group ${shellWord(safeText(group))}`;
}

/** As commands take it. */
export function coordinateWord({ topic, partition, offset }: RecordCoordinate): string {
  return `${topic}:${partition}:${offset}`;
}
