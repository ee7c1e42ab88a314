import type { Cluster } from '../../cluster/port.js';
import { formatPartition } from '../../errors.js';
import { keyMoves, originalKey } from '../../partitioning/plan/index.js';
import type { Proposal } from './proposal.js';
import { sizeOf } from './reading-groups.js';
import { edgesOf, visitRecords } from './topic-sample.js';

const RECENT_MS = 5 * 60_000;
const BUSIEST_KEYS = 5;

/** What a change moves, from each partition's newest records. Shares run from 0 to 1. */
export interface MovedTraffic {
  readonly sampledKeys: number;
  readonly movedKeys: number;
  readonly movedShare: number;
  /** Over the last five minutes. At 0, the shares are those of everything that the stream holds. */
  readonly recordsPerSecond: number;
  readonly busiest: readonly { readonly key: Buffer; readonly share: number }[];
}

/** Undefined when the stream holds no record with a key. */
export async function movedTraffic(
  cluster: Cluster,
  { ranges, from, to }: Proposal,
): Promise<MovedTraffic | undefined> {
  if (ranges.length === 0) return undefined;
  const since = await cluster.listOffsets(ranges, { timestampMs: Math.floor(cluster.clock.nowMs() - RECENT_MS) });
  const recent = ranges.map((range, index) => ({ ...range, from: Math.min(range.to, since[index].offset) }));
  const recentRecords = sizeOf(recent);
  const population = recentRecords > 0 ? recent : ranges;
  const sample = edgesOf(population, 'last');
  // Every partition gives as many records, so one from a busy partition stands for more.
  const weights = new Map(
    population.map((all, index) => [
      formatPartition(all),
      (all.to - all.from) / (sample[index].to - sample[index].from),
    ]),
  );
  const loads = new Map<string, number>();
  let total = 0;
  await visitRecords(cluster, sample, ({ key, headers }, at) => {
    const weight = weights.get(formatPartition(at)) ?? 0;
    total += weight;
    const name = originalKey(key, headers)?.toString('latin1');
    if (name !== undefined) loads.set(name, (loads.get(name) ?? 0) + weight);
  });
  if (loads.size === 0) return undefined;
  const moved = [...loads]
    .map(([name, load]) => ({ key: Buffer.from(name, 'latin1'), load }))
    .filter(({ key }) => keyMoves(key, from, to))
    .sort((a, b) => b.load - a.load);
  return {
    sampledKeys: loads.size,
    movedKeys: moved.length,
    movedShare: Math.min(1, moved.reduce((sum, { load }) => sum + load, 0) / total),
    recordsPerSecond: recentRecords / (RECENT_MS / 1000),
    busiest: moved.slice(0, BUSIEST_KEYS).map(({ key, load }) => ({ key, share: load / total })),
  };
}
