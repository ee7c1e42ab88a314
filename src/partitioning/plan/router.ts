import { isDeepStrictEqual } from 'node:util';
import type { TopicPartition, TopicSettings } from '../../cluster/port.js';
import { firstPartEnd, joinKeyParts } from '../composite-key.js';
import { placeKey } from '../partition-for.js';
import { type Scheme, schemeNamed } from '../schemes.js';
import { checkPlan } from './check.js';
import { KeyTable } from './key-table.js';
import { planKeyBytes } from './names.js';
import { findSaltBuckets, type SaltBucket } from './salt-buckets.js';
import type { CheckedPlan, Plan } from './types.js';

export interface PlanTopic extends TopicSettings {
  readonly topic: string;
  /** Undefined for the main topic. */
  readonly tenant?: string;
  readonly config: Readonly<Record<string, string>>;
}

/** Where keys go under one plan. Every method takes the key as it was sent, without salt. */
export class PlanRouter {
  readonly plan: CheckedPlan;
  /** The main topic comes first. */
  readonly topics: readonly PlanTopic[];
  /** Undefined under a custom partitioner. */
  readonly scheme: Scheme | undefined;
  readonly #tenants = new KeyTable<PlanTopic>();
  readonly #salted = new KeyTable<readonly SaltBucket[]>();

  constructor(plan: Plan) {
    this.plan = checkPlan(plan);
    const { stream, partitions, partitioner, replicationFactor, config, tenants, salt } = this.plan;
    const topics: PlanTopic[] = [{ topic: stream, partitions, replicationFactor, config: { ...config } }];
    for (const [tenant, own] of Object.entries(tenants)) {
      const topic = { replicationFactor, ...own, tenant, config: { ...config, ...own.config } };
      topics.push(topic);
      this.#tenants.add(joinKeyParts([planKeyBytes(tenant)]), topic);
    }
    this.topics = topics;
    if (typeof partitioner !== 'string') return;
    this.scheme = schemeNamed(partitioner);
    for (const [name, count] of Object.entries(salt)) {
      const key = planKeyBytes(name);
      this.#salted.add(key, findSaltBuckets(this.scheme, key, count, this.topicOf(key)));
    }
  }

  topicOf(key: Uint8Array | null): PlanTopic {
    if (key === null || this.#tenants.isEmpty) return this.topics[0];
    return this.#tenants.get(key, firstPartEnd(key)) ?? this.topics[0];
  }

  /** Undefined unless the key is salted. */
  bucketsOf(key: Uint8Array): readonly SaltBucket[] | undefined {
    return this.#salted.get(key);
  }

  /** For a key that is not salted. Undefined under a custom partitioner, and for a key that the scheme does not fix. */
  partitionOf(key: Uint8Array, topic: PlanTopic = this.topicOf(key)): number | undefined {
    const partition = this.scheme ? placeKey(this.scheme, key, topic.partitions) : -1;
    return partition < 0 ? undefined : partition;
  }

  /** Every partition that can hold the key: one, its salt buckets, or all of its topic's where none is fixed. */
  placesOf(key: Uint8Array): readonly TopicPartition[] {
    const buckets = this.bucketsOf(key);
    if (buckets) return buckets;
    const home = this.topicOf(key);
    const partition = this.partitionOf(key, home);
    if (partition !== undefined) return [{ topic: home.topic, partition }];
    return Array.from({ length: home.partitions }, (_, index) => ({ topic: home.topic, partition: index }));
  }
}

/** Whether the same record gets other key bytes. Naming the fields for the first time may hide that, so it counts. */
export function keyFieldsChanged({ key: before = [] }: Plan, { key: after = [] }: Plan): boolean {
  return before.length !== after.length || before.some((field, index) => field !== after[index]);
}

/**
 * Whether a key's order is at stake between two plans. It depends on the plans alone, since producers and consumers
 * must reach the same answer: a custom partitioner moves every key, even for a client that has the function.
 */
export function keyMoves(key: Uint8Array, from: PlanRouter, to: PlanRouter): boolean {
  if (keyFieldsChanged(from.plan, to.plan)) return true;
  const bucketsBefore = from.bucketsOf(key);
  const bucketsAfter = to.bucketsOf(key);
  if (bucketsBefore || bucketsAfter) return !sameBuckets(bucketsBefore ?? [], bucketsAfter ?? []);
  const before = from.topicOf(key);
  const after = to.topicOf(key);
  if (before.topic !== after.topic) return true;
  const { scheme } = from;
  if (scheme && scheme === to.scheme && scheme.places(key)) {
    const hash = scheme.hash(key);
    return scheme.reduce(hash, before.partitions) !== scheme.reduce(hash, after.partitions);
  }
  const partition = from.partitionOf(key, before);
  return partition === undefined || partition !== to.partitionOf(key, after);
}

function sameBuckets(before: readonly SaltBucket[], after: readonly SaltBucket[]): boolean {
  return (
    before.length === after.length &&
    before.every(({ topic, partition }, index) => topic === after[index].topic && partition === after[index].partition)
  );
}

/** Whether two plans say the same, whatever their spelling and the order of their entries. */
export function samePlan(a: Plan, b: Plan): boolean {
  return isDeepStrictEqual(checkPlan(a), checkPlan(b));
}
