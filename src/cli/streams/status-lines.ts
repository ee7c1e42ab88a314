import { formatCoordinate } from '../../errors.js';
import {
  formatCount,
  formatDuration,
  plural,
  right,
  safeText,
  style,
  table,
  wrap,
} from '../../report/terminal/index.js';
import { groupCommand } from '../../report/terminal/operation-text.js';
import type { CutHolder, GroupStatus, StreamStatus } from '../../reroute/operator/status.js';
import { differenceRows, planRows } from './plan-differences.js';

const EPOCHS_SHOWN = 5;

export function statusLines(status: StreamStatus, nowMs: number): string[] {
  const { stream, epoch, plan, openChange, groups, retiredTopics } = status;
  const ago = (atMs: number): string => `${formatDuration(Math.max(0, nowMs - atMs))} ago`;
  const lines = [style.bold(`Stream ${stream}, epoch ${epoch}`), ...table(['', ''], planRows(plan))];
  if (openChange) {
    lines.push(
      '',
      style.yellow(`A change opened ${ago(openChange.openedAtMs)}, and sends of the keys that it moves are held`),
      ...table(['', ''], differenceRows(plan, openChange.plan)),
      `  If nobody is running it, apply its plan again, or undo it: keylane apply --abort ${stream}`,
    );
  }
  if (epoch > 0)
    lines.push('', style.bold('Changes'), ...table(['epoch', 'when', 'what', ''], changeRows(status, ago)));
  lines.push('', style.bold('Groups'));
  if (groups.length === 0) lines.push('  None reads the stream.');
  else
    lines.push(
      ...table(
        ['group', right('members'), 'progress'],
        groups.map((g) => groupRow(g, epoch)),
      ),
    );
  for (const group of groups) lines.push(...holderLines(group, ago));
  if (retiredTopics.length === 0) return lines;
  const advice = 'Keep each until every group has passed the cut and none needs to replay it.';
  return [...lines, '', ...wrap(`No longer written: ${retiredTopics.join(', ')}. ${advice}`)];
}

function changeRows({ epochs }: StreamStatus, ago: (atMs: number) => string): string[][] {
  return epochs.flatMap(({ plan, startedAtMs }, number) => {
    if (number === 0 || number < epochs.length - EPOCHS_SHOWN) return [];
    return differenceRows(epochs[number - 1].plan, plan).map((row, index) =>
      index === 0 ? [String(number), ago(startedAtMs), ...row] : ['', '', ...row],
    );
  });
}

function groupRow(status: GroupStatus, epoch: number): string[] {
  const { group, members, keepsGate, passedEpoch, recordsBelowCut, partitionsBelowCut } = status;
  const left = `${plural(recordsBelowCut, 'record')} left in ${plural(partitionsBelowCut, 'partition')}`;
  const passed = epoch === 0 ? 'no cut to pass' : style.green('has passed every cut');
  const progress = passedEpoch === epoch ? passed : style.yellow(`below the cut of epoch ${passedEpoch + 1}: ${left}`);
  return [safeText(group), formatCount(members), keepsGate ? progress : `${progress} (no gate)`];
}

function holderLines({ group, members, holders }: GroupStatus, ago: (atMs: number) => string): string[] {
  if (holders.length === 0) return [];
  const row = ({ key, timestamp, cut, ...at }: CutHolder): string[] => [
    formatCoordinate(at),
    formatCount(cut - at.offset),
    key === undefined ? 'not in the log' : (key ?? 'none'),
    timestamp === undefined ? '' : ago(timestamp),
  ];
  return [
    '',
    style.bold(`What holds ${safeText(group)}`),
    ...table(['oldest unfinished record', right('to the cut'), 'key', 'written'], holders.map(row)),
    members === 0 ? '  The group has no members. Start one.' : `  For the reason: ${groupCommand('lag', group)}`,
  ];
}
