import type { TrafficCounts } from './counting/types.js';
import { findingsFor, summarize } from './findings.js';
import { judgeWindows } from './hotspots.js';
import type { KeyNames } from './key-names.js';
import type { KeySpread } from './key-spread.js';
import type { AnalyzeOptions } from './options.js';
import { Capacity } from './sizing.js';
import { judgeSkew } from './skew.js';
import type { TimeWindows } from './time-windows.js';
import type { Assumptions, CandidateReport, HotKey, ObservedReport } from './types.js';

const LISTED_KEYS = 10;

/** What every candidate is judged against. */
export interface Setting {
  readonly counts: TrafficCounts;
  readonly options: AnalyzeOptions;
  readonly assumptions: Assumptions;
  readonly names: KeyNames;
  readonly windows: TimeWindows | undefined;
  readonly observed: ObservedReport | undefined;
}

/** A candidate's report, with what is needed to ask more of it. */
export interface Study {
  readonly report: CandidateReport;
  readonly spread: KeySpread;
  readonly capacity: Capacity;
}

export type CandidateFacts = Omit<CandidateReport, 'findings' | 'summary'>;

export function describeKey(spread: KeySpread, id: number, { assumptions, names }: Setting): HotKey {
  const partition = spread.hashed.partitionOf(id, assumptions.partitions.value);
  return {
    label: names.label(spread.key(id)),
    records: spread.counts.keys.records[id],
    share: spread.share(id),
    byteShare: spread.share(id, 'bytes'),
    partition: partition < 0 ? null : partition,
  };
}

export function studyCandidate(spread: KeySpread, setting: Setting): Study {
  const { assumptions, names, options } = setting;
  const { name, distinct, missing, order, sketch, keys } = spread.counts;
  const partitions = assumptions.partitions.value;
  const loads = spread.loads(partitions);
  const heaviest = spread.heaviest(LISTED_KEYS);
  const top = heaviest.map((id) => ({ key: names.value(spread.key(id)), records: keys.records[id] }));
  const windows = setting.windows && judgeWindows(spread, partitions, setting.windows, names);
  const capacity = new Capacity(spread, assumptions, loads.records, windows);
  const sizing = capacity.sizing();
  const skew = judgeSkew(spread, loads.records, 'records');
  const isSpreadByClients = missing + spread.hashed.unplacedRecords > 0;
  const busyPartitions = isSpreadByClients ? partitions : partitions - skew.emptyPartitions;

  const facts: CandidateFacts = {
    key: name,
    distinct,
    missing,
    top,
    partitions: { count: partitions, records: Array.from(loads.records, Math.round) },
    resize: options.resizeTo === undefined ? undefined : spread.resize(partitions, options.resizeTo),
    keepsOrder: order && order.brokenEntities === 0,
    order: order && { splitEntities: order.splitEntities, scatteredEntities: order.scatteredEntities },
    sketched: sketch !== undefined,
    hotKeys: heaviest.map((id) => describeKey(spread, id, setting)),
    partitionBytes: Array.from(loads.bytes, Math.round),
    skew,
    byteSkew: judgeSkew(spread, loads.bytes, 'bytes'),
    windows,
    sweep: capacity.sweep([
      partitions,
      options.resizeTo,
      options.rate && (sizing.smallest ?? undefined),
      sizing.reachable,
    ]),
    sizing,
    idleConsumers: assumptions.consumers && Math.max(0, assumptions.consumers - busyPartitions),
  };
  const findings = findingsFor(facts, spread, setting);
  return { report: { ...facts, summary: summarize(facts, findings), findings }, spread, capacity };
}
