import type { Plan } from '../partitioning/plan/index.js';
import { DEFAULT_SCHEME, type SchemeName } from '../partitioning/schemes.js';
import type { Progress } from '../traffic/types.js';
import type { Assumptions, FindingKind, ObservedReport, Sourced } from './types.js';

export interface AnalyzeOptions {
  /** Field expressions. Without them, candidates are found in the input. */
  readonly keys?: readonly string[];
  /** The entity whose records must stay in order. */
  readonly orderBy?: string;
  /** No order is needed at all, so a plan may salt hot keys. */
  readonly unordered?: boolean;
  readonly time?: string;
  /** The count today. */
  readonly partitions?: number;
  readonly resizeTo?: number;
  readonly partitioner?: SchemeName;
  /** Records a second at the peak. */
  readonly rate?: number;
  readonly handlerMs?: number;
  readonly headroom?: number;
  readonly consumers?: number;
  readonly replication?: number;
  readonly brokerCount?: number;
  /** What a live cluster says of itself. */
  readonly cluster?: { readonly replication: number; readonly brokers: number };
  readonly mask?: boolean;
  /** Findings of these kinds are listed as failures. */
  readonly failOn?: readonly FindingKind[];
  /** Asks for a recommended plan. Its stream is named after the input unless a name is given. */
  readonly recommend?: { readonly stream?: string };
  readonly withPlan?: Plan;
  /** The arguments that name the input, for the commands among the next steps. */
  readonly inputArguments?: readonly string[];
  /** The file of the recommended or given plan, for the same. */
  readonly planFile?: string;
  readonly maxKeys?: number;
  readonly maxSampledRows?: number;
  readonly onProgress?: (progress: Progress) => void;
}

/** The largest count that an analysis takes or recommends. */
export const MAX_ANALYZED_PARTITIONS = 100_000;

export const DEFAULTS = { partitions: 12, handlerMs: 10, headroom: 0.3, replication: 3, brokers: 3 } as const;

function sourced<Value>(given: Value | undefined, measured: Value | undefined, assumed: Value): Sourced<Value> {
  if (given !== undefined) return { value: given, origin: 'given' };
  return measured === undefined ? { value: assumed, origin: 'assumed' } : { value: measured, origin: 'measured' };
}

/** What the input showed. Before it is read, only a live topic's count is known. */
export interface Measured {
  readonly partitions?: number;
  readonly observed?: ObservedReport;
  readonly rate?: number;
}

export function settleAssumptions(options: AnalyzeOptions, { partitions, observed, rate }: Measured): Assumptions {
  const seenScheme = (observed?.certain && observed.partitioner) || undefined;
  return {
    partitions: sourced<number>(options.partitions, partitions ?? observed?.partitions, DEFAULTS.partitions),
    partitioner: sourced(options.partitioner, seenScheme, DEFAULT_SCHEME),
    rate: (options.rate ?? rate) === undefined ? undefined : sourced(options.rate, rate, 0),
    handlerMs: sourced<number>(options.handlerMs, undefined, DEFAULTS.handlerMs),
    headroom: options.headroom ?? DEFAULTS.headroom,
    consumers: options.consumers,
    replication: sourced<number>(options.replication, options.cluster?.replication, DEFAULTS.replication),
    brokers: sourced<number>(options.brokerCount, options.cluster?.brokers, DEFAULTS.brokers),
  };
}
