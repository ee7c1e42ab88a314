import type { Cluster } from '../../cluster/port.js';
import { checkCoordinate } from '../../consumer/coordinates.js';
import type { DeadLetterNote } from '../../consumer/handling/dead-letter-format.js';
import type { Trace } from '../../consumer/levers/format.js';
import { LeverLog } from '../../consumer/levers/lever-log.js';
import { formatCoordinate, KeylaneError, messageOf, type RecordCoordinate } from '../../errors.js';
import { checkInteger, checkOptionNames, checkText } from '../../option-checks.js';
import { spellPlanKey } from '../../partitioning/plan/names.js';
import { type Consent, carryOut, type Outcome } from '../groups.js';
import { Destinations } from './destinations.js';
import { idOf, type Letter, WaitingLetters } from './waiting-letters.js';

export interface DeadLetterSummary {
  /** Where the record failed. */
  readonly at: RecordCoordinate;
  /** As text, or `hex:…`. */
  readonly key: string | null;
  readonly businessId: string | null;
  readonly cause: string;
}

export interface RedriveEffect {
  readonly group: string;
  readonly topic: string;
  readonly discard: boolean;
  /** Dead letters that are chosen, in all and by the topic that they came from. */
  readonly letters: number;
  readonly origins: readonly { readonly topic: string; readonly letters: number }[];
  readonly first: readonly DeadLetterSummary[];
  /** Groups of other clients, which would handle each record a second time. */
  readonly foreignGroups: readonly string[];
  /** Other groups that have dead letters in the topic. Theirs are left alone. */
  readonly otherOwners: readonly string[];
  /** Records in the topic that are no dead letters of keylane's, and are left alone. */
  readonly unreadable: number;
}

export interface RedriveOptions extends Trace, Consent<RedriveEffect> {
  readonly group: string;
  /** The dead-letter topic. */
  readonly topic: string;
  /** Only this key's letters. */
  readonly key?: string | Uint8Array;
  /** Only the letter of the record that failed here. */
  readonly at?: RecordCoordinate;
  /** Only the first so many. */
  readonly limit?: number;
  /** Marks the letters as dealt with, and sends nothing. */
  readonly discard?: boolean;
  /** Goes ahead although `foreignGroups` is not empty. */
  readonly repeatForOthers?: boolean;
}

const OPTIONS = [
  'group',
  'topic',
  'key',
  'at',
  'limit',
  'discard',
  'repeatForOthers',
  'by',
  'reason',
  'dryRun',
  'confirm',
];
const LETTERS_SHOWN = 10;
/** Sent between two notes of progress, and so the most that a crash repeats. */
const CHUNK_LETTERS = 2000;

type OwnLetter = Letter & { readonly note: DeadLetterNote };

/** Picks the wanted letters out of successive reads, up to the limit. */
function chooser({ group, key, at, limit }: RedriveOptions): (letters: readonly Letter[]) => OwnLetter[] {
  const keyBytes = key === undefined ? undefined : Buffer.from(key);
  const place = at && formatCoordinate(checkCoordinate('at', at));
  let room = limit === undefined ? Number.POSITIVE_INFINITY : checkInteger('limit', limit, 1);
  const isWanted = (letter: Letter): letter is OwnLetter =>
    letter.note?.group === group &&
    (keyBytes === undefined || letter.record.key?.equals(keyBytes) === true) &&
    (place === undefined || formatCoordinate(letter.note) === place);
  return (letters) => {
    const chosen = letters.filter(isWanted).slice(0, room);
    room -= chosen.length;
    return chosen;
  };
}

function summaryOf({ record: { key }, note }: OwnLetter): DeadLetterSummary {
  const { topic, partition, offset, businessId = null, cause } = note;
  return { at: { topic, partition, offset }, key: key && spellPlanKey(key), businessId, cause };
}

async function survey(waiting: WaitingLetters, options: RedriveOptions): Promise<Omit<RedriveEffect, 'foreignGroups'>> {
  const { group, topic, discard = false } = options;
  const choose = chooser(options);
  const byOrigin = new Map<string, number>();
  const otherOwners = new Set<string>();
  const first: DeadLetterSummary[] = [];
  let unreadable = 0;
  for await (const letters of waiting.read()) {
    for (const { note } of letters) {
      if (!note) unreadable++;
      else if (note.group !== group) otherOwners.add(note.group);
    }
    for (const letter of choose(letters)) {
      byOrigin.set(letter.note.topic, (byOrigin.get(letter.note.topic) ?? 0) + 1);
      if (first.length < LETTERS_SHOWN) first.push(summaryOf(letter));
    }
  }
  const origins = [...byOrigin].map(([topic, letters]) => ({ topic, letters }));
  const letters = origins.reduce((sum, origin) => sum + origin.letters, 0);
  return { group, topic, discard, letters, origins, first, otherOwners: [...otherOwners].sort(), unreadable };
}

/** Notes the letters that arrived even when others did not, so that the next run sends only the rest. */
async function settle(
  chunk: readonly OwnLetter[],
  destinations: Destinations | undefined,
  log: LeverLog,
  { topic, by, reason }: RedriveOptions,
): Promise<void> {
  const results = await Promise.allSettled(chunk.map(({ record, note }) => destinations?.send(record, note)));
  const letters = chunk.filter((_, index) => results[index].status === 'fulfilled').map(idOf);
  if (letters.length > 0)
    await log.append([{ type: destinations ? 'redrive' : 'discard', topic, letters, by, reason }]);
  const index = results.findIndex(({ status }) => status === 'rejected');
  if (index < 0) return;
  const cause = (results[index] as PromiseRejectedResult).reason;
  throw new KeylaneError(
    `The dead letter of ${formatCoordinate(chunk[index].note)} could not be sent back. ${messageOf(cause)} ` +
      'Run it again to send those that are left.',
    { code: 'REDRIVE_FAILED', at: chunk[index].note, cause },
  );
}

/**
 * Sends a group's dead letters back to the end of their topic or stream. Each is then handled after its key's later
 * records, and keeps its first version.
 */
export async function redrive(cluster: Cluster, options: RedriveOptions): Promise<Outcome<RedriveEffect>> {
  checkOptionNames('redrive', options, OPTIONS);
  const group = checkText('group', options.group);
  const log = new LeverLog(cluster, group);
  const waiting = await WaitingLetters.open(cluster, checkText('topic', options.topic), log);
  const found = await survey(waiting, options);
  if (found.letters === 0) return { ...found, foreignGroups: [], applied: false };
  const origins = found.origins.map(({ topic }) => topic);
  const destinations = found.discard ? undefined : await Destinations.of(cluster, origins);
  const foreignGroups = (await destinations?.foreignReaders(group)) ?? [];

  return carryOut({ ...found, foreignGroups }, options, async () => {
    if (foreignGroups.length > 0 && !options.repeatForOthers) {
      throw new KeylaneError(
        `Nothing was sent: these groups of other clients would handle each record a second time: ${foreignGroups.join(', ')}. ` +
          'If that is safe, add --repeat-for-others (repeatForOthers in the library).',
        { code: 'OTHER_READERS' },
      );
    }
    await log.ensure();
    const choose = chooser(options);
    try {
      for await (const letters of waiting.read()) {
        const chosen = choose(letters);
        while (chosen.length > 0) await settle(chosen.splice(0, CHUNK_LETTERS), destinations, log, options);
      }
    } finally {
      await destinations?.close();
    }
  });
}
