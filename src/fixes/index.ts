export { type Coalescer, type CoalescerOptions, type CoalescerStats, createCoalescer } from './coalescer.js';
export {
  type Combiner,
  type CombinerOptions,
  createCombiner,
  type PartialResult,
  type PartialStore,
} from './merge/combiner.js';
export { createMergingConsumer, type MergingConsumerOptions } from './merge/merging-consumer.js';
export { type PostgresPartialStore, postgresPartialStore } from './merge/postgres-partials.js';
export type { SequenceGap } from './merge/send-order-rules.js';
export type { SqlClient, SqlPool } from './postgres.js';
export { createRekeyer, type RekeyerOptions } from './rekeyer.js';
export { type RecordSource, sourceOf } from './source-header.js';
export {
  createVersionGuard,
  type GuardedWrite,
  type VersionGuard,
  type VersionGuardOptions,
  type WriteOutcome,
} from './version-guard.js';
export { compareVersions, type Version } from './versions.js';
