import { shareOf, sum } from '../../analysis/numbers.js';
import type { Bars } from './page-data.js';

const MAX_BARS = 200;

export const rounded = (share: number): number => Number(share.toPrecision(4));

/** The largest of each run of `size` values: an average would hide a hot partition among its neighbours. */
export function peaksOf(values: ArrayLike<number>, size: number): number[] {
  const peaks = new Array<number>(Math.ceil(values.length / size)).fill(0);
  for (let index = 0; index < values.length; index++) {
    const group = Math.floor(index / size);
    peaks[group] = Math.max(peaks[group], values[index]);
  }
  return peaks;
}

export function barsOf(loads: readonly number[] | Float64Array, maxBars = MAX_BARS, total = sum(loads)): Bars {
  const perBar = Math.ceil(loads.length / maxBars);
  return {
    partitions: loads.length,
    perBar,
    shares: peaksOf(loads, perBar).map((load) => rounded(shareOf(load, total))),
  };
}
