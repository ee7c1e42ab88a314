import { headerValue } from '../../cluster/headers.js';
import type { Header } from '../../cluster/port.js';
import { crc32 } from '../../partitioning/hashes.js';
import type { RecordVersion } from '../types.js';

/** On a dead letter: where it came from and why. */
export const DEAD_LETTER_HEADER = 'keylane-dead-letter';
/** On a record that was sent back: the same document, so that it keeps its first version. */
export const REDRIVEN_HEADER = 'keylane-redriven';

const FORMAT = 1;

export interface DeadLetterNote {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  /** The stream that the topic belongs to, if any. */
  readonly stream?: string;
  readonly version: RecordVersion;
  readonly group: string;
  readonly attempts: number;
  readonly cause: string;
  readonly businessId?: string;
  /** Only on a record that was sent back. It tells that record from a new one onto which the header was copied. */
  readonly valueCrc?: number;
}

export const valueCrcOf = (value: Buffer | null): number => (value === null ? 0 : crc32(value) >>> 0);

/** The record's own headers, less the notes of earlier rounds, and this note under `name`. */
export function withNote(headers: readonly Header[], name: string, note: DeadLetterNote): Header[] {
  const own = headers.filter((header) => header[0] !== DEAD_LETTER_HEADER && header[0] !== REDRIVEN_HEADER);
  return [...own, [name, Buffer.from(JSON.stringify({ format: FORMAT, ...note }))]];
}

const isCoordinate = (at: Partial<RecordVersion> | undefined): boolean =>
  typeof at?.topic === 'string' && Number.isSafeInteger(at.partition) && Number.isSafeInteger(at.offset);

/** Undefined when the header is absent, damaged or of a newer format. */
export function readNote(headers: readonly Header[], name: string): DeadLetterNote | undefined {
  const bytes = headerValue(headers, name);
  if (!bytes) return undefined;
  try {
    const { format, ...note } = JSON.parse(bytes.toString());
    const isWhole = isCoordinate(note) && isCoordinate(note.version) && Number.isSafeInteger(note.version.epoch);
    return format === FORMAT && isWhole ? note : undefined;
  } catch {
    return undefined;
  }
}
