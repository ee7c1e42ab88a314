import { settlesWithin, sleep } from '../clock.js';
import type { TopicPartition } from '../cluster/port.js';
import { refuseChangedStreams } from '../reroute/plain-clients.js';
import type { ConsumerContext } from './context.js';
import { Intake } from './fetching/intake.js';
import { Committer } from './group/committer.js';
import { Handover } from './group/handover.js';
import { Membership, type MembershipHost } from './group/membership.js';
import type { Ownership } from './group/ownership.js';
import { findStartPositions } from './group/start-positions.js';
import { SubscribedTopics } from './group/subscribed-topics.js';
import type { Dispatcher } from './handling/dispatcher.js';
import { type OwnedPartition, partitionId, plainPartition } from './owned-partition.js';

/** Of a stop's time, this share is kept for leaving the group. */
const LEAVE_SHARE = 0.1;
const END_OFFSET_REFRESH_MS = 5000;

/** The connections and loops of a consumer, from its start to its stop. */
export class Session implements MembershipHost {
  readonly intake: Intake;
  readonly committer: Committer;

  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  readonly #ownership: Ownership;
  readonly #topics: SubscribedTopics;
  readonly #membership: Membership;
  readonly #handover: Handover;
  readonly #stopping = new AbortController();
  #onJoined: (() => void) | undefined;
  #isIdle = false;

  constructor(context: ConsumerContext, dispatcher: Dispatcher, ownership: Ownership) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.#ownership = ownership;
    this.intake = new Intake(context, dispatcher);
    this.#topics = new SubscribedTopics(context);
    this.#membership = new Membership(context, this.#topics, this);
    this.committer = new Committer(context, this.#membership);
    this.#handover = new Handover(context, dispatcher, this.committer, () => this.intake.poll());
  }

  get memberId(): string | undefined {
    return this.#membership.identity?.memberId;
  }

  /** Resolves once the member has joined. */
  async start(): Promise<void> {
    const { cluster, rules, ordering, fail } = this.#context;
    await rules?.start({
      identity: ordering.identity,
      gatesChanged: () => {
        this.#dispatcher.flow.reviewGates();
        this.#dispatcher.fill();
      },
      topicsChanged: () => this.#membership.checkTopics(),
      commitSoon: () => void this.committer.commit(),
    });
    const names = await this.#topics.start();
    if (!rules) await refuseChangedStreams(cluster, names);
    await this.#dispatcher.failures.deadLetters.start();
    if (this.#stopping.signal.aborted) return this.#closeAll();
    this.#followEndOffsets();
    await new Promise<void>((resolve) => {
      this.#onJoined = resolve;
      this.#membership.run().catch(fail);
    });
  }

  async stop(timeoutMs: number): Promise<void> {
    const { clock, partitions, reporter } = this.#context;
    const deadlineMs = clock.monotonicMs() + timeoutMs;
    this.#stopping.abort();
    await this.#release([...partitions.values()], timeoutMs * (1 - LEAVE_SHARE));
    const leaving = this.#membership.leave().catch((error) => {
      reporter.logger.info(`Leaving the group failed, so it waits for the session to time out: ${error.message}`);
    });
    // Timers fire late, and the stop must end within its time.
    await settlesWithin(clock, (deadlineMs - clock.monotonicMs()) / 2, leaving);
    await this.#closeAll();
  }

  async take(partitions: readonly TopicPartition[], added: readonly string[], isCurrent: () => boolean): Promise<void> {
    if (partitions.length === 0 || this.#stopping.signal.aborted) return;
    const positions = await findStartPositions(this.#context, partitions, added);
    if (!isCurrent() || this.#stopping.signal.aborted) return;
    this.#ownership.open(positions);
    // Until the start position is committed, a restart from `latest` would skip what came meanwhile.
    const committing = this.committer.commit();
    this.intake.poll();
    await committing;
  }

  release(partitions: readonly TopicPartition[]): Promise<void> {
    const owned = partitions.flatMap((at) => this.#context.partitions.get(partitionId(at)) ?? []);
    return this.#release(owned, this.#context.settings.drainTimeoutMs);
  }

  loseAll(): void {
    this.#dispatcher.leaseEndMs = Number.NEGATIVE_INFINITY;
    this.#ownership.close([...this.#context.partitions.values()], true);
  }

  renewLease(untilMs: number): void {
    this.#dispatcher.leaseEndMs = Math.max(this.#dispatcher.leaseEndMs, untilMs);
    this.#dispatcher.fill();
  }

  joined(isFinal: boolean, topics: readonly string[]): void {
    const { partitions, directory, settings, reporter } = this.#context;
    const count = topics.reduce((sum, name) => sum + (directory.topic(name)?.partitions.length ?? 0), 0);
    const isIdle = isFinal && partitions.size === 0 && count > 0 && !this.#stopping.signal.aborted;
    if (isIdle && !this.#isIdle) {
      const message =
        `This member of group ${settings.group} is idle: other members hold all ${count} partitions, and each goes to one member. ` +
        'It takes over if one leaves. For more throughput, raise concurrency or add partitions.';
      reporter.logger.warn(message);
      reporter.emit('idle', { message });
    }
    this.#isIdle = isIdle;
    this.#onJoined?.();
  }

  async #release(owned: readonly OwnedPartition[], timeoutMs: number): Promise<void> {
    if (owned.length === 0) return;
    await this.#handover.run(owned, timeoutMs);
    this.#ownership.close(owned, false);
    this.intake.poll();
  }

  /** Partitions that are paused or have no room are not fetched, and their backlog would seem to stand still. */
  async #followEndOffsets(): Promise<void> {
    const { cluster, clock, partitions, settings, budget } = this.#context;
    const { signal } = this.#stopping;
    for (
      await sleep(clock, END_OFFSET_REFRESH_MS, signal);
      !signal.aborted;
      await sleep(clock, END_OFFSET_REFRESH_MS, signal)
    ) {
      const unread = [...partitions.values()].filter(
        ({ mayStart, lanes }) =>
          !mayStart || lanes.parked.size > 0 || budget.readRoom(lanes.bytes) < budget.worthFetching,
      );
      if (unread.length === 0) continue;
      // Fetches and heartbeats report a cluster that is out of reach.
      const ends = await cluster.listOffsets(unread.map(plainPartition), 'latest', settings.isolation).catch(() => []);
      for (const [index, { offset }] of ends.entries()) unread[index].endOffset = offset;
    }
  }

  async #closeAll(): Promise<void> {
    this.#membership.close();
    this.committer.close();
    this.intake.close();
    this.#dispatcher.close();
    this.#context.rules?.stop();
    this.#onJoined?.();
    await this.#dispatcher.failures.deadLetters.close();
  }
}
