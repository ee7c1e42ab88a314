import type { RecordCoordinate } from '../../errors.js';
import { planKeyBytes } from '../../partitioning/plan/names.js';
import { type Column, formatKey, safeText } from './index.js';

export const right = (title: string): Column => ({ title, align: 'right' });

/** For a key as the reports of operations spell it. */
export function keyText(key: string | null, maxCharacters = 60): string {
  return formatKey(key === null ? null : planKeyBytes(key), maxCharacters);
}

/** A command that can be pasted into a shell, whatever the group is called. */
export function groupCommand(words: string, group: string): string {
  const word = /^[\w.][\w.:@/-]*$/.test(group) ? group : `'${safeText(group).replaceAll("'", "'\\''")}'`;
  return `keylane ${words} --group ${word}`;
}

/** As commands take it. */
export function coordinateWord({ topic, partition, offset }: RecordCoordinate): string {
  return `${topic}:${partition}:${offset}`;
}
