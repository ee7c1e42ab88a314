import type { KeyNames } from './key-names.js';
import type { KeySpread } from './key-spread.js';
import { indexOfLargest, median } from './numbers.js';
import { MIN_WINDOW_ROWS, type TimeWindows } from './time-windows.js';
import type { WindowReport } from './types.js';

/** The commonest value in one window. */
interface Peak {
  readonly window: number;
  readonly value: number;
  readonly rows: number;
  readonly share: number;
}

/** `values` holds a number below `range` for each sampled row, or a negative one for none. Thin windows are left out. */
function peaks(values: Int32Array, range: number, rows: Int32Array, bounds: Int32Array, step = 1): Peak[] {
  const tally = new Int32Array(range);
  const found: Peak[] = [];
  for (let window = 0; window + 1 < bounds.length; window += step) {
    let [seen, value, most] = [0, 0, 0];
    for (let at = bounds[window]; at < bounds[window + 1]; at++) {
      const next = values[rows[at]];
      if (next < 0) continue;
      seen++;
      if (++tally[next] <= most) continue;
      most = tally[next];
      value = next;
    }
    for (let at = bounds[window]; at < bounds[window + 1]; at++) tally[Math.max(values[rows[at]], 0)] = 0;
    if (seen >= MIN_WINDOW_ROWS) found.push({ window, value, rows: most, share: most / seen });
  }
  return found;
}

const medianShare = (found: readonly Peak[]): number => median(found.map((peak) => peak.share)) ?? 0;

/** Some hundreds of windows settle a median. A prime step does not keep landing on the same hour or weekday. */
const stepBetweenWindows = (windows: number): number => [13, 11].find((step) => windows >= 300 * step) ?? 1;

/** Each sampled row's partition, or a negative number where it has none. */
export function sampledPartitions(spread: KeySpread, partitions: number): Int32Array {
  const ids = spread.counts.sampledKeyIds;
  const placed = new Int32Array(ids.length);
  for (let row = 0; row < ids.length; row++) {
    placed[row] = ids[row] < 0 ? -1 : spread.hashed.partitionOf(ids[row], partitions);
  }
  return placed;
}

/**
 * Compares each window's busiest partition with the same records shuffled in time.
 * Shuffling keeps any lasting skew, so only load that moves stands out.
 */
export function judgeWindows(
  spread: KeySpread,
  partitions: number,
  windows: TimeWindows,
  names: KeyNames,
): WindowReport | undefined {
  const { rows, shuffledRows, bounds } = windows;
  const { sampledKeyIds, keys } = spread.counts;
  const placed = sampledPartitions(spread, partitions);
  const actual = peaks(placed, partitions, rows, bounds);
  const step = stepBetweenWindows(bounds.length - 1);
  const byChance = peaks(placed, partitions, shuffledRows, bounds, step);
  if (actual.length < 3 || byChance.length === 0) return undefined;

  const [share, chanceShare] = [medianShare(actual), medianShare(byChance)];
  const worst = actual[indexOfLargest(actual.map((peak) => peak.rows))];
  const tally = new Map<number, number>();
  for (const row of rows.subarray(bounds[worst.window], bounds[worst.window + 1])) {
    if (placed[row] === worst.value) tally.set(sampledKeyIds[row], (tally.get(sampledKeyIds[row]) ?? 0) + 1);
  }
  const topKeyId = [...tally.keys()][indexOfLargest([...tally.values()])];
  return {
    windowMs: windows.widthMs,
    windows: actual.length,
    medianBusiestShare: share,
    chanceBusiestShare: chanceShare,
    medianTopKeyShare: medianShare(peaks(sampledKeyIds, keys.count, rows, bounds, step)),
    // With few partitions chance is already near the top, and cannot be doubled.
    movingHotspot: share >= 2 * chanceShare || share - chanceShare >= 0.25,
    worst: {
      start: new Date(windows.startsMs[worst.window]).toISOString(),
      partition: worst.value,
      records: Math.round(worst.rows * windows.recordsPerRow),
      share: worst.share,
      topKey: names.label(spread.key(topKeyId)),
    },
  };
}
