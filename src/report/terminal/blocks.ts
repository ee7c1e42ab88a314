import { largestIndexes, shareOf, sum } from '../../analysis/numbers.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import { formatCount, formatPercent, plural } from './numbers.js';
import { style, terminalWidth } from './style.js';
import { bar, type Column, table } from './table.js';
import { truncate, wrap } from './text.js';

/** With more partitions than this, only the busiest get a bar. */
const MAX_BARS = 32;
const BUSIEST_BARS = 12;

export const right = (title: string): Column => ({ title, align: 'right' });

export function heading(title: string, remark = ''): string[] {
  return ['', `${style.bold(escapeInvisible(title))}${remark && `  ${remark}`}`];
}

export function paragraph(text: string, indent = '  '): string[] {
  return wrap(escapeInvisible(text), { indent });
}

export function bullet(text: string, mark = '-'): string[] {
  return wrap(escapeInvisible(text), { indent: '    ', firstIndent: `  ${mark} ` });
}

/** A problem, what to do about it, and what that costs. */
export function advice(title: string, message: string, notes: Readonly<Record<string, string>>): string[] {
  return [
    ...bullet(`${title[0].toUpperCase()}${title.slice(1)}. ${message}`, style.yellow('!')),
    ...Object.entries(notes).flatMap(([name, text]) => paragraph(`${name}: ${text}`, '    ').map(style.dim)),
  ];
}

export interface BarOptions {
  /** What the shares are of. Defaults to the sum of the loads. */
  readonly total?: number;
  /** The load that fills a bar. Defaults to the largest. */
  readonly scale?: number;
  readonly note?: (partition: number) => string;
}

export function loadBars(loads: readonly number[], { total = sum(loads), scale, note }: BarOptions = {}): string[] {
  const shown = [
    ...largestIndexes(Float64Array.from(loads), loads.length, loads.length > MAX_BARS ? BUSIEST_BARS : MAX_BARS),
  ];
  shown.sort((a, b) => (shown.length < loads.length ? loads[b] - loads[a] : 0) || a - b);
  const full = scale ?? Math.max(...shown.map((partition) => loads[partition]));
  const width = Math.max(8, Math.min(36, terminalWidth() - 60));
  const rows = shown.map((partition) => {
    const share = shareOf(loads[partition], total);
    const paint = share >= 1.5 / loads.length ? style.yellow : style.cyan;
    return [
      String(partition),
      formatCount(loads[partition]),
      formatPercent(share),
      paint(bar(loads[partition] / full, width)),
      style.dim(truncate(note?.(partition) ?? '', Math.max(12, terminalWidth() - width - 34))),
    ];
  });
  const lines = table([right('partition'), right('records'), right('share'), '', ''], rows);
  if (shown.length === loads.length) return lines;
  const least = loads.reduce((a, b) => Math.min(a, b));
  const rest = `${plural(loads.length - shown.length, 'more partition')}, down to ${plural(least, 'record')}.`;
  return [...lines, style.dim(`  … and ${rest}`)];
}
