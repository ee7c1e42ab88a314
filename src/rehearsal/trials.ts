import type { Cluster } from '../cluster/port.js';
import { KeylaneError } from '../errors.js';
import { joinKeyParts } from '../partitioning/composite-key.js';
import { placeKey } from '../partitioning/partition-for.js';
import { type Plan, PlanRouter } from '../partitioning/plan/index.js';
import { DEFAULT_SCHEME, schemeNamed } from '../partitioning/schemes.js';
import { applyPlan } from '../reroute/index.js';
import { SCRATCH_CONFIG } from './scratch.js';
import type { RehearsalSettings, Run, RunName } from './types.js';
import type { Workload } from './workload.js';

/** Where the records go. `name` is the scratch name of its topic or stream. */
export interface Destination {
  readonly kind: 'topic' | 'stream';
  readonly keys: readonly (Buffer | null)[];
  create(cluster: Cluster, name: string): Promise<unknown>;
  /** Runs when half of the records are sent. */
  midway?(cluster: Cluster, name: string): Promise<unknown>;
}

/** One way to run the workload. */
export interface Trial {
  readonly name: RunName;
  readonly destination: Destination;
  readonly consumers: number;
  /** The consumer's lanes: by key, by partition, or by key and these values. */
  readonly lanes: 'key' | 'partition' | ((id: number) => Buffer | number | null);
  readonly maxBatch?: number;
  /** What must stay in order; null for a record that promises none. */
  orderOf(id: number): Uint8Array | null;
  /** The partition in which a key belongs, where that is fixed. */
  placementOf?(key: Uint8Array): number | undefined;
}

/** The runs that show what goes wrong without keylane. */
const MAY_BREAK_ORDER: readonly RunName[] = ['unordered', 'plainResize'];

export const breaksPromise = ({ name, violations }: Run): boolean =>
  violations.length > 0 && !MAY_BREAK_ORDER.includes(name);

/** The run that the verdict is about: under the plan, if there is one. */
export function principalOf<T extends { readonly name: RunName }>(runs: readonly T[]): T {
  return runs.find(({ name }) => name === 'plan') ?? runs[0];
}

/** The same placement under the scratch name. The plan's own topic names and settings are never used. */
function scratchPlan(plan: Plan, stream: string): Plan {
  const tenants = Object.entries(plan.tenants ?? {}).map(([tenant, { partitions }], index) => [
    tenant,
    { partitions, topic: `${stream}.tenant-${index}` },
  ]);
  const { partitions, key, partitioner, salt } = plan;
  return { stream, partitions, key, partitioner, salt, tenants: Object.fromEntries(tenants), config: SCRATCH_CONFIG };
}

function keylaneTrial({ keys: { values: keys } }: Workload, settings: RehearsalSettings): Trial {
  const { partitions, consumers } = settings;
  const scheme = schemeNamed(settings.partitioner ?? DEFAULT_SCHEME);
  return {
    name: 'keylane',
    consumers,
    destination: {
      kind: 'topic',
      keys,
      create: (cluster, name) => cluster.createTopic(name, { partitions, config: SCRATCH_CONFIG }),
    },
    lanes: 'key',
    orderOf: (id) => keys[id],
    placementOf: (key) => placeKey(scheme, key, partitions),
  };
}

function orderByTrial(base: Trial, values: readonly (Buffer | null)[]): Trial {
  const orderOf = (id: number): Uint8Array | null => {
    const key = base.orderOf(id);
    return key && joinKeyParts(values[id] ? [key, values[id]] : [key]);
  };
  return { ...base, name: 'orderBy', lanes: (id) => values[id], orderOf };
}

/** With order values, the plan is judged by the order that the user asked for rather than by the one that it promises. */
function planTrial(base: Trial, plan: Plan, { planKeys: { values: keys }, orderValues }: Workload): Trial {
  const router = new PlanRouter(plan);
  if (!router.scheme) {
    const message =
      'The plan names a custom partitioner, which only your own producers have, so it cannot be rehearsed.';
    throw new KeylaneError(message, { code: 'CUSTOM_PARTITIONER' });
  }
  const placementOf = (key: Uint8Array): number | undefined =>
    router.bucketsOf(key) ? undefined : router.partitionOf(key);
  return {
    ...base,
    name: 'plan',
    destination: { kind: 'stream', keys, create: (cluster, name) => applyPlan(cluster, scratchPlan(plan, name)) },
    orderOf(id) {
      if (!orderValues) return keys[id] && placementOf(keys[id]) !== undefined ? keys[id] : null;
      const [key, value] = [base.orderOf(id), orderValues.values[id]];
      return key && value && joinKeyParts([key, value]);
    },
    placementOf,
  };
}

function resizeTrials(base: Trial, { partitions, partitioner }: RehearsalSettings, resizeTo: number): Trial[] {
  const apply = (count: number) => (cluster: Cluster, stream: string) =>
    applyPlan(cluster, { stream, partitions: count, partitioner, config: SCRATCH_CONFIG });
  const moving = (name: RunName, changes: Partial<Destination>): Trial => ({
    ...base,
    name,
    placementOf: undefined,
    destination: { ...base.destination, ...changes },
  });
  const plain = moving('plainResize', { midway: (cluster, name) => cluster.growTopic(name, resizeTo) });
  const stream = moving('streamResize', { kind: 'stream', create: apply(partitions), midway: apply(resizeTo) });
  // Kafka cannot take partitions away from a plain topic.
  return resizeTo > partitions ? [plain, stream] : [stream];
}

/** keylane's own run comes first. */
export function trialsFor(workload: Workload, settings: RehearsalSettings): Trial[] {
  const { maxBatch, plan, resizeTo } = settings;
  const base = keylaneTrial(workload, settings);
  const trials: Trial[] = [
    base,
    // Every record is judged against its key, whatever the consumer takes for a lane.
    { ...base, name: 'perPartition', lanes: 'partition', placementOf: undefined },
    { ...base, name: 'unordered', lanes: (id) => id, placementOf: undefined },
  ];
  if (workload.orderValues) trials.push(orderByTrial(base, workload.orderValues.values));
  if (maxBatch !== undefined) trials.push({ ...base, name: 'batches', maxBatch });
  if (plan) trials.push(planTrial(base, plan, workload));
  if (resizeTo !== undefined) trials.push(...resizeTrials(base, settings, resizeTo));
  return trials;
}
