import type { GroupDescription } from '../../cluster/group-port.js';
import type { TopicPartition } from '../../cluster/port.js';

export interface LagOptions {
  readonly group: string;
  /** Default: every topic that the group subscribes to or has commits on. */
  readonly topic?: string | readonly string[];
  /**
   * The time between the two looks that show what moves; 0 takes one look. Default 3,000, and 6,000 for other clients,
   * which commit less often.
   */
  readonly sampleMs?: number;
  /** Past this many records, or 128 bytes for each, the backlog is sampled. Default 500,000. */
  readonly maxRecords?: number;
}

export interface WatchLagOptions extends LagOptions {
  readonly signal?: AbortSignal;
}

/** Whether work is finished as fast as it arrives. `unknown` after one look. */
export type Trend = 'stuck' | 'falling-behind' | 'steady' | 'catching-up' | 'unknown';

/** A key's share of one partition's backlog. */
export interface KeyBacklog {
  /** As text, or `hex:…`. Null stands for all records without a key. */
  readonly key: string | null;
  readonly toDo: number;
  readonly share: number;
  /** Its oldest unfinished record. Null when sampling may have missed that. */
  readonly offset: number | null;
  readonly ageMs: number | null;
  /** Whether later records of other keys are finished, which only a keylane group can do. */
  readonly overtaken: boolean;
  /** Whether it has moved in a stream, and waits for its records in the partition that it left. */
  readonly gated: boolean;
  readonly trend: Trend;
  readonly arrivingPerSecond: number | null;
  readonly handledPerSecond: number | null;
  /** Until retention may delete its oldest unfinished record, at the present pace. Null if it never does. */
  readonly retentionInMs: number | null;
}

export interface PartitionLag extends TopicPartition {
  readonly memberId: string | null;
  readonly committed: number | null;
  readonly earliest: number;
  readonly end: number;
  /** The offset gap, as other tools show it. Without a commit it counts from the earliest record. */
  readonly lag: number;
  /** Records that are not finished. */
  readonly toDo: number;
  /** False when `toDo` and `keys` are estimated from a sample. */
  readonly exact: boolean;
  /** Whether the commit holds a keylane checkpoint. */
  readonly checkpoint: boolean;
  /** Of the committed offset. */
  readonly trend: Trend;
  /** Whether records that were there at the first look are still not reached, as when every slot is busy. */
  readonly saturated: boolean;
  /** The key of the oldest unfinished record. */
  readonly holder: KeyBacklog | null;
  /** The largest keys, and then others that are stuck. */
  readonly keys: readonly KeyBacklog[];
  /** Offsets that retention deleted before the commit passed them. */
  readonly expired: number;
  /** Whether the commit lies beyond the end of the log. */
  readonly truncated: boolean;
  /** Offsets behind a transaction that stayed open from one look to the next. */
  readonly behindTransaction: number;
}

export interface MemberLag {
  readonly memberId: string;
  readonly clientId: string;
  readonly host: string;
  /** Of all topics, whichever the report covers. */
  readonly partitions: number;
  readonly toDo: number;
  readonly idle: boolean;
}

export interface Scaling {
  readonly moreConsumersHelp: boolean;
  readonly reason:
    | 'no-backlog'
    | 'no-members'
    | 'rebalancing'
    | 'stuck'
    | 'one-key'
    | 'one-partition'
    | 'shared-member';
  /** The most that any number of consumers could shorten the backlog by, as a factor. */
  readonly bestSpeedUp: number | null;
}

export interface LagReport {
  readonly group: string;
  readonly state: GroupDescription['state'];
  /** Whose commits these are. */
  readonly client: 'keylane' | 'other' | 'mixed';
  /** What a keylane group's checkpoints keep in order: `key`, `partition`, `header:NAME` or `field:PATH`. */
  readonly orderBy: string | null;
  readonly streams: readonly { readonly stream: string; readonly epoch: number }[];
  readonly timestamp: number;
  /** The time between the two looks, or null after one. */
  readonly sampleMs: number | null;
  readonly lag: number;
  readonly toDo: number;
  readonly exact: boolean;
  readonly recordsRead: number;
  readonly members: readonly MemberLag[];
  readonly partitions: readonly PartitionLag[];
  /** Partitions without a leader. They cannot be read, and no other figure includes them. */
  readonly offline: readonly TopicPartition[];
  readonly scaling: Scaling;
}
