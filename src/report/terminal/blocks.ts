import { indexOfLargest, largestIndexes, shareOf, sum } from '../../analysis/numbers.js';
import { SKEW_RATIO } from '../../analysis/skew.js';
import { formatCount, formatPercent, plural } from '../../analysis/wording.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import { style, terminalWidth } from './style.js';
import { bar, type Column, table } from './table.js';
import { displayWidth, paragraph, truncate, wrap } from './text.js';

/** With more partitions than this, only the busiest get a bar. */
const MAX_BARS = 24;
const BUSIEST_BARS = 12;

export const right = (title: string, spare?: number): FittedColumn => ({ title, align: 'right', spare });

/** The remark goes below the title when the line has no room for it. */
export function heading(title: string, remark = '', paint = style.dim): string[] {
  const [name, aside] = [title, remark].map(escapeInvisible);
  if (aside && displayWidth(`${name}  ${aside}`) <= terminalWidth())
    return ['', `${style.bold(name)}  ${paint(aside)}`];
  return ['', ...wrap(name).map(style.bold), ...(aside ? paragraph(aside).map(paint) : [])];
}

export interface FittedColumn extends Column {
  /** In a narrow terminal, the column with the highest number goes first. One without a number stays. */
  readonly spare?: number;
}

export function fittedTable(columns: readonly FittedColumn[], rows: readonly (readonly string[])[]): string[] {
  const lines = table(columns, rows);
  const sparest = indexOfLargest(columns.map(({ spare }) => spare ?? 0));
  if (!columns[sparest].spare || lines.every((line) => displayWidth(line) <= terminalWidth())) return lines;
  const others = <Cell>(cells: readonly Cell[]): Cell[] => cells.filter((_, index) => index !== sparest);
  return fittedTable(others(columns), rows.map(others));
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
  const full = scale ?? loads[indexOfLargest(loads)];
  const width = Math.max(8, Math.min(36, terminalWidth() - 54));
  const rows = shown.map((partition) => {
    const share = shareOf(loads[partition], total);
    const paint = share >= SKEW_RATIO / loads.length ? style.yellow : style.cyan;
    return [
      String(partition),
      formatCount(loads[partition]),
      formatPercent(share),
      paint(bar(loads[partition] / full, width)),
      style.dim(truncate(note?.(partition) ?? '', Math.max(12, terminalWidth() - width - 34))),
    ];
  });
  const lines = fittedTable(
    [right('partition'), right('records', 1), right('share'), { title: '' }, { title: '', spare: 2 }],
    rows,
  );
  if (shown.length === loads.length) return lines;
  const least = loads.reduce((a, b) => Math.min(a, b));
  const rest = `${plural(loads.length - shown.length, 'more partition')}, down to ${plural(least, 'record')}.`;
  return [...lines, ...paragraph(`… and ${rest}`).map(style.dim)];
}
