import type { Cluster, PartitionOffset } from '../../cluster/port.js';
import type { OffsetRange } from '../../cluster/read-ranges.js';
import { formatPartition, type RecordCoordinate } from '../../errors.js';
import { checkText } from '../../option-checks.js';
import { formatKey } from '../../partitioning/key-text.js';
import { type CheckedPlan, originalKey } from '../../partitioning/plan/index.js';
import { ControlLog } from '../control/control-log.js';
import { cutAt } from '../cut.js';
import { lastCuts } from '../group-progress.js';
import type { StreamHistory } from '../history.js';
import { findReadingGroups, type ReadingGroup, rangesBehind, sizeOf } from './reading-groups.js';
import { visitRecords } from './topic-sample.js';

const MAX_HOLDERS = 5;

/** The oldest unfinished record of a partition whose cut the group has not passed. */
export interface CutHolder extends RecordCoordinate {
  readonly cut: number;
  /** As printable text. Null without a key, and absent where retention has removed the record. */
  readonly key?: string | null;
  readonly timestamp?: number;
}

export interface GroupStatus {
  readonly group: string;
  readonly members: number;
  /** False for another client's group, or one that reads the stream's topics as plain topics. */
  readonly keepsGate: boolean;
  /** The group has passed the cuts of every epoch up to this one. */
  readonly passedEpoch: number;
  /** Offsets between its commits and the cuts. Some of these records may be finished already. */
  readonly recordsBelowCut: number;
  readonly partitionsBelowCut: number;
  /** Of the partitions that are furthest behind. */
  readonly holders: readonly CutHolder[];
}

export interface StreamStatus {
  readonly stream: string;
  readonly epoch: number;
  readonly plan: CheckedPlan;
  readonly leaseMs: number;
  readonly epochs: readonly { readonly plan: CheckedPlan; readonly startedAtMs: number }[];
  readonly openChange: { readonly plan: CheckedPlan; readonly openedAtMs: number } | null;
  /** Topics that only earlier plans used, and that still exist. */
  readonly retiredTopics: readonly string[];
  readonly groups: readonly GroupStatus[];
}

/** A stream's plans, any open change, and which groups have passed its cuts. It writes nothing. */
export async function streamStatus(cluster: Cluster, stream: string): Promise<StreamStatus> {
  const history = await new ControlLog(cluster, checkText('stream', stream)).readExisting();
  const { plan, leaseMs, open, current } = history;
  const topics = new Set((await cluster.describeTopics([...history.extents.keys()])).map(({ name }) => name));
  const cuts = lastCuts(history).filter(({ topic }) => topics.has(topic));
  const groups: GroupStatus[] = [];
  for (const group of await findReadingGroups(cluster, topics)) {
    groups.push(await groupStatus(cluster, history, group, cuts));
  }
  return {
    stream,
    epoch: current.number,
    plan,
    leaseMs,
    epochs: history.epochs.map(({ router, startedAtMs }) => ({ plan: router.plan, startedAtMs })),
    openChange: open ? { plan: open.router.plan, openedAtMs: open.openedAtMs } : null,
    retiredTopics: [...topics].filter((name) => !current.router.topics.some(({ topic }) => topic === name)),
    groups,
  };
}

async function groupStatus(
  cluster: Cluster,
  history: StreamHistory,
  reader: ReadingGroup,
  cuts: readonly PartitionOffset[],
): Promise<GroupStatus> {
  const gaps = (await rangesBehind(cluster, reader, cuts)).sort((a, b) => b.to - b.from - (a.to - a.from));
  const firstAhead = history.epochs.find(({ cut }) => gaps.some((gap) => gap.from < cutAt(cut, gap)));
  return {
    group: reader.group,
    members: reader.members,
    keepsGate: reader.keepsGate,
    passedEpoch: firstAhead ? firstAhead.number - 1 : history.current.number,
    recordsBelowCut: sizeOf(gaps),
    partitionsBelowCut: gaps.length,
    holders: await holdersOf(cluster, gaps.slice(0, MAX_HOLDERS)),
  };
}

async function holdersOf(cluster: Cluster, gaps: readonly OffsetRange[]): Promise<CutHolder[]> {
  const heads = new Map<string, Pick<CutHolder, 'key' | 'timestamp'>>();
  const firstOffsets = gaps.map((gap) => ({ ...gap, to: gap.from + 1 }));
  await visitRecords(cluster, firstOffsets, ({ key, headers, timestamp }, at) => {
    heads.set(formatPartition(at), { key: key && formatKey(originalKey(key, headers)), timestamp });
  });
  return gaps.map(({ from, to, ...at }) => ({ ...at, offset: from, cut: to, ...heads.get(formatPartition(at)) }));
}
