import { firstPartEnd } from '../partitioning/composite-key.js';
import type { PlanComments } from '../partitioning/plan/format-plan.js';
import { PLAN_LIMITS, type Plan, spellPlanKey } from '../partitioning/plan/index.js';
import { MAX_STREAM_LENGTH, topicNameProblem } from '../partitioning/plan/names.js';
import type { SchemeName } from '../partitioning/schemes.js';
import type { Setting, Study } from './candidate.js';
import type { TrafficCounts } from './counting/types.js';
import { PlanLoad, rateWith } from './plan-load.js';
import { fits, partitionRate } from './sizing.js';
import { SKEW_RATIO } from './skew.js';
import type { Verdict } from './types.js';
import { formatCount, formatPercent, keyNoun } from './wording.js';

/** A plan that named more keys than this would be a chore to keep up to date. */
const MAX_NAMED_KEYS = 20;
/** A salted key's bucket gets at most this part of a partition's fair share, where there are partitions enough. */
const BUCKET_OF_FAIR_SHARE = 0.25;
const MAX_SIZING_TRIES = 12;

export interface Recommendation {
  readonly plan: Plan;
  readonly comments: PlanComments;
}

interface HeavyKey {
  readonly name: string;
  readonly share: number;
  /** Only a key of one part is a tenant by itself. */
  readonly isTenant: boolean;
}

/** Keys that fill half a partition's fair share or more, when the load is skewed. */
function heavyKeys({ spread, report, capacity }: Study, partitions: number): HeavyKey[] {
  const isSkewed = report.skew.level !== 'unknown' && capacity.at(partitions).busiestShare >= SKEW_RATIO / partitions;
  return (isSkewed ? spread.heaviest(MAX_NAMED_KEYS) : [])
    .filter((id) => spread.share(id) >= 0.5 / partitions && spread.hashed.partitionOf(id, partitions) >= 0)
    .map((id) => {
      const key = spread.key(id);
      const isTenant = key.length > 0 && firstPartEnd(key) === key.length && !key.includes(0x5c);
      return { name: spellPlanKey(key), share: spread.share(id), isTenant };
    });
}

function byName<Value>(keys: readonly HeavyKey[], value: (key: HeavyKey) => Value): Record<string, Value> {
  return Object.fromEntries(keys.map((key) => [key.name, value(key)]));
}

/** The input's topic, or else its file's name. */
function streamName({ input, observed }: TrafficCounts): string {
  const fromFile = /([^/\\.]+)\.[^/\\]+$/.exec(input.name)?.[1].replace(/[^\w-]+/g, '-');
  return (
    [observed?.[0]?.topic, fromFile].find((name) => name && !topicNameProblem(name, MAX_STREAM_LENGTH)) ?? 'events'
  );
}

/** librdkafka scatters the empty key. Its consistent variant keeps that key in order, and moves no other. */
function partitionerFor({ spread }: Study, { assumptions }: Setting): SchemeName {
  const { value } = assumptions.partitioner;
  return value === 'librdkafka' && spread.hashed.unplacedRecords > 0 ? 'librdkafka-consistent' : value;
}

/**
 * A heavy key gets its own topic, which keeps all order.
 * Only when the user has said that no order is needed is it salted.
 */
function planOn(partitions: number, chosen: Study, setting: Setting): Recommendation {
  const { options } = setting;
  const { key, skew } = chosen.report;
  const heavy = heavyKeys(chosen, partitions);
  const salted = options.unordered ? heavy : [];
  const isolated =
    !options.unordered && skew.cause === 'hot-key'
      ? heavy.filter(({ share, isTenant }) => isTenant && share >= 1 / partitions)
      : [];
  const buckets = ({ share }: HeavyKey): number =>
    Math.min(Math.ceil((share * partitions) / BUCKET_OF_FAIR_SHARE), partitions, PLAN_LIMITS.buckets);
  const seen = ({ share }: HeavyKey): string => `${formatPercent(share)} of the keyed records in the sample.`;
  return {
    plan: {
      stream: options.recommend?.stream ?? streamName(setting.counts),
      partitions,
      key: key === '@key' ? undefined : key.split('+'),
      partitioner: partitionerFor(chosen, setting),
      replicationFactor: options.replication,
      tenants: byName(isolated, () => ({ partitions: 1 })),
      salt: byName(salted, buckets),
    },
    comments: {
      tenants: byName(
        isolated,
        (tenant) => `${seen(tenant)} It is one key, so it needs one partition, and delays no other key there.`,
      ),
      salt: byName(salted, seen),
    },
  };
}

function tryPlan(partitions: number, chosen: Study, setting: Setting): Recommendation & { readonly load: PlanLoad } {
  const recommendation = planOn(Math.min(partitions, PLAN_LIMITS.partitions), chosen, setting);
  const load = new PlanLoad(recommendation.plan);
  load.add(chosen.spread.counts.keys);
  load.addFlat(chosen.spread.counts.sketch?.evictedRecords ?? 0);
  return { ...recommendation, load };
}

/** The verdict as a plan. Where hot keys left no count that keeps up, the main topic is sized for what remains. */
export function recommendPlan(chosen: Study, verdict: Verdict, setting: Setting): ReturnType<typeof tryPlan> {
  const first = tryPlan(verdict.partitions, chosen, setting);
  const rate = setting.assumptions.rate?.value;
  if (rate === undefined || verdict.keepsUp) return first;
  let tried = first;
  for (let tries = 0; tries < MAX_SIZING_TRIES; tries++) {
    const mainRate = rateWith(tried.load.busiest(chosen.report.missing)[0], setting);
    if (fits(rate, mainRate)) return tried;
    const { partitions } = tried.plan;
    const evenCount = rate / partitionRate(setting.assumptions);
    const next = Math.max(partitions * 1.08, Math.min((partitions * rate) / mainRate, evenCount));
    tried = tryPlan(Math.ceil(next), chosen, setting);
  }
  return first;
}

/** For a plan with today's key. Undefined if it changes anything, or if nothing is wrong. */
export function whyNoPlanHelps(plan: Plan, { report }: Study, { assumptions, options }: Setting): string | undefined {
  const { partitions, partitioner } = assumptions;
  const isAsToday =
    partitions.origin !== 'assumed' &&
    plan.partitions === partitions.value &&
    plan.partitioner === partitioner.value &&
    Object.keys({ ...plan.tenants, ...plan.salt }).length === 0;
  const isWrong = report.skew.level === 'skewed' || report.sizing.today.keepsUp === false;
  if (!isAsToday || !isWrong) return undefined;
  const condition = options.unordered ? '' : ` while each ${options.orderBy ?? keyNoun(report.key)} must stay in order`;
  const way = options.unordered
    ? ''
    : ' If less order will do, name a finer field with --order-by, or give --unordered.';
  return (
    `No plan helps${condition}, so none was written. The busiest partition would keep its ` +
    `${formatPercent(report.skew.busiestShare)} (${report.key}, on ${formatCount(plan.partitions)}).${way}`
  );
}
