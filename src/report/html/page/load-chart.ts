import * as Plot from '@observablehq/plot';
import { indexOfLargest } from '../../../analysis/numbers.js';
import { formatNumber, formatPercent } from '../../../analysis/wording.js';
import type { Bars } from '../page-data.js';
import { showChart } from './cursor.js';
import { partitionsAt, wholeTicks, widthOf } from './dom.js';

export const SIDE_MARGINS = { marginLeft: 46, marginRight: 8 };
const LABEL_CHARACTERS = 22;
const CHARACTER_WIDTH = 7;

interface DrawnKey {
  readonly label: string;
  readonly partition: number;
  readonly share: number;
}

interface Segment extends DrawnKey {
  readonly bar: number;
  readonly from: number;
  readonly colour: string;
}

interface LoadChartOptions {
  readonly height: number;
  readonly measure: string;
  readonly keys?: readonly DrawnKey[];
  /** The bars are in order of load, and have no partition numbers. */
  readonly isRanked?: boolean;
}

function stack(keys: readonly DrawnKey[], perBar: number): Segment[] {
  return keys.map((key, index) => ({
    ...key,
    bar: Math.floor(key.partition / perBar),
    from: keys
      .slice(0, index)
      .reduce((below, { partition, share }) => below + (partition === key.partition ? share : 0), 0),
    colour: `var(--key-${index})`,
  }));
}

/** Names the keys above their bars, the hottest first, as far as the names do not run into each other. */
function nameMarks(segments: readonly Segment[], shares: readonly number[], width: number): Plot.Markish[] {
  const taken: (readonly [number, number])[] = [];
  return segments.map(({ label, bar }) => {
    const characters = [...label];
    const text =
      characters.length > LABEL_CHARACTERS ? `${characters.slice(0, LABEL_CHARACTERS - 1).join('')}…` : label;
    const half = (text.length * CHARACTER_WIDTH) / 2 + 4;
    const centre = ((bar + 0.5) / shares.length) * width;
    const middle = Math.max(half, Math.min(width - half, centre));
    if (taken.some(([from, to]) => middle + half > from && middle - half < to)) return null;
    taken.push([middle - half, middle + half]);
    const place = { x: () => bar, y: () => shares[bar], dx: middle - centre, dy: -10 };
    return Plot.text([text], {
      ...place,
      text: () => text,
      fill: 'var(--ink)',
      stroke: 'var(--card)',
      fontWeight: 600,
    });
  });
}

export function drawLoad(chart: HTMLElement, bars: Bars, options: LoadChartOptions): void {
  const { partitions, perBar, shares } = bars;
  const { height, measure, keys = [], isRanked } = options;
  const margins = { ...SIDE_MARGINS, marginTop: keys.length > 0 ? 24 : 10, marginBottom: 24 };
  const width = widthOf(chart);
  const innerWidth = width - margins.marginLeft - margins.marginRight;
  const segments = stack(keys, perBar);
  const sides = (barOf: (datum: Segment, index: number) => number) => ({
    x1: (datum: Segment, index: number) => barOf(datum, index) - 0.4,
    x2: (datum: Segment, index: number) => barOf(datum, index) + 0.4,
  });
  const ticks = isRanked ? [] : wholeTicks(Math.ceil(partitions / perBar), innerWidth, partitions > 100 ? 44 : 22);
  const drawing = Plot.plot({
    width,
    height,
    ...margins,
    x: {
      domain: [-0.5, shares.length - 0.5],
      ticks,
      tickSize: 0,
      tickFormat: (bar) => String(bar * perBar),
      label: null,
    },
    y: {
      grid: true,
      nice: 4,
      ticks: 4,
      tickSize: 0,
      tickFormat: (share) => `${formatNumber(share * 100)}%`,
      label: null,
    },
    color: { type: 'identity' },
    marks: [
      Plot.rectY(shares, { ...sides((_, index) => index), y1: 0, y2: (share) => share, fill: 'var(--bar)' }),
      Plot.rectY(segments, {
        ...sides(({ bar }) => bar),
        y1: 'from',
        y2: ({ from, share }) => from + share,
        fill: 'colour',
      }),
      Plot.ruleY([0], { stroke: 'var(--line)' }),
      Plot.ruleY([1 / partitions], { stroke: 'var(--ink)', strokeDasharray: '4 4', strokeOpacity: 0.6 }),
      ...nameMarks(segments, shares, innerWidth),
    ],
  });
  showChart(chart, drawing, {
    columns: shares.length,
    rows: 1,
    margins,
    start: [indexOfLargest(shares), 0],
    describe(bar) {
      const name = isRanked ? `Rank ${bar * perBar + 1} by load` : partitionsAt(bar, perBar, partitions);
      const named = segments
        .filter((each) => each.bar === bar)
        .map(({ label, share }) => `${label} (${formatPercent(share)})`);
      const holds = named.length > 0 ? `, with ${named.join(', ')}` : '';
      return `${name} has ${formatPercent(shares[bar])} of keyed ${measure}${holds}. The dashed line is an even share, ${formatPercent(1 / partitions)}.`;
    },
  });
}
