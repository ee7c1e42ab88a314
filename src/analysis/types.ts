import type { Plan } from '../partitioning/plan/index.js';
import type { SchemeName } from '../partitioning/schemes.js';

export const FINDING_KINDS = [
  'splits-order',
  'hot-key',
  'too-few-keys',
  'collisions',
  'missing-keys',
  'moving-hotspot',
  'cannot-keep-up',
  'worse-with-more',
  'idle-consumers',
  'split-keys',
  'uneven-placement',
  'unique-keys',
] as const;
export type FindingKind = (typeof FINDING_KINDS)[number];

export interface Finding {
  readonly kind: FindingKind;
  readonly candidate: string;
  /** Set for a cause of skew. */
  readonly measure?: Measure;
  readonly message: string;
  readonly fix: string;
  /** The order that the fix costs. */
  readonly givesUp: string;
}

export type Measure = 'records' | 'bytes';
export type SkewCause = 'hot-key' | 'too-few-keys' | 'collisions';

/** All shares run from 0 to 1 and are of keyed records, unless their name says otherwise. */
export interface Skew {
  /** `unknown` when the sample is too small to tell skew from chance. */
  readonly level: 'even' | 'skewed' | 'unknown';
  readonly cause?: SkewCause;
  readonly busiestPartition: number;
  readonly busiestShare: number;
  readonly emptyPartitions: number;
}

export interface HotKey {
  /** Safe to print, or a stand-in when keys are masked. */
  readonly label: string;
  readonly records: number;
  readonly share: number;
  readonly byteShare: number;
  /** Null where the partitioner gives the key no fixed partition. */
  readonly partition: number | null;
}

export interface WindowReport {
  readonly windowMs: number;
  /** Windows with enough records to judge. */
  readonly windows: number;
  /** The busiest partition's share in the median window. */
  readonly medianBusiestShare: number;
  /** The same figure with each window's records drawn at random from the whole sample. */
  readonly chanceBusiestShare: number;
  readonly medianTopKeyShare: number;
  readonly movingHotspot: boolean;
  /** The window in which one partition took the most records. */
  readonly worst: {
    readonly start: string;
    readonly partition: number;
    readonly records: number;
    readonly share: number;
    readonly topKey: string;
  };
}

export interface CountReport {
  readonly partitions: number;
  readonly busiestShare: number;
  readonly emptyPartitions: number;
  /** The most records a second, over the whole topic, that leave the busiest partition its headroom. */
  readonly maxRate: number;
  /** Absent when the rate is unknown. */
  readonly keepsUp?: boolean;
}

export interface Sizing {
  readonly today: CountReport;
  /** Null when no count keeps up, and absent when the rate is unknown. */
  readonly smallest?: number | null;
  /** The smallest count from today's upwards that keeps up, since a topic cannot shrink. */
  readonly reachable?: number | null;
  /** The rate at which the hottest key alone uses up a partition. No count passes it. */
  readonly ceilingRate: number;
}

export interface Resize {
  readonly to: number;
  readonly keysMoved: number;
  readonly recordsMoved: number;
}

export interface CandidateReport {
  readonly key: string;
  /** True when keylane added it because none of the given keys would do. */
  readonly suggested?: boolean;
  readonly distinct: number;
  readonly missing: number;
  /** The key as text, or `0x…` when it is binary. */
  readonly top: readonly { readonly key: string; readonly records: number }[];
  readonly partitions: { readonly count: number; readonly records: readonly number[] };
  readonly resize?: Resize;
  readonly keepsOrder?: boolean;
  readonly order?: { readonly splitEntities: number; readonly scatteredEntities: number };
  /** True when there were too many keys to hold: `distinct`, `top` and `keysMoved` are then estimates. */
  readonly sketched: boolean;
  /** A few words, such as `even` or `hot key`. */
  readonly summary: string;
  readonly hotKeys: readonly HotKey[];
  readonly partitionBytes: readonly number[];
  readonly skew: Skew;
  readonly byteSkew: Skew;
  readonly windows?: WindowReport;
  readonly sweep: readonly CountReport[];
  readonly sizing: Sizing;
  readonly idleConsumers?: number;
  readonly findings: readonly Finding[];
}

/** `given` by a flag, `measured` from the input, or `assumed` for want of either. */
export type Origin = 'given' | 'measured' | 'assumed';

export interface Sourced<Value> {
  readonly value: Value;
  readonly origin: Origin;
}

export interface Assumptions {
  readonly partitions: Sourced<number>;
  readonly partitioner: Sourced<SchemeName>;
  /** Records a second at the peak. */
  readonly rate?: Sourced<number>;
  readonly handlerMs: Sourced<number>;
  /** The share of a partition's time that stays free. */
  readonly headroom: number;
  readonly consumers?: number;
  readonly replication: Sourced<number>;
  readonly brokers: Sourced<number>;
}

export interface Cost {
  readonly partitions: number;
  readonly replicas: number;
  readonly replicasPerBroker: number;
  readonly minFilesPerBroker: number;
  readonly minMemoryMapsPerBroker: number;
}

export interface Verdict {
  /** Null when no candidate has a value in any record. */
  readonly key: string | null;
  readonly partitions: number;
  /** Absent when the rate is unknown. */
  readonly keepsUp?: boolean;
  readonly headline: string;
  readonly reasons: readonly string[];
  readonly cost: Cost;
  /** What going from today's count to the verdict's moves. */
  readonly resize?: Resize;
}

export interface SampleTrust {
  readonly level: 'good' | 'fair' | 'poor';
  readonly from?: string;
  readonly to?: string;
  /** Half the 95% interval of a share, were the records independent. */
  readonly shareMargin: number;
  readonly summary: string;
  readonly cautions: readonly string[];
  /** How the input was read. */
  readonly notes: readonly string[];
}

export interface ObservedReport {
  /** Null when no known scheme explains the placement. */
  readonly partitioner: SchemeName | null;
  readonly matchRate: number;
  /** Every scheme that places these keys as `partitioner` does, itself included. */
  readonly fitsEqually: readonly SchemeName[];
  /** False when so few keys could match by chance. */
  readonly certain: boolean;
  readonly partitions: number;
  /** Each scheme and count that wrote part of the topic. */
  readonly writers: readonly {
    readonly partitioner: SchemeName;
    readonly partitions: number;
    readonly share: number;
  }[];
  readonly keysInSeveralPartitions: number;
  /** Set when records without a key gather in one partition instead of spreading. */
  readonly keylessPile?: { readonly partition: number; readonly records: number };
  /** As the input has them, with keyless records. */
  readonly records: readonly number[];
  readonly summary: string;
}

export interface TopicLoad {
  readonly topic: string;
  readonly records: readonly number[];
}

export interface PlanLoadReport {
  readonly key: string;
  readonly topics: readonly TopicLoad[];
  readonly busiestShare: number;
}

export interface PlanReport {
  readonly source: 'recommended' | 'given';
  /** Set when the load is wrong today and the best plan would change nothing. `summary` says why, and none is written. */
  readonly noneHelps?: true;
  /** Left out when keys are masked. */
  readonly plan?: Plan;
  readonly before: PlanLoadReport;
  readonly after: PlanLoadReport;
  readonly keepsOrder?: boolean;
  /** The most records a second that leave the plan's busiest partition its headroom. */
  readonly maxRate: number;
  readonly summary: string;
  readonly order: string;
}

export interface NextStep {
  readonly text: string;
  readonly command?: string;
}

export interface Report {
  readonly formatVersion: 1;
  readonly input: { readonly name: string; readonly format: string };
  readonly records: number;
  readonly bytes: number;
  readonly masked: boolean;
  readonly orderBy?: string;
  readonly verdict: Verdict;
  readonly assumptions: Assumptions;
  readonly sample: SampleTrust;
  readonly observed?: ObservedReport;
  readonly candidates: readonly CandidateReport[];
  readonly plan?: PlanReport;
  readonly nextSteps: readonly NextStep[];
  /** The findings that `--fail-on` named. Absent without that flag. */
  readonly failures?: readonly Finding[];
}
