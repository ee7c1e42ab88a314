import type { Clock } from '../../clock.js';
import { formatPartition } from '../../errors.js';
import type { Commit, CommitResult, GroupDescription, JoinRequest, JoinResult, MemberIdentity } from '../group-port.js';
import type { TopicPartition } from '../port.js';
import { Group } from './group.js';
import { orError, refusal } from './refusal.js';
import type { Topics } from './topics.js';

export interface AcceptedCommit extends Commit {
  readonly group: string;
  /** The name of the client that sent it. */
  readonly client: string;
}

export interface ArrivedJoin {
  readonly group: string;
  /** The name of the client that sent it. */
  readonly client: string;
  readonly request: JoinRequest;
  /** By the cluster's monotonic clock. */
  readonly sentAtMs: number;
}

/** Every group's membership and commits. */
export class Coordinator {
  readonly commitListeners = new Set<(commit: AcceptedCommit) => void>();
  readonly joinListeners = new Set<(join: ArrivedJoin) => void>();
  readonly #groups = new Map<string, { readonly membership: Group; readonly commits: Map<string, Commit> }>();
  readonly #clock: Clock;
  readonly #topics: Topics;
  readonly #maxMetadataLength: number;

  constructor(clock: Clock, topics: Topics, maxMetadataLength: number) {
    this.#clock = clock;
    this.#topics = topics;
    this.#maxMetadataLength = maxMetadataLength;
  }

  names(): string[] {
    return [...this.#groups.keys()];
  }

  /** Creates the group if there is none. */
  group(name: string): Group {
    if (name === '') throw refusal('INVALID_GROUP_ID', 'A group without a name');
    const entry = this.#groups.get(name) ?? { membership: new Group(name, this.#clock), commits: new Map() };
    this.#groups.set(name, entry);
    return entry.membership;
  }

  join(join: ArrivedJoin): JoinResult | Promise<JoinResult> {
    for (const listener of this.joinListeners) listener(join);
    return this.group(join.group).join(join.client, join.request);
  }

  describe(group: string): GroupDescription {
    const membership = this.#groups.get(group)?.membership;
    if (!membership) return { group, state: 'Dead', protocol: '', members: [] };
    const stable = membership.state === 'Stable';
    const members = membership.members.map(({ id, clientId, request, assignment }) => ({
      memberId: id,
      instanceId: request.instanceId,
      clientId,
      host: '/127.0.0.1',
      // Kafka shows subscriptions and assignments only while the group is stable.
      topics: stable ? request.subscription.topics : [],
      partitions: stable ? assignment.partitions : [],
    }));
    return { group, state: membership.state, protocol: stable ? membership.protocol : '', members };
  }

  delete(group: string): void {
    const state = this.#groups.get(group)?.membership.state;
    if (state !== 'Empty') throw refusal(state ? 'NON_EMPTY_GROUP' : 'GROUP_ID_NOT_FOUND', `Deleting group ${group}`);
    this.#groups.delete(group);
  }

  forgetTopic(topic: string): void {
    for (const { commits } of this.#groups.values()) {
      for (const [name, commit] of commits) if (commit.topic === topic) commits.delete(name);
    }
  }

  readCommits(group: string, partitions?: readonly TopicPartition[]): Commit[] {
    const commits = this.#groups.get(group)?.commits;
    if (!commits) return [];
    return partitions ? partitions.flatMap((at) => commits.get(formatPartition(at)) ?? []) : [...commits.values()];
  }

  commit(
    group: string,
    client: string,
    member: MemberIdentity | undefined,
    commits: readonly Commit[],
  ): CommitResult[] {
    return commits.map(({ topic, partition, offset, metadata }) => {
      const commit = { topic, partition, offset, metadata };
      const outcome = orError(() => {
        this.#topics.partition(commit);
        this.group(group).checkCommit(member);
        if (metadata.length > this.#maxMetadataLength) {
          throw refusal('OFFSET_METADATA_TOO_LARGE', formatPartition(commit));
        }
        this.#groups.get(group)?.commits.set(formatPartition(commit), commit);
        for (const listener of this.commitListeners) listener({ ...commit, group, client });
      });
      return { topic, partition, ...(outcome as { error?: CommitResult['error'] }) };
    });
  }
}
