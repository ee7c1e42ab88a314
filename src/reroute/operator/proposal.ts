import { isDeepStrictEqual } from 'node:util';
import { type Cluster, ClusterError, type TopicInfo } from '../../cluster/port.js';
import type { OffsetRange } from '../../cluster/read-ranges.js';
import { KeylaneError } from '../../errors.js';
import { type CheckedPlan, type Plan, PlanRouter, samePlan } from '../../partitioning/plan/index.js';
import { ControlLog } from '../control/control-log.js';
import { partitionsOf } from '../cut.js';
import { UNKNOWN_PARTITIONER, UNVERIFIED_PARTITIONER } from '../names.js';
import { planOfTopic } from './adoption.js';
import { endsOf, refuseForeignWriters } from './foreign-writers.js';
import type { ApplySettings } from './options.js';
import { findReadingGroups, type ReadingGroup } from './reading-groups.js';
import { nameGroups, refusal } from './refusal.js';
import { checkPlannedTopics, refuseCompacted, refuseRecreated } from './topic-checks.js';
import { logRanges } from './topic-sample.js';
import { checkControlTopic } from './topics.js';

/** `adopt` may include a change. `finish` takes over a change that another run has left open. */
export type ApplyAction = 'none' | 'create' | 'adopt' | 'change' | 'finish';

/** What applying a plan would do, found without writing anything. */
export interface Proposal {
  readonly action: ApplyAction;
  readonly log: ControlLog;
  /** The plan in force, or the one that a new stream starts with. */
  readonly from: PlanRouter;
  readonly to: PlanRouter;
  readonly leaseMs: number;
  /** Whether `from` and `to` differ, so that it takes a cut. */
  readonly isChange: boolean;
  /** The topics of the stream and of the plan that exist. */
  readonly found: readonly TopicInfo[];
  /** What the stream's partitions hold. */
  readonly ranges: readonly OffsetRange[];
  readonly groups: readonly ReadingGroup[];
  /** Other clients' groups, which must pass the cut before moving keys go on. */
  readonly draining: readonly ReadingGroup[];
}

/** Throws for whatever cannot be made safe. */
export async function propose(cluster: Cluster, plan: Plan, settings: ApplySettings): Promise<Proposal> {
  const to = new PlanRouter(plan);
  const { stream } = to.plan;
  const log = new ControlLog(cluster, stream);
  const history = await log.read();
  if (history?.open && !samePlan(history.open.router.plan, to.plan)) throw changeOpen(stream);
  const used = [...(history?.extents.keys() ?? [stream])];
  const found = await cluster.describeTopics([...new Set([...used, ...to.topics.map(({ topic }) => topic)])]);
  const { leaseMs } = history ?? settings;
  const unchanged = { log, leaseMs, from: to, to, isChange: false, found, ranges: [], groups: [], draining: [] };
  if (history && !history.open && samePlan(history.plan, to.plan)) return { ...unchanged, action: 'none' };

  await checkControlTopic(cluster, stream);
  await checkPlannedTopics(cluster, to, history, found);
  const ranges = await logRanges(cluster, partitionsOf(found.filter(({ name }) => used.includes(name))));
  if (!history && ranges.length === 0) return { ...unchanged, action: 'create' };
  const from = history?.current.router ?? new PlanRouter(await planOfTopic(cluster, to.plan, ranges));
  const action = history ? (history.open ? 'finish' : 'change') : 'adopt';
  if (!history && samePlan(from.plan, to.plan)) return { ...unchanged, ranges, action };

  const groups = await findReadingGroups(cluster, used);
  const change = { ...unchanged, action, from, isChange: true, ranges, groups } as const;
  if (placesKeysAlike(from, to)) return change;
  try {
    refuseOtherCustom(from.plan, to.plan);
    if (history) await refuseRecreated(cluster, history, to);
    await refuseCompacted(cluster, [...from.topics, ...to.topics], found);
    const draining = foreignGroups(groups, from, to, settings);
    await refuseForeignWriters(cluster, ranges, history?.adopted ?? endsOf(ranges), settings.quietMs);
    return { ...change, draining };
  } catch (error) {
    throw history ? error : withAdoptionAdvice(error, from.plan);
  }
}

/** Whoever adopts a topic may not know that the plan changes it, as when another partitioner wrote it. */
function withAdoptionAdvice(error: unknown, { partitions, partitioner, key }: CheckedPlan): unknown {
  if (!(error instanceof KeylaneError) || error instanceof ClusterError) return error;
  const asItIs = typeof partitioner === 'string' ? partitioner : { custom: UNKNOWN_PARTITIONER };
  const plan = `partitions: ${partitions}, partitioner: ${JSON.stringify(asItIs)}`;
  const advice = `To adopt the topic as it is, so that its clients can move one by one, apply ${plan} and no ${key ? '' : 'key, '}tenants or salt.`;
  return new KeylaneError(`${error.message}\n${advice}`, { code: error.code });
}

export function changeOpen(stream: string): Error {
  return refusal(
    'CHANGE_OPEN',
    `Stream "${stream}" has an open change to another plan, which "keylane status ${stream}" shows.`,
    'If nobody is running it, apply that plan again to finish it, or undo it with "keylane apply --abort".',
  );
}

/** Whether two plans differ only in topic settings. */
export function placesKeysAlike(from: PlanRouter, to: PlanRouter): boolean {
  const placement = ({ plan: { key, partitioner, salt }, topics }: PlanRouter): unknown => [
    { key, partitioner, salt },
    new Map(topics.map(({ topic, tenant, partitions }) => [topic, [tenant, partitions]])),
  ];
  return from.scheme !== undefined && isDeepStrictEqual(placement(from), placement(to));
}

function refuseOtherCustom({ partitioner: before }: CheckedPlan, { partitioner: after }: CheckedPlan): void {
  if (typeof before === 'string' || typeof after === 'string') return;
  if ([after.custom, UNKNOWN_PARTITIONER, UNVERIFIED_PARTITIONER].includes(before.custom)) return;
  throw refusal(
    'UNSAFE_CHANGE',
    `A producer has one custom partitioner, so it cannot switch from "${before.custom}" to "${after.custom}" at a cut.`,
    'Apply a plan with a built-in partitioner, deploy the new function, then apply this plan.',
  );
}

function foreignGroups(
  groups: readonly ReadingGroup[],
  from: PlanRouter,
  to: PlanRouter,
  { drain, ignoreGroups }: ApplySettings,
): ReadingGroup[] {
  const foreign = groups.filter(({ group, keepsGate }) => !keepsGate && !ignoreGroups.includes(group));
  if (foreign.length > 0 && !drain) {
    throw refusal(
      'FOREIGN_GROUP',
      `The stream is read without its gate by ${nameGroups(foreign.map(({ group }) => group))}, which could handle a key's new records before its old ones.`,
      'Move the consumers to createConsumer(cluster, { stream }), or use --drain (drain) to hold moving keys until they ' +
        'have passed the cut, or --ignore-group (ignoreGroups) where order does not matter.',
    );
  }
  const added = to.topics.filter(({ topic }) => !from.topics.some((each) => each.topic === topic));
  for (const { topic } of added) {
    const blind = foreign.filter(({ topics }) => !topics.includes(topic)).map(({ group }) => group);
    if (blind.length === 0) continue;
    throw refusal(
      'FOREIGN_GROUP',
      `Records will go to topic "${topic}", which is not read by ${nameGroups(blind)}.`,
      'Create that topic and subscribe to it first, or use --ignore-group (ignoreGroups).',
    );
  }
  return foreign;
}
