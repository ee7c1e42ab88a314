import * as Plot from '@observablehq/plot';
import { indexOfLargest } from '../../../analysis/numbers.js';
import { formatMoment, formatPercent } from '../../../analysis/wording.js';
import type { HeatMap } from '../page-data.js';
import { showChart } from './cursor.js';
import { partitionsAt, wholeTicks, widthOf } from './dom.js';
import { SIDE_MARGINS } from './load-chart.js';

const DAY_MS = 86_400_000;
/** A partition at this many times its even share gets the full colour, so that an even key looks calm. */
const FULL_AT_TIMES_EVEN = 5;

export function drawHeatMap(chart: HTMLElement, { partitions, perRow, startsMs, cells }: HeatMap): void {
  const [columns, rows] = [cells.length, cells[0].length];
  const flat = cells.flat();
  const hottest = indexOfLargest(flat);
  const full = Math.min(1000, Math.max((FULL_AT_TIMES_EVEN * 1000) / partitions, 0.6 * flat[hottest]));
  const columnOf = (index: number): number => Math.floor(index / rows);
  const margins = { ...SIDE_MARGINS, marginTop: 4, marginBottom: 38 };
  const width = widthOf(chart);
  const innerHeight = Math.min(350, Math.max(72, rows * 18));
  const gap = width / columns > 8 ? 0.5 : 0;
  const showsDate = startsMs[columns - 1] - startsMs[0] > DAY_MS;
  const moment = (column: number): string => {
    const [date, time] = formatMoment(startsMs[column]).split(' ');
    return showsDate ? `${date}\n${time.slice(0, 5)}` : time;
  };
  const drawing = Plot.plot({
    width,
    height: innerHeight + margins.marginTop + margins.marginBottom,
    ...margins,
    x: {
      domain: [-0.5, columns - 0.5],
      ticks: wholeTicks(columns, width, 100).filter((column) => ((columns - column) / columns) * width > 44),
      tickFormat: moment,
      label: null,
    },
    y: {
      domain: [rows - 0.5, -0.5],
      ticks: wholeTicks(rows, innerHeight, 16),
      tickSize: 0,
      tickFormat: (row) => String(row * perRow),
      label: 'Partition',
      labelAnchor: 'center',
      labelArrow: 'none',
    },
    opacity: { type: 'pow', exponent: 1.4, domain: [0, full], range: [0.04, 1], clamp: true },
    marks: [
      Plot.rect(flat, {
        x1: (_, index) => columnOf(index) - 0.5,
        x2: (_, index) => columnOf(index) + 0.5,
        y1: (_, index) => (index % rows) - 0.5,
        y2: (_, index) => (index % rows) + 0.5,
        fill: 'var(--key-0)',
        fillOpacity: (share) => share,
        inset: gap,
        shapeRendering: 'crispEdges',
      }),
    ],
  });
  showChart(chart, drawing, {
    columns,
    rows,
    margins,
    start: [columnOf(hottest), hottest % rows],
    describe: (column, row) =>
      `${partitionsAt(row, perRow, partitions)} took ${formatPercent(cells[column][row] / 1000)} of the column from ` +
      `${formatMoment(startsMs[column])}. Full colour is ${formatPercent(full / 1000)} or more; quiet times are left out.`,
  });
}
