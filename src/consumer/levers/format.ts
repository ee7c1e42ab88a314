import type { RecordCoordinate } from '../../errors.js';
import { murmur2 } from '../../partitioning/hashes.js';
import { topicNameProblem } from '../../partitioning/plan/names.js';

const FORMAT = 1;
const SUFFIX = '.keylane-levers';
const MAX_SLUG_LENGTH = 200;

/** How long after it was written a request may still be carried out. It bounds what a killed command leaves behind. */
export const REQUEST_LIFETIME_MS = 120_000;

export const LEVERS = ['skip', 'dead-letter', 'retry', 'accept-loss'] as const;
export type Lever = (typeof LEVERS)[number];

/** Who pulled a lever, and why. */
export interface Trace {
  readonly by?: string;
  readonly reason?: string;
}

export interface LeverRequest extends Trace {
  readonly type: 'request';
  readonly id: string;
  readonly lever: Lever;
  readonly at: RecordCoordinate;
  /** Only this member acts, and once. A restart brings a new id, so no replay or reset can meet an old request. */
  readonly memberId: string;
}

export interface LeverReply {
  readonly type: 'reply';
  readonly id: string;
  readonly refusal?: { readonly code: string; readonly message: string };
}

/** The command gave up waiting. */
export interface LeverWithdrawal {
  readonly type: 'withdrawal';
  readonly id: string;
}

/** The group had no members, so the command changed its commit itself. */
export interface CommitEdit extends Trace {
  readonly type: 'edit';
  readonly lever: Lever;
  readonly at: RecordCoordinate;
}

/** Dead letters that were sent back or discarded. Commits could not hold this: they expire, and dead letters do not. */
export interface SettledLetters extends Trace {
  readonly type: 'redrive' | 'discard';
  readonly topic: string;
  /** With the timestamp, so that a topic made anew under the same name is not mistaken for the old one. */
  readonly letters: readonly (readonly [partition: number, offset: number, timestamp: number])[];
}

export type LeverEntry = LeverRequest | LeverReply | LeverWithdrawal | CommitEdit | SettledLetters;

/** A group's name may hold any character, and a topic's may not. */
export function leverTopicOf(group: string): string {
  if (!topicNameProblem(group + SUFFIX)) return group + SUFFIX;
  const slug = group.replace(/[^a-zA-Z0-9]+/g, '-').slice(0, MAX_SLUG_LENGTH);
  return `${slug}-${(murmur2(Buffer.from(group)) >>> 0).toString(16)}${SUFFIX}`;
}

export function encodeLeverEntry(entry: LeverEntry): Buffer {
  return Buffer.from(JSON.stringify({ format: FORMAT, ...entry }));
}

/** Undefined for a record that is foreign or of a newer format. */
export function decodeLeverEntry(value: Buffer | null): LeverEntry | undefined {
  try {
    const { format, ...entry } = JSON.parse(String(value));
    return format === FORMAT ? entry : undefined;
  } catch {
    return undefined;
  }
}
