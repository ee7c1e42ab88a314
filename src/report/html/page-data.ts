import type { SchemeName } from '../../partitioning/schemes.js';

// What the page's script is given. It is computed ahead, so its size does not grow with the keys or the records.

/** Load by partition. Past a few hundred, one bar stands for `perBar` neighbours and shows the busiest of them. */
export interface Bars {
  readonly partitions: number;
  readonly perBar: number;
  readonly shares: readonly number[];
}

export interface NamedKey {
  readonly label: string;
  readonly partition: number;
  /** By records, then by bytes. */
  readonly shares: readonly [number, number];
}

/** One position of the slider. */
export interface Stop extends Bars {
  readonly busiestShare: number;
  readonly emptyPartitions: number;
  /** Shares, against today's count. */
  readonly keysMoved: number;
  readonly recordsMoved: number;
  /** For each followed key: its partition, or its partition's rank by load when keys are masked. */
  readonly places: readonly number[];
  /** For each followed key: 1 when it leaves today's partition. */
  readonly moves: readonly number[];
}

export interface HeatMap {
  readonly partitions: number;
  readonly perRow: number;
  readonly startsMs: readonly number[];
  /** By column and then row: thousandths of that column's keyed records. */
  readonly cells: readonly (readonly number[])[];
}

export interface CandidateData {
  /** By records, then by bytes. */
  readonly loads: readonly [Bars, Bars];
  readonly hotKeys: readonly NamedKey[];
  /** Around the worst window, and then the whole sample where that is longer. */
  readonly heatMaps: readonly HeatMap[];
  /** The labels of the heaviest keys, which the slider follows. */
  readonly followed: readonly string[];
  readonly stops: readonly Stop[];
}

export interface PageData {
  readonly partitioner: SchemeName;
  readonly today: number;
  readonly masked: boolean;
  readonly candidates: readonly CandidateData[];
}
