import type { TopicPartition } from '../cluster/port.js';
import type { KeylaneError } from '../errors.js';
import type { Checkpoint } from './checkpoint/checkpoint.js';
import type { BufferBudget } from './lanes/buffer-budget.js';
import type { Lane } from './lanes/lane.js';
import { PartitionLanes } from './lanes/partition-lanes.js';
import type { Ordering } from './ordering.js';

/** Why a partition does no more until the user steps in. */
export interface PartitionStop {
  readonly error: KeylaneError;
  /** Where accepting the loss goes on from. */
  readonly resumeAt: number;
  /** `expired` keeps what is in the buffer; `restart` begins the partition anew. */
  readonly remedy: 'expired' | 'restart';
}

/** One spell of owning a partition. A partition that is assigned again gets a new one, so stale replies find it closed. */
export class OwnedPartition implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly lanes: PartitionLanes;
  /** Lanes that came up while the partition could start nothing. */
  readonly held: Lane[] = [];

  paused = false;
  /** `catchingUp` still starts buffered records, so that the last checkpoint has room for all that is finished. */
  phase: 'active' | 'draining' | 'catchingUp' | 'closed' = 'active';
  stop: PartitionStop | undefined = undefined;
  running = 0;
  endOffset: number;
  lastReadTimestamp: number | undefined = undefined;
  committedOffset: number | undefined = undefined;
  committedRevision = -1;
  /** No checkpoint may end below one that was sent: a gate that opened on it must stay open. */
  minCheckpointEnd: number;

  constructor(at: TopicPartition, ordering: Ordering, budget: BufferBudget, start: Checkpoint) {
    this.topic = at.topic;
    this.partition = at.partition;
    this.endOffset = start.end;
    this.minCheckpointEnd = start.end;
    this.lanes = new PartitionLanes(this, ordering, budget, start);
  }

  get closed(): boolean {
    return this.phase === 'closed';
  }

  get mayStart(): boolean {
    return (this.phase === 'active' || this.phase === 'catchingUp') && !this.paused && this.stop === undefined;
  }
}

export function partitionId({ topic, partition }: TopicPartition): string {
  return `${partition}:${topic}`;
}

export function plainPartition({ topic, partition }: TopicPartition): TopicPartition {
  return { topic, partition };
}
