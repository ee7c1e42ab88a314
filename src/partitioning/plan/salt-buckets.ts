import type { Scheme } from '../schemes.js';

export interface SaltBucket {
  readonly topic: string;
  readonly partition: number;
  /** `key:suffix`, which the plan's partitioner puts on `partition`. */
  readonly key: Buffer;
}

/** An even hash leaves a given partition unreached after this many tries per partition once in e^40 times. */
const TRIES_PER_PARTITION = 40;
/** String.hashCode gives neighbouring suffixes neighbouring hashes, so it needs a few digits to reach everywhere. */
const MIN_TRIES = 20_000;

/**
 * Tries the suffixes 0, 1, 2… and keeps each that reaches a new partition, since `0…count-1` alone collide.
 * Returns fewer than `count` where the scheme cannot reach that many.
 */
export function findSaltBuckets(
  scheme: Scheme,
  key: Uint8Array,
  count: number,
  { topic, partitions }: { readonly topic: string; readonly partitions: number },
): SaltBucket[] {
  const buckets = new Map<number, SaltBucket>();
  const tries = Math.max(MIN_TRIES, partitions * TRIES_PER_PARTITION);
  for (let suffix = 0; suffix < tries && buckets.size < count; suffix++) {
    const salted = Buffer.concat([key, Buffer.from(`:${suffix}`)]);
    if (!scheme.places(salted)) break;
    const partition = scheme.reduce(scheme.hash(salted), partitions);
    if (partition >= 0 && !buckets.has(partition)) buckets.set(partition, { topic, partition, key: salted });
  }
  return [...buckets.values()];
}
