import { KeylaneError } from '../errors.js';
import { crc32, fnv1a, type Hash, hashCode, legacyMurmur2, murmur2, rubyCrc32 } from './hashes.js';
import { isUtf8 } from './utf8.js';

/** How one family of clients places keys, in two steps so that a key is hashed once for any number of counts. */
export interface Scheme {
  readonly name: SchemeName;
  /** The best-known clients, for reports. */
  readonly usedBy: string;
  /** Schemes that share a hash share this function. */
  readonly hash: Hash;
  /** Negative only for `java-hashcode` with a hash of -2^31, which the Java producer refuses. */
  readonly reduce: (hash: number, partitions: number) => number;
  /** False for a key that these clients place at random, or cannot send. Its hash then means nothing. */
  readonly places: (bytes: Uint8Array, start?: number, end?: number) => boolean;
}

const masked = (hash: number, partitions: number): number => (hash & 0x7fffffff) % partitions;
const unsigned = (hash: number, partitions: number): number => (hash >>> 0) % partitions;
const absolute = (hash: number, partitions: number): number => Math.abs(hash) % partitions;
// Java's abs leaves -2^31 negative, and the last `| 0` turns -0 into 0.
const javaAbsolute = (hash: number, partitions: number): number => ((Math.abs(hash) | 0) % partitions) | 0;
const maskedNonZero = (hash: number, partitions: number): number => (hash & 0x7fffffff || 1) % partitions;

const anyKey: Scheme['places'] = () => true;
const nonEmpty: Scheme['places'] = (bytes, start = 0, end = bytes.length) => end > start;
const nonEmptyText: Scheme['places'] = (bytes, start, end) => nonEmpty(bytes, start, end) && isUtf8(bytes, start, end);

const DEFINITIONS = {
  java: [murmur2, masked, anyKey, 'Java, Spring, Kafka Streams, KafkaJS 2, franz-go, kafka-python, aiokafka'],
  librdkafka: [crc32, unsigned, nonEmpty, 'librdkafka, confluent-kafka (Python, Go, .NET), node-rdkafka, kcat'],
  'librdkafka-consistent': [crc32, unsigned, anyKey, 'librdkafka with partitioner=consistent'],
  'librdkafka-fnv1a': [fnv1a, absolute, anyKey, 'librdkafka with partitioner=fnv1a'],
  sarama: [fnv1a, absolute, anyKey, "Sarama, kafka-go's Hash balancer"],
  'sarama-reference': [fnv1a, masked, anyKey, "Sarama's and kafka-go's reference hash"],
  'fnv1a-unsigned': [fnv1a, unsigned, anyKey, "Sarama's WithHashUnsigned, franz-go's SaramaHasher"],
  'kafkajs-legacy': [legacyMurmur2, masked, anyKey, "KafkaJS 1, KafkaJS 2's LegacyPartitioner"],
  platformatic: [murmur2, unsigned, anyKey, '@platformatic/kafka'],
  'java-hashcode': [hashCode, javaAbsolute, isUtf8, 'Java partitioners built on String.hashCode'],
  'rdkafka-ruby-partition-key': [rubyCrc32, unsigned, nonEmptyText, 'rdkafka-ruby and Karafka with partition_key'],
  'kafka-node-keyed': [hashCode, maskedNonZero, anyKey, "kafka-node's keyed partitioner"],
} as const;

export type SchemeName = keyof typeof DEFINITIONS;

export const DEFAULT_SCHEME: SchemeName = 'java';

/** Most widely used first. */
export const SCHEME_NAMES = Object.keys(DEFINITIONS) as readonly SchemeName[];

export const SCHEMES: readonly Scheme[] = SCHEME_NAMES.map((name) => {
  const [hash, reduce, places, usedBy] = DEFINITIONS[name];
  return { name, usedBy, hash, reduce, places };
});

const BY_NAME = new Map<string, Scheme>(SCHEMES.map((scheme) => [scheme.name, scheme]));

export function schemeNamed(name: string): Scheme {
  const scheme = BY_NAME.get(name);
  if (scheme) return scheme;
  throw new KeylaneError(`There is no partitioner "${String(name)}". Choose one of: ${SCHEME_NAMES.join(', ')}.`, {
    code: 'UNKNOWN_PARTITIONER',
  });
}
