import { shareOfKeysMoved } from '../../partitioning/partition-for.js';
import { formatDuration, formatPercent, plural, safeText, style, wrap } from '../../report/terminal/index.js';
import type { ResizeProposal } from '../../reroute/operator/resize.js';

const numbered = (steps: readonly string[]): string[] =>
  steps.flatMap((step, index) => wrap(safeText(step), { firstIndent: `  ${index + 1}. `, indent: '     ' }));

export function resizeLines({ topic, from, to, groups, behind }: ResizeProposal, quietMs: number): string[] {
  const names = groups.map(({ group }) => group).join(', ');
  return [
    style.bold(`Resize topic ${topic} from ${from} to ${to} partitions, which cannot be undone`),
    `  About ${formatPercent(shareOfKeysMoved(from, to))} of keys move. To keep their order:`,
    ...numbered([
      'You stop every producer of the topic first.',
      `keylane checks that nothing is written for ${formatDuration(quietMs)}.`,
      groups.length === 0
        ? 'No group reads the topic, so there is none to wait for.'
        : `It waits until everything is committed by ${names} (${plural(behind.recordsLeft, 'record')} left).`,
      'It adds the partitions, and checks again that nothing was written.',
    ]),
  ];
}

export function resizedLines({ topic, to }: ResizeProposal, running: readonly string[]): string[] {
  const restart = `Restart the consumers of ${running.join(', ')}, or wait until they read the new partitions. With auto.offset.reset=latest they skip what comes before that.`;
  return [
    style.green(`Topic ${topic} has ${to} partitions.`),
    ...[
      ...(running.length > 0 ? [restart] : []),
      'Start the producers afresh. One that was only paused may use the old count for minutes.',
      'A group that replays from before now can meet a moved key out of order.',
    ].flatMap((advice) => wrap(safeText(advice), { firstIndent: '  - ', indent: '    ' })),
  ];
}

export function waitingText({ groups, recordsLeft }: ResizeProposal['behind']): string {
  if (groups.length === 0) return 'Checking that nothing is written';
  return `Waiting for ${groups.join(', ')}: ${plural(recordsLeft, 'record')} left`;
}
