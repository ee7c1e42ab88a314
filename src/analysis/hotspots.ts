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

/** `values` holds an index into `tally` for each sampled row, or a negative number for none. `tally` is left empty. */
function peakOf(window: number, rows: Int32Array, values: Int32Array, tally: Int32Array): Peak | undefined {
  let seen = 0;
  let value = 0;
  let most = 0;
  for (let at = 0; at < rows.length; at++) {
    const next = values[rows[at]];
    if (next < 0) continue;
    seen++;
    if (++tally[next] <= most) continue;
    most = tally[next];
    value = next;
  }
  if (tally.length <= 8 * rows.length) tally.fill(0);
  else for (let at = 0; at < rows.length; at++) tally[Math.max(values[rows[at]], 0)] = 0;
  return seen < MIN_WINDOW_ROWS ? undefined : { window, value, rows: most, share: most / seen };
}

/** Thin windows are left out. */
function peaks(
  values: Int32Array,
  range: number,
  rows: Int32Array,
  bounds: Int32Array,
  windows: readonly number[],
): Peak[] {
  const tally = new Int32Array(range);
  return windows
    .map((window) => peakOf(window, rows.subarray(bounds[window], bounds[window + 1]), values, tally))
    .filter((peak) => peak !== undefined);
}

const medianShare = (found: readonly Peak[]): number => median(found.map((peak) => peak.share)) ?? 0;

/** Each sampled row's partition, or a negative number where it has none. */
export function sampledPartitions(spread: KeySpread, partitions: number): Int32Array {
  const ids = spread.counts.sampledKeyIds;
  const { count } = spread.counts.keys;
  const placed = new Int32Array(ids.length);
  const { hashed } = spread;
  if (count < ids.length) {
    const byKey = new Int32Array(count);
    for (let id = 0; id < count; id++) byKey[id] = hashed.partitionOf(id, partitions);
    return lookUp(ids, byKey, placed);
  }
  for (let row = 0; row < ids.length; row++) placed[row] = ids[row] < 0 ? -1 : hashed.partitionOf(ids[row], partitions);
  return placed;
}

function lookUp(ids: Int32Array, byKey: Int32Array, placed: Int32Array): Int32Array {
  for (let row = 0; row < ids.length; row++) placed[row] = ids[row] < 0 ? -1 : byKey[ids[row]];
  return placed;
}

/**
 * Compares each window's busiest partition with the same number of records drawn from the whole sample.
 * A draw keeps any lasting skew, so only load that moves stands out.
 */
export function judgeWindows(
  spread: KeySpread,
  partitions: number,
  windows: TimeWindows,
  names: KeyNames,
): WindowReport | undefined {
  const { rows, drawnRows, bounds, probed, startsMs } = windows;
  const { sampledKeyIds, keys } = spread.counts;
  const placed = sampledPartitions(spread, partitions);
  const actual = peaks(placed, partitions, rows, bounds, [...startsMs.keys()]);
  const byChance = peaks(placed, partitions, drawnRows, bounds, probed);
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
    medianTopKeyShare: medianShare(peaks(sampledKeyIds, keys.count, rows, bounds, probed)),
    // With few partitions chance is already near the top, and cannot be doubled.
    movingHotspot: share >= 2 * chanceShare || share - chanceShare >= 0.25,
    worst: {
      start: new Date(startsMs[worst.window]).toISOString(),
      partition: worst.value,
      records: Math.round(worst.rows * windows.recordsPerRow),
      share: worst.share,
      topKey: names.label(spread.key(topKeyId)),
    },
  };
}
