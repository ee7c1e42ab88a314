import { seededRandom } from '../random.js';
import type { RowSample } from './counting/types.js';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const WIDTHS_MS = [SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];
/** Keeps windows long enough, against the whole sample, that a burst in one of them matters. */
const MAX_WINDOWS = 8000;
const MIN_PROBED_WINDOWS = 200;
/** In a window with fewer records than this, any key looks uneven. */
export const MIN_WINDOW_ROWS = 30;

/** The sampled rows that have a time, grouped into the windows that are not empty. */
export interface TimeWindows {
  readonly widthMs: number;
  /** Ascending. */
  readonly startsMs: readonly number[];
  /** Window `w` holds `rows` from `bounds[w]` to `bounds[w + 1]`. */
  readonly bounds: Int32Array;
  readonly rows: Int32Array;
  /** Some hundreds of windows, evenly spaced, which are enough to settle a median. */
  readonly probed: readonly number[];
  /** Like `rows`, with the probed windows' rows drawn at random from all: what chance alone gives. */
  readonly drawnRows: Int32Array;
  /** Records that one sampled row stands for. */
  readonly recordsPerRow: number;
}

/** Rows by window number, or undefined when there are too many windows. */
function countRows({ count, timesMs }: RowSample, widthMs: number): Map<number, number> | undefined {
  const sizes = new Map<number, number>();
  for (let row = 0; row < count; ) {
    const window = Math.floor(timesMs[row] / widthMs);
    const first = row++;
    if (Number.isNaN(window)) continue;
    while (row < count && Math.floor(timesMs[row] / widthMs) === window) row++;
    sizes.set(window, (sizes.get(window) ?? 0) + row - first);
    if (sizes.size > MAX_WINDOWS) return undefined;
  }
  return sizes;
}

function mostRowsCanBeJudged(sizes: Map<number, number>): boolean {
  let balance = 0;
  for (const size of sizes.values()) balance += size >= MIN_WINDOW_ROWS ? size : -size;
  return balance > 0;
}

/** Dates without a time of day would otherwise put each day's records into one second. */
function resolutionMs({ count, timesMs }: RowSample): number {
  const origin = timesMs.subarray(0, count).find((time) => !Number.isNaN(time)) ?? 0;
  const units = [DAY, HOUR, MINUTE];
  for (let row = 0; row < count && units.length > 0; row++) {
    if (row > 0 && timesMs[row] === timesMs[row - 1]) continue;
    while (units.length > 0 && (timesMs[row] - origin) % units[0]) units.shift();
  }
  return units[0] ?? 0;
}

/** A prime step does not keep landing on the same hour or weekday. */
function probe(windows: number): number[] {
  const step = [23, 13, 11, 5].find((prime) => windows >= MIN_PROBED_WINDOWS * prime) ?? 1;
  return Array.from({ length: Math.ceil(windows / step) }, (_, index) => index * step);
}

function draw(rows: Int32Array, bounds: Int32Array, probed: readonly number[]): Int32Array {
  const random = seededRandom(1);
  const drawn = new Int32Array(rows.length);
  for (const window of probed) {
    for (let at = bounds[window]; at < bounds[window + 1]; at++) drawn[at] = rows[Math.floor(random() * rows.length)];
  }
  return drawn;
}

function group(sample: RowSample, sizes: Map<number, number>, widthMs: number, records: number): TimeWindows {
  const numbers = [...sizes.keys()].sort((a, b) => a - b);
  const indexOf = new Map(numbers.map((window, index) => [window, index]));
  const bounds = new Int32Array(numbers.length + 1);
  numbers.forEach((window, index) => {
    bounds[index + 1] = bounds[index] + (sizes.get(window) ?? 0);
  });
  const next = bounds.slice();
  const rows = new Int32Array(bounds[numbers.length]);
  let window = Number.NaN;
  let index: number | undefined;
  for (let row = 0; row < sample.count; row++) {
    const own = Math.floor(sample.timesMs[row] / widthMs);
    if (own !== window) index = indexOf.get(own);
    window = own;
    if (index !== undefined) rows[next[index]++] = row;
  }
  const startsMs = numbers.map((window) => window * widthMs);
  const probed = probe(numbers.length);
  const drawnRows = draw(rows, bounds, probed);
  return { widthMs, startsMs, bounds, rows, probed, drawnRows, recordsPerRow: records / sample.count };
}

/** The shortest windows that can be judged, or undefined when the sample is too short or too thin for any. */
export function timeWindows(sample: RowSample, records: number): TimeWindows | undefined {
  const finest = resolutionMs(sample);
  for (const widthMs of WIDTHS_MS.filter((width) => width >= finest)) {
    const sizes = countRows(sample, widthMs);
    if (sizes && sizes.size < 3) return undefined;
    if (sizes && mostRowsCanBeJudged(sizes)) return group(sample, sizes, widthMs, records);
  }
  return undefined;
}
