import { backoffMs } from '../../clock.js';
import type { Assignment, GroupChannel, JoinResult, MemberIdentity } from '../../cluster/group-port.js';
import { isRetriable, type TopicPartition } from '../../cluster/port.js';
import { hasCode } from '../../errors.js';
import { STREAM_PROTOCOL } from '../../reroute/names.js';
import type { ConsumerContext } from '../context.js';
import { partitionId, plainPartition } from '../owned-partition.js';
import { Wakeup } from '../wakeup.js';
import { assignPartitions, KEYLANE_PROTOCOL, SHARED_PROTOCOLS } from './assignors.js';
import { type HeartbeatHost, Heartbeats } from './heartbeats.js';
import { encodeLeaderNote, readLeaderNote } from './leader-note.js';
import type { SubscribedTopics } from './subscribed-topics.js';

const TOPIC_CHECK_MS = 5000;
/** Beyond the drain: time to notice the rebalance and to join. */
const REBALANCE_MARGIN_MS = 35_000;
const FAILURES_BEFORE_REPORT = 6;

type Joined = Extract<JoinResult, { kind: 'joined' }>;

export interface MembershipHost {
  /** `isCurrent` turns false when the member loses its place meanwhile. */
  take(partitions: readonly TopicPartition[], added: readonly string[], isCurrent: () => boolean): Promise<void>;
  /** Drains, commits and forgets. */
  release(partitions: readonly TopicPartition[]): Promise<void>;
  /** Forgets everything without a commit, since others may own it by now. */
  loseAll(): void;
  renewLease(untilMs: number): void;
  /** `isFinal` unless another round must follow. */
  joined(isFinal: boolean, topics: readonly string[]): void;
}

/** Joins the group and follows its rebalances. */
export class Membership implements HeartbeatHost {
  identity: MemberIdentity | undefined;
  /** For commits and heartbeats, which must not queue behind a waiting join. */
  readonly sideChannel: GroupChannel;

  readonly #context: ConsumerContext;
  readonly #host: MembershipHost;
  readonly #topics: SubscribedTopics;
  readonly #joinChannel: GroupChannel;
  readonly #heartbeats: Heartbeats;
  readonly #wakeup: Wakeup;
  #memberId = '';
  #isEager = false;
  #mustJoin = true;
  #stopped = false;
  #topicsMayHaveChanged = false;
  #shape = '';
  /** When to start the follow-up round, should the member that owes it have died and come back as a static one. */
  #followUpAtMs: number | undefined;
  /** An identity that a join is replacing; refusals of it mean nothing. */
  #outgoing: MemberIdentity | undefined;
  /** The last identity that got its assignment. */
  #synced: MemberIdentity | undefined;
  /** When the member last owed the coordinator neither a join nor a sync. */
  #settledAtMs = Number.NEGATIVE_INFINITY;

  constructor(context: ConsumerContext, topics: SubscribedTopics, host: MembershipHost) {
    this.#context = context;
    this.#topics = topics;
    this.#host = host;
    this.#wakeup = new Wakeup(context.clock);
    this.#joinChannel = context.cluster.openGroup(context.settings.group);
    this.sideChannel = context.cluster.openGroup(context.settings.group, context.settings);
    this.#heartbeats = new Heartbeats(context, this.sideChannel, this);
  }

  get expectsRebalance(): boolean {
    return this.#followUpAtMs !== undefined;
  }

  get #rebalanceTimeoutMs(): number {
    return this.#context.settings.drainTimeoutMs + REBALANCE_MARGIN_MS;
  }

  async run(): Promise<void> {
    let failures = 0;
    while (!this.#stopped) {
      try {
        if (this.#mustJoin) await this.#rebalance();
        else await this.#watchTopics();
        failures = 0;
      } catch (error) {
        if (this.#stopped) return;
        if (this.#followCoordinator(error) && ++failures < FAILURES_BEFORE_REPORT) continue;
        if (++failures >= FAILURES_BEFORE_REPORT) {
          this.#context.reporter.trouble(
            'GROUP_UNREACHABLE',
            `Reaching group ${this.#context.settings.group} failed`,
            error,
          );
        }
        await this.#wakeup.wait(backoffMs(failures, 50, 2000));
      }
    }
  }

  checkTopics(): void {
    this.#topicsMayHaveChanged = true;
    this.#wakeup.wake();
  }

  /** For a commit that the coordinator refused: the heartbeat finds out what that means. */
  verify(): void {
    this.#heartbeats.beatNow();
  }

  confirmed(identity: MemberIdentity, sentAtMs: number, isRebalancing: boolean): void {
    if (identity !== this.identity) return;
    if (identity === this.#synced && !isRebalancing) this.#settledAtMs = sentAtMs;
    // A round that times out drops a member whose join or sync has not arrived, however well its heartbeats go.
    const roundEndMs = this.#settledAtMs + this.#rebalanceTimeoutMs;
    this.#host.renewLease(Math.min(sentAtMs + this.#context.settings.sessionTimeoutMs, roundEndMs));
  }

  refused(identity: MemberIdentity, error: unknown): void {
    if (identity === this.identity && identity !== this.#outgoing) this.#followCoordinator(error);
  }

  /** A static member stays in the group, so that its restart moves nothing. */
  async leave(): Promise<void> {
    this.#stop();
    const { instanceId } = this.#context.settings;
    if (this.#memberId === '' || instanceId !== undefined) return;
    await this.sideChannel.leave({
      memberId: this.#memberId,
      instanceId: null,
      generation: this.identity?.generation ?? -1,
    });
  }

  close(): void {
    this.#stop();
    this.sideChannel.close();
  }

  #stop(): void {
    this.#stopped = true;
    this.#heartbeats.stop();
    this.#joinChannel.close();
    this.#wakeup.wake();
  }

  /** Returns whether the error asks for a join, and throws one that no retry can mend. */
  #followCoordinator(error: unknown): boolean {
    if (hasCode(error, 'UNKNOWN_MEMBER_ID', 'ILLEGAL_GENERATION', 'FENCED_INSTANCE_ID')) {
      if (!hasCode(error, 'ILLEGAL_GENERATION')) this.#memberId = '';
      this.identity = undefined;
      this.#host.loseAll();
      if (hasCode(error, 'FENCED_INSTANCE_ID')) throw error;
    } else if (!hasCode(error, 'REBALANCE_IN_PROGRESS')) {
      if (isRetriable(error)) return false;
      throw error;
    }
    this.#mustJoin = true;
    this.#wakeup.wake();
    return true;
  }

  async #watchTopics(): Promise<void> {
    if (!this.#topicsMayHaveChanged) await this.#wakeup.wait(TOPIC_CHECK_MS);
    if (this.#mustJoin || this.#stopped) return;
    this.#topicsMayHaveChanged = false;
    // Apart from the loop, since a slow reply must not delay a join.
    this.#compareTopics().catch((error) => {
      if (!this.#stopped) this.#context.reporter.trouble('METADATA_FAILED', 'Looking up the topics failed', error);
    });
    if (this.#context.clock.monotonicMs() > (this.#followUpAtMs ?? Number.POSITIVE_INFINITY)) this.#mustJoin = true;
  }

  async #compareTopics(): Promise<void> {
    const names = await this.#topics.names();
    await this.#topics.describe(names);
    if (this.#topics.shapeOf(names) === this.#shape || this.#outgoing === this.identity) return;
    this.#mustJoin = true;
    this.#wakeup.wake();
  }

  #owned(): TopicPartition[] {
    return [...this.#context.partitions.values()].map(plainPartition);
  }

  async #rebalance(): Promise<void> {
    const { clock, settings } = this.#context;
    // Other clients' eager leaders hand partitions out without asking who still works on them. Even a cooperative
    // round says nothing of the next: the assignor is put to the vote each time.
    if (this.#isEager) await this.#host.release(this.#owned());
    const names = await this.#topics.names();
    await this.#topics.describe(names);
    this.#shape = this.#topics.shapeOf(names);

    this.#outgoing = this.identity;
    const joined = await this.#join(names);
    const identity = {
      memberId: joined.memberId,
      instanceId: settings.instanceId ?? null,
      generation: joined.generation,
    };
    this.identity = identity;
    this.#outgoing = identity;
    this.#isEager = SHARED_PROTOCOLS.includes(joined.protocol);
    const assignments = await this.#assign(joined);
    const sentAtMs = clock.monotonicMs();
    const assignment = await this.#joinChannel.sync(identity, assignments);
    this.#outgoing = undefined;
    this.#mustJoin = false;
    this.#synced = identity;
    this.confirmed(identity, sentAtMs, false);
    await this.#adopt(identity, assignment, names).catch((error) => {
      this.#mustJoin = true;
      throw error;
    });
  }

  async #join(topics: readonly string[]): Promise<Joined> {
    const { settings, rules } = this.#context;
    for (;;) {
      const result = await this.#joinChannel.join({
        memberId: this.#memberId,
        instanceId: settings.instanceId ?? null,
        sessionTimeoutMs: settings.sessionTimeoutMs,
        rebalanceTimeoutMs: this.#rebalanceTimeoutMs,
        protocols: [...(rules ? [STREAM_PROTOCOL] : []), KEYLANE_PROTOCOL, ...SHARED_PROTOCOLS],
        subscription: { topics, owned: this.#owned(), generation: this.identity?.generation ?? -1 },
      });
      this.#memberId = result.memberId;
      if (result.kind === 'joined') return result;
    }
  }

  async #assign({ protocol, members }: Joined): Promise<Map<string, Assignment>> {
    if (members.length === 0) return new Map();
    const names = [...new Set(members.flatMap(({ subscription }) => subscription.topics))].sort();
    const topics = await this.#topics.describe(names);
    const allAdded = await this.#topics.added(topics);
    const { byMember, withheld } = assignPartitions(protocol, members, topics, this.#context.rules?.needsSoleOwner);
    return new Map(
      [...byMember].map(([memberId, partitions]) => {
        const added = partitions.map(partitionId).filter((id) => allAdded.has(id));
        return [memberId, { partitions, userData: encodeLeaderNote({ withheld, added }) }];
      }),
    );
  }

  async #adopt(identity: MemberIdentity, assignment: Assignment, names: readonly string[]): Promise<void> {
    const { clock, settings, partitions } = this.#context;
    const { withheld, added } = readLeaderNote(assignment.userData);
    this.#followUpAtMs = withheld ? clock.monotonicMs() + settings.drainTimeoutMs : undefined;
    this.#heartbeats.beatNow();
    // KafkaJS leaders deal out their own topics, whatever a member asked for.
    const assigned = assignment.partitions.filter(({ topic }) => names.includes(topic));
    const kept = new Set(assigned.map(partitionId));
    const revoked = this.#owned().filter((at) => !kept.has(partitionId(at)));
    const gained = assigned.filter((at) => !partitions.has(partitionId(at)));
    const releasing = this.#host.release(revoked);
    await this.#host.take(gained, added, () => this.identity === identity).finally(() => releasing);
    if (revoked.length > 0) this.#mustJoin = true;
    if (this.identity === identity) this.#host.joined(!withheld && revoked.length === 0, names);
  }
}
