import { KeylaneError } from '../errors.js';
import { invalidOption } from '../option-checks.js';
import { formatKey } from './key-text.js';
import { checkPartition, noFixedPartition, placeKey } from './partition-for.js';
import { PlanRouter } from './plan/router.js';
import type { Plan } from './plan/types.js';
import { DEFAULT_SCHEME, type Scheme, type SchemeName, schemeNamed } from './schemes.js';
import { utf8Bytes } from './utf8.js';

type ClientKey = string | Uint8Array | null | undefined;

/** What KafkaJS shows a partitioner. */
export interface KafkaJsRecord {
  readonly topic: string;
  readonly partitionMetadata: readonly { readonly partitionId: number; readonly leader: number }[];
  readonly message: { readonly key?: ClientKey; readonly partition?: number | null };
}

/** What `@platformatic/kafka` knows of the cluster, which before its first send is nothing. */
export interface PlatformaticContext {
  readonly metadata?: { readonly topics: ReadonlyMap<string, { readonly partitionsCount: number }> };
}

/** Above every hash, so that a scheme's result survives a later remainder by the real count. */
const UNKNOWN_COUNT = 2 ** 32;

const bytesOf = (key: ClientKey): Uint8Array | null => (typeof key === 'string' ? utf8Bytes(key) : (key ?? null));

function planMismatch(message: string): KeylaneError {
  return new KeylaneError(message, { code: 'PLAN_MISMATCH' });
}

/** Places another client's records. Topics outside a plan get the plan's scheme. */
class ClientPlacement {
  readonly #scheme: Scheme;
  readonly #router: PlanRouter | undefined;
  readonly #turns = new Map<unknown, number>();

  constructor(placement: SchemeName | Plan) {
    this.#router = typeof placement === 'string' ? undefined : new PlanRouter(placement);
    const scheme = typeof placement === 'string' ? schemeNamed(placement) : this.#router?.scheme;
    if (!scheme) throw planMismatch('This plan has a custom partitioner. Give your client that function instead.');
    this.#scheme = scheme;
  }

  /** Counts up for each subject, from a start that keeps short-lived producers apart. */
  nextTurn(subject: unknown): number {
    const turn = (this.#turns.get(subject) ?? Date.now()) + 1;
    this.#turns.set(subject, turn);
    return turn;
  }

  /** `seenCount` is only compared with the plan. */
  partitionOf(topic: string, key: Uint8Array, partitions: number, seenCount: number | undefined): number {
    const router = this.#router;
    if (router?.topics.some((planned) => planned.topic === topic)) {
      const home = router.topicOf(key);
      if (home.topic !== topic) {
        throw planMismatch(
          `The plan puts key ${formatKey(key)} in ${home.topic}, not ${topic}. Choose each record's topic with topicChooser.`,
        );
      }
      if (seenCount !== undefined && seenCount !== home.partitions) {
        throw planMismatch(
          `${topic} has ${seenCount} partitions, but the plan says ${home.partitions}. Use the plan in force.`,
        );
      }
      const buckets = router.bucketsOf(key);
      if (buckets) return buckets[this.nextTurn(buckets) % buckets.length].partition;
    }
    const partition = placeKey(this.#scheme, key, partitions);
    if (partition < 0) throw noFixedPartition(this.#scheme, key);
    return partition;
  }
}

/** For KafkaJS: `kafka.producer({ createPartitioner: kafkaJsPartitioner('librdkafka') })`. */
export function kafkaJsPartitioner(
  placement: SchemeName | Plan = DEFAULT_SCHEME,
): () => (record: KafkaJsRecord) => number {
  const client = new ClientPlacement(placement);
  return () =>
    ({ topic, partitionMetadata, message }) => {
      const key = bytesOf(message.key);
      const count = partitionMetadata.length;
      if (message.partition != null) return checkPartition(message.partition, count, key, 'The message');
      if (key !== null) return client.partitionOf(topic, key, count, count);
      const led = partitionMetadata.filter(({ leader }) => leader >= 0);
      const choices = led.length > 0 ? led : partitionMetadata;
      return choices[client.nextTurn(topic) % choices.length].partitionId;
    };
}

/** For `@platformatic/kafka`: `new Producer({ partitioner: platformaticPartitioner(), … })`. */
export function platformaticPartitioner(
  placement: SchemeName | Plan = DEFAULT_SCHEME,
): (message: { readonly topic: string }, key: ClientKey, context?: PlatformaticContext) => number {
  const client = new ClientPlacement(placement);
  // This client takes the result modulo the count itself, from metadata that may be newer than what it shows here.
  return ({ topic }, given, context) => {
    const key = bytesOf(given);
    if (key === null) return client.nextTurn(topic);
    return client.partitionOf(topic, key, UNKNOWN_COUNT, context?.metadata?.topics.get(topic)?.partitionsCount);
  };
}

/** A partitioner cannot choose a topic. The function that this returns does: a tenant's own, or else the main one. */
export function topicChooser(plan: Plan): (key: ClientKey) => string {
  const router = new PlanRouter(plan);
  return (key) => router.topicOf(bytesOf(key)).topic;
}

const LIBRDKAFKA_PARTITIONERS: Partial<Record<SchemeName, string>> = {
  java: 'murmur2_random',
  librdkafka: 'consistent_random',
  'librdkafka-consistent': 'consistent',
  'librdkafka-fnv1a': 'fnv1a_random',
  sarama: 'fnv1a_random',
};

/** Settings under which a client built on librdkafka places keys as the scheme does, and keeps their order on retries. */
export function librdkafkaSettings(scheme: SchemeName = DEFAULT_SCHEME): {
  readonly partitioner: string;
  readonly 'enable.idempotence': true;
} {
  const partitioner = LIBRDKAFKA_PARTITIONERS[schemeNamed(scheme).name];
  if (partitioner) return { partitioner, 'enable.idempotence': true };
  throw invalidOption('scheme', `one that librdkafka has: ${Object.keys(LIBRDKAFKA_PARTITIONERS).join(', ')}`, scheme);
}
