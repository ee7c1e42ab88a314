import type { Plan } from '../partitioning/plan/index.js';
import type { SchemeName } from '../partitioning/schemes.js';

export interface RehearsalSettings {
  readonly key: string;
  readonly partitions: number;
  readonly partitioner?: SchemeName;
  /** The mean time of one handler call. */
  readonly handlerMs: number;
  readonly concurrency: number;
  readonly consumers: number;
  /** Records arrive at this rate per second while the group runs. Without it they wait as a backlog. */
  readonly rate?: number;
  readonly orderBy?: string;
  readonly maxBatch?: number;
  /** What each record of a batch adds to its call. */
  readonly batchRecordMs: number;
  readonly plan?: Plan;
  readonly resizeTo?: number;
}

export type RunName =
  | 'keylane'
  | 'perPartition'
  | 'unordered'
  | 'orderBy'
  | 'batches'
  | 'plan'
  | 'plainResize'
  | 'streamResize'
  | 'moreConsumers';

/** One pass of the records through a producer and a group. */
export interface Run {
  readonly name: RunName;
  readonly consumers: number;
  readonly simulated: boolean;
  /** False when a comparison on a real cluster was cut short; its figures then cover what it had handled. */
  readonly complete: boolean;
  readonly sent: number;
  readonly handled: number;
  readonly lost: number;
  readonly outOfOrder: number;
  readonly overlapping: number;
  readonly repeats: number;
  readonly durationMs: number;
  readonly recordsPerSecond: number;
  /** From the record's arrival, or the start of a backlog, until its handler starts. */
  readonly waitMs: { readonly p50: number; readonly p99: number };
  /** Partitions that got records. */
  readonly partitionsUsed: number;
  /** The busiest partition's share of the records, from 0 to 1. */
  readonly busiestShare: number;
  /** The first few broken guarantees, in words. */
  readonly violations: readonly string[];
}

/** The counts at the top are those of keylane's consumer: under the plan, if there is one. */
export interface Rehearsal extends Pick<Run, 'sent' | 'handled' | 'lost' | 'outOfOrder' | 'simulated'> {
  /** Whether every guarantee held in every run that promises them. */
  readonly passed: boolean;
  readonly input: string;
  readonly settings: RehearsalSettings;
  readonly distinctKeys: number;
  readonly keyless: number;
  /** Under the plan, if there is one. */
  readonly topKey: { readonly key: string; readonly records: number } | null;
  /** How the input was read. */
  readonly notes: readonly string[];
  readonly runs: readonly Run[];
}
