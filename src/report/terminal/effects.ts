import { formatCoordinate, formatPartition } from '../../errors.js';
import type { LeverEffect, Loss, LossEffect, RedriveEffect, ResetEffect, ResetMove } from '../../operations/index.js';
import {
  formatBytes,
  formatCount,
  formatDuration,
  plural,
  right,
  safeText,
  style,
  table,
  truncate,
  wrap,
} from './index.js';
import { keyText } from './operation-text.js';

const CONSEQUENCES: Readonly<Record<LeverEffect['lever'], string>> = {
  skip: 'will never handle this record. Its key goes on without it.',
  'dead-letter': 'will copy this record to its dead-letter topic. Its key goes on without it.',
  retry: 'will try this record again now, without waiting out its back-off.',
};

export function leverLines({ group, lever, at, key, timestamp, valueBytes, running }: LeverEffect): string[] {
  const written = `${new Date(timestamp).toISOString()} (${formatDuration(Math.max(0, Date.now() - timestamp))} ago)`;
  const rows = [
    ['Record', style.bold(formatCoordinate(at))],
    ['Key', keyText(key)],
    ['Written', written],
    ['Value', valueBytes === null ? 'none (a tombstone)' : formatBytes(valueBytes)],
  ];
  const how = running ? '' : ' The group is stopped, so its commit is changed directly.';
  return [
    ...table(['', ''], rows),
    '',
    ...wrap(`Group ${safeText(group)} ${CONSEQUENCES[lever]} No other key is touched.${how}`),
  ];
}

function lossText({ cause, committed, resumeAt }: Loss): string {
  if (cause === 'truncated')
    return `the log ends before the checkpoint at offset ${committed}; all of it is handled again`;
  return `offsets ${committed}-${resumeAt - 1} (${formatCount(resumeAt - committed)}) are gone`;
}

export function lossLines({ group, losses }: LossEffect): string[] {
  const rows = losses.map((loss) => [formatPartition(loss), String(loss.resumeAt), lossText(loss)]);
  const text = `Group ${safeText(group)} will never handle the unfinished records among them. Their keys go on without them.`;
  return [...table(['Partition', right('Goes on from'), 'Loss'], rows), '', ...wrap(text)];
}

export function resetLines({ moves }: ResetEffect): string[] {
  const total = (figure: 'repeats' | 'skips' | 'ahead'): number => moves.reduce((sum, move) => sum + move[figure], 0);
  const hasSeveralGroups = moves.some(({ group }) => group !== moves[0].group);
  const row = (move: ResetMove): string[] => [
    (hasSeveralGroups ? `${safeText(move.group)} ` : '') + formatPartition(move),
    String(move.from ?? '-'),
    String(move.to),
    formatCount(move.repeats),
    formatCount(move.skips),
    move.loweredToCut ? 'set back to the cut' : '',
  ];
  const sentences = [
    total('repeats') > 0 && `Up to ${plural(total('repeats'), 'finished record')} will be handled again.`,
    total('skips') > 0 && style.red(`Up to ${plural(total('skips'), 'unfinished record')} will never be handled.`),
    `${plural(total('ahead'), 'record')} will lie ahead.`,
    moves.some(({ loweredToCut }) => loweredToCut) &&
      "The time lies before a change of the stream's plan, so no partition may start after that change.",
  ];
  const columns = ['Partition', right('From'), right('To'), right('Repeats'), right('Skips'), ''];
  return [...table(columns, moves.map(row)), '', ...wrap(sentences.filter(Boolean).join(' '))];
}

function leftAlone({ otherOwners, unreadable }: RedriveEffect): string[] {
  return [
    ...(otherOwners.length > 0 ? [`Left alone: the dead letters of ${otherOwners.map(safeText).join(', ')}.`] : []),
    ...(unreadable > 0 ? [`Left alone: ${plural(unreadable, 'record')} without keylane's dead-letter header.`] : []),
  ];
}

export function redriveLines(effect: RedriveEffect): string[] {
  const { topic, letters, origins, first, discard, foreignGroups } = effect;
  const group = safeText(effect.group);
  if (letters === 0) return [`No such dead letters of group ${group} wait in ${topic}.`, ...leftAlone(effect)];
  const rows = first.map(({ at, key, businessId, cause }) => [
    formatCoordinate(at),
    keyText(key, 24),
    truncate(safeText(`${businessId === null ? '' : `id ${businessId}: `}${cause}`), 50),
  ]);
  const places = origins.map((origin) => origin.topic).join(', ');
  const paragraphs = [
    discard
      ? `${plural(letters, 'dead letter')} of group ${group} will be marked as dealt with, and never sent back.`
      : `${plural(letters, 'dead letter')} of group ${group} will go to the end of ${places}. Each is then handled ` +
        `${style.bold('after the later records of its key')}, and keeps its first version. Other keylane groups pass over it.`,
    ...(foreignGroups.length > 0
      ? [
          style.yellow(
            `These groups of other clients would handle each a second time: ${foreignGroups.map(safeText).join(', ')}.`,
          ),
        ]
      : []),
    ...leftAlone(effect),
  ];
  return [
    ...table(['Failed at', 'Key', 'Cause'], rows),
    ...(letters > first.length ? [style.dim(`  and ${formatCount(letters - first.length)} more`)] : []),
    '',
    ...paragraphs.flatMap((paragraph) => wrap(paragraph)),
  ];
}
