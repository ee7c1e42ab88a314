import type { Study } from '../../analysis/candidate.js';
import { sampledPartitions } from '../../analysis/hotspots.js';
import { shareOf, sum } from '../../analysis/numbers.js';
import { MIN_WINDOW_ROWS, type TimeWindows } from '../../analysis/time-windows.js';
import { peaksOf } from './bars.js';
import type { HeatMap } from './page-data.js';

const MAX_COLUMNS = 72;
const MAX_ROWS = 50;

/** Joining windows averages a moving hotspot away, so the first map shows single windows, around the worst. */
export function heatMapsOf({ report, spread }: Study, windows: TimeWindows | undefined): HeatMap[] {
  if (!windows || !report.windows) return [];
  const { bounds, rows, startsMs } = windows;
  const partitions = report.partitions.count;
  const perRow = Math.ceil(partitions / MAX_ROWS);
  const placed = sampledPartitions(spread, partitions);

  function column([first, end]: readonly number[]): number[] {
    const loads = new Float64Array(partitions);
    for (let at = bounds[first]; at < bounds[end]; at++) if (placed[rows[at]] >= 0) loads[placed[rows[at]]]++;
    const total = sum(loads);
    return peaksOf(loads, perRow).map((load) => Math.round(shareOf(load, total) * 1000));
  }
  const mapOf = (spans: readonly (readonly number[])[]): HeatMap => ({
    partitions,
    perRow,
    startsMs: spans.map(([first]) => startsMs[first]),
    cells: spans.map(column),
  });

  const judged = [...startsMs.keys()].filter((window) => bounds[window + 1] - bounds[window] >= MIN_WINDOW_ROWS);
  const worst = judged.indexOf(startsMs.indexOf(Date.parse(report.windows.worst.start)));
  const from = Math.max(0, Math.min(worst - MAX_COLUMNS / 2, judged.length - MAX_COLUMNS));
  const close = mapOf(judged.slice(from, from + MAX_COLUMNS).map((window) => [window, window + 1]));
  if (judged.length <= MAX_COLUMNS) return [close];
  const edge = (index: number): number => Math.round((index * startsMs.length) / MAX_COLUMNS);
  return [close, mapOf(Array.from({ length: MAX_COLUMNS }, (_, index) => [edge(index), edge(index + 1)]))];
}
