import type { Clock } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import type { TopicDirectory } from '../cluster/topic-directory.js';
import type { RecordDecoder } from './handling/record-decoder.js';
import type { BufferBudget } from './lanes/buffer-budget.js';
import type { Ordering } from './ordering.js';
import type { OwnedPartition } from './owned-partition.js';
import type { Reporter } from './reporter.js';
import type { Settings } from './settings.js';
import type { StreamRules } from './stream-rules.js';

/** What the parts of one consumer share. */
export interface ConsumerContext {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly settings: Settings;
  readonly reporter: Reporter;
  readonly ordering: Ordering;
  readonly decoder: RecordDecoder;
  readonly budget: BufferBudget;
  readonly directory: TopicDirectory;
  /** By `partitionId`. */
  readonly partitions: Map<string, OwnedPartition>;
  readonly rules: StreamRules | undefined;
  /** Stops the consumer on a fault that no retry can mend. */
  fail(error: unknown): void;
}
