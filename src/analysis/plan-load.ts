import { type Plan, PlanRouter } from '../partitioning/plan/index.js';
import type { Setting, Study } from './candidate.js';
import { type KeyCounts, keyAt } from './counting/types.js';
import { HashedKeys, Loads } from './hashed-keys.js';
import { indexOfLargest, largestShare, shareOf, sum } from './numbers.js';
import { fits, partitionRate } from './sizing.js';
import { levelOfSkew } from './skew.js';
import { finerKeyAdvice } from './skew-findings.js';
import type { Finding, FindingKind, PlanLoadReport, PlanReport } from './types.js';
import { formatCount, formatPercent, formatRate, keyNoun, plural } from './wording.js';

/** Records by topic and partition under a plan. A key with several partitions is shared evenly among them. */
export class PlanLoad {
  readonly router: PlanRouter;
  /** Records of salted keys, which keep no order. */
  saltedRecords = 0;
  readonly #loads: Map<string, Float64Array>;
  readonly #flat = new Map<string, number>();

  constructor(plan: Plan) {
    this.router = new PlanRouter(plan);
    this.#loads = new Map(this.router.topics.map(({ topic, partitions }) => [topic, new Float64Array(partitions)]));
  }

  add(keys: KeyCounts): void {
    const { scheme, plan, topics } = this.router;
    const isPlain = scheme && topics.length === 1 && Object.keys(plan.salt).length === 0;
    if (isPlain) this.#addHashed(new HashedKeys(keys, scheme));
    else this.#addRouted(keys);
  }

  #addHashed(hashed: HashedKeys): void {
    const loads = this.#loads.get(this.router.plan.stream) as Float64Array;
    hashed.addTo(new Loads(loads.length, loads));
    this.addFlat(hashed.unplacedRecords);
  }

  #addRouted(keys: KeyCounts): void {
    for (let id = 0; id < keys.count; id++) {
      const key = keyAt(keys, id);
      const home = this.router.topicOf(key);
      const loads = this.#loads.get(home.topic) as Float64Array;
      const buckets = this.router.bucketsOf(key);
      if (buckets) {
        this.saltedRecords += keys.records[id];
        for (const { partition } of buckets) loads[partition] += keys.records[id] / buckets.length;
        continue;
      }
      const partition = this.router.partitionOf(key, home);
      if (partition === undefined) this.addFlat(keys.records[id], home.topic);
      else loads[partition] += keys.records[id];
    }
  }

  addFlat(records: number, topic = this.router.plan.stream): void {
    this.#flat.set(topic, (this.#flat.get(topic) ?? 0) + records);
  }

  /** The records on each topic's busiest partition, the main topic's first. Records without a key spread over that one. */
  busiest(keyless: number): number[] {
    return [...this.#loads].map(([topic, loads], index) => {
      const flat = (this.#flat.get(topic) ?? 0) + (index === 0 ? keyless : 0);
      return loads[indexOfLargest(loads)] + flat / loads.length;
    });
  }

  /** A tenant's topic is named after its key, so masking hides it too. */
  report(key: string, masked: boolean): PlanLoadReport {
    const topics = [...this.#loads].map(([topic, loads], index) => ({
      topic: masked && index > 0 ? `tenant topic #${index}` : topic,
      records: Array.from(loads, (load) => Math.round(load + (this.#flat.get(topic) ?? 0) / loads.length)),
    }));
    return { key, topics, busiestShare: largestShare(topics.flatMap(({ records }) => records)) };
  }
}

/** The most records a second that leave a partition with `records` of the sample its headroom. */
export function rateWith(records: number, { assumptions, counts }: Setting): number {
  return partitionRate(assumptions) / shareOf(Math.max(records, 1), counts.records);
}

function maxRateUnder(load: PlanLoad, { report }: Study, setting: Setting): number {
  const spreadRate = rateWith(Math.max(...load.busiest(report.missing)), setting);
  // Only salt lifts the limit that one key sets.
  return load.saltedRecords > 0 ? spreadRate : Math.min(spreadRate, report.sizing.ceilingRate);
}

function rateSentence(maxRate: number, { assumptions: { rate } }: Setting): string {
  const short = rate && !fits(rate.value, maxRate) ? `, short of ${formatRate(rate.value)}` : '';
  return `The plan keeps up with ${formatRate(maxRate)}${short}.`;
}

function orderUnder({ report }: Study, load: PlanLoad, { options: { orderBy } }: Setting): string {
  if (report.keepsOrder === false) return `Its key, ${report.key}, does not keep each ${orderBy} in order.`;
  const entity = orderBy ?? keyNoun(report.key);
  if (load.saltedRecords === 0) return `Each ${entity} stays in order.`;
  return `The ${plural(load.saltedRecords, 'record')} of salted keys keep no order. Every other ${entity} does.`;
}

export function comparePlan(
  source: PlanReport['source'],
  load: PlanLoad,
  { before, after }: { readonly before: Study; readonly after: Study },
  setting: Setting,
): PlanReport {
  const { masked } = setting.names;
  const { key, partitions, skew } = before.report;
  const result = load.report(after.report.key, masked);
  const total = sum(result.topics.map(({ records }) => records.length));
  const main = result.topics[0].records;
  const shared =
    result.topics.length > 1
      ? ` In the main topic, the busiest has ${formatPercent(largestShare(main))} of the ${plural(sum(main), 'record')} left there.`
      : '';
  const custom = load.router.scheme ? '' : ' The plan names a custom partitioner, which is taken to spread evenly.';
  const { observed } = setting;
  const isUnknownToday =
    key === '@key' && observed?.partitioner === null && observed.partitions > 1 && sum(partitions.records) > 0;
  const today = isUnknownToday ? ' No known partitioner wrote the input, so "before" is worked out from the keys.' : '';
  const maxRate = maxRateUnder(load, after, setting);
  return {
    source,
    maxRate,
    plan: masked ? undefined : load.router.plan,
    before: { key, topics: [{ topic: 'today', records: partitions.records }], busiestShare: skew.busiestShare },
    after: result,
    keepsOrder: after.report.keepsOrder && load.saltedRecords === 0,
    summary:
      `The busiest partition goes from ${formatPercent(skew.busiestShare)} (${key}, on ${formatCount(partitions.count)}) ` +
      `to ${formatPercent(result.busiestShare)} (${result.key}, on ${formatCount(total)}).${today}${shared}${custom} ${rateSentence(maxRate, setting)}`,
    order: orderUnder(after, load, setting),
  };
}

/** These follow from the key alone. The others depend on where keys are placed, which a plan changes. */
const ABOUT_THE_KEY: readonly FindingKind[] = ['splits-order', 'missing-keys', 'moving-hotspot', 'unique-keys'];

/** What is still wrong once the plan is in force. */
export function planFindings(load: PlanLoad, study: Study, setting: Setting): Finding[] {
  const { report } = study;
  const { orderBy } = setting.options;
  const { rate } = setting.assumptions;
  const topics = load.report(report.key, true).topics.map(({ records }) => records);
  const maxRate = maxRateUnder(load, study, setting);
  const uneven = topics.find(
    (records) => levelOfSkew(largestShare(records), sum(records), records.length) === 'skewed',
  );
  const found: (Omit<Finding, 'candidate'> | false | undefined)[] = [
    ...report.findings.filter(({ kind }) => ABOUT_THE_KEY.includes(kind)),
    orderBy !== undefined &&
      load.saltedRecords > 0 && {
        kind: 'splits-order',
        message: `The plan salts ${plural(load.saltedRecords, 'record')}, which then keep no order per ${orderBy}.`,
        fix: 'Take the salt out, and give those keys a topic of their own.',
        givesUp: 'Nothing.',
      },
    uneven && {
      kind: report.skew.cause ?? 'collisions',
      message: `Under the plan, the busiest of a topic's ${plural(uneven.length, 'partition')} still has ${formatPercent(largestShare(uneven))} of its records.`,
      ...finerKeyAdvice(report.key, setting, report.skew.cause),
    },
    rate &&
      !fits(rate.value, maxRate) && {
        kind: 'cannot-keep-up',
        message: rateSentence(maxRate, setting),
        fix: 'Use --plan in place of --with-plan to size one.',
        givesUp: 'Nothing.',
      },
  ];
  return found.flatMap((finding) => (finding ? [{ ...finding, candidate: report.key }] : []));
}
