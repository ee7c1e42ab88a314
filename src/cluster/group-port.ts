import type { ClusterError, PartitionOffset, TopicPartition } from './port.js';

/** `offset` is the next one to read. */
export interface Commit extends PartitionOffset {
  /** Empty when there is none. */
  readonly metadata: string;
}

export interface CommitResult extends TopicPartition {
  readonly error?: ClusterError;
}

export interface Subscription {
  readonly topics: readonly string[];
  /** What the member still works on. Members of other clients that rebalance eagerly own nothing here. */
  readonly owned: readonly TopicPartition[];
  /** The generation in which `owned` was assigned, or -1. */
  readonly generation: number;
}

export interface Assignment {
  readonly partitions: readonly TopicPartition[];
  readonly userData: Buffer | null;
}

export interface MemberIdentity {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly generation: number;
}

export interface JoinRequest {
  /** Empty for a new member. */
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  /** Assignor names, the preferred one first. */
  readonly protocols: readonly string[];
  readonly subscription: Subscription;
}

export interface JoinedMember {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly subscription: Subscription;
}

export type JoinResult =
  /** Join again with this id. Knowing it lets a member leave while its first join still waits. */
  | { readonly kind: 'memberIdRequired'; readonly memberId: string }
  | {
      readonly kind: 'joined';
      readonly memberId: string;
      readonly generation: number;
      readonly protocol: string;
      /** Empty unless this member leads and must assign. */
      readonly members: readonly JoinedMember[];
    };

/**
 * One member's own connection to its coordinator, speaking Kafka's classic group protocol. Requests are answered in
 * order, so a waiting join delays what follows. Each call is one attempt and rejects with a ClusterError; after a
 * retriable one the next call finds the coordinator again.
 */
export interface GroupChannel {
  join(request: JoinRequest): Promise<JoinResult>;
  /** The leader passes every member's assignment, the others an empty map. */
  sync(member: MemberIdentity, assignments: ReadonlyMap<string, Assignment>): Promise<Assignment>;
  heartbeat(member: MemberIdentity): Promise<void>;
  /** Results are in the order of `commits`. A refusal is a result; only a missing reply rejects. */
  commit(member: MemberIdentity, commits: readonly Commit[]): Promise<CommitResult[]>;
  leave(member: MemberIdentity): Promise<void>;
  /** Rejects what is in flight. Nothing reconnects afterwards. */
  close(): void;
}

export interface GroupMember {
  readonly memberId: string;
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly host: string;
  readonly topics: readonly string[];
  readonly partitions: readonly TopicPartition[];
}

export interface GroupDescription {
  readonly group: string;
  readonly state: 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable' | 'Dead';
  /** The assignor in use, or empty. */
  readonly protocol: string;
  readonly members: readonly GroupMember[];
}
