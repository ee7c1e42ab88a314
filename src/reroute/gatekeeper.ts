import type { Timer } from '../clock.js';
import type { Cluster, PartitionOffset, StoredRecord, TopicPartition } from '../cluster/port.js';
import { type Checkpoint, settledBelow } from '../consumer/checkpoint/checkpoint.js';
import { identityHash } from '../consumer/ordering.js';
import type { StreamHost } from '../consumer/stream-rules.js';
import { messageOf } from '../errors.js';
import type { Logger } from '../logger.js';
import { isGateOpen } from './gate.js';
import { GroupProgress, lastCuts } from './group-progress.js';
import type { StreamHistory } from './history.js';
import type { StreamPart } from './stream-part.js';

/** Between reads of the commits: while a record waits here, while one may wait in another member, and otherwise. */
const POLL_MS = { gated: 50, ownCutAhead: 200, followedCutAhead: 5000 } as const;

/** With a buffer full of gated keys, commits and reviews must not take the time from the keys that are waited for. */
const REST_PER_WORK = 5;

/** Keeps one member's gates: it follows the commits below the stream's cuts, and hurries its own member's. */
export class Gatekeeper {
  readonly #cluster: Cluster;
  readonly #history: StreamHistory;
  readonly #part: StreamPart;
  readonly #host: StreamHost;
  readonly #logger: Logger;
  #progress = new GroupProgress();
  #readers = new Map<string, string>();
  /** The cuts that some group has yet to pass. While there is none, no gate is looked at. */
  #ahead: PartitionOffset[] = [];
  #aheadOfEpoch = -1;
  #isAnyGated = false;
  #isPolling = false;
  #isStopped = false;
  #lastFailure = '';
  #timer: Timer | undefined;

  constructor(cluster: Cluster, history: StreamHistory, part: StreamPart, host: StreamHost, logger: Logger) {
    this.#cluster = cluster;
    this.#history = history;
    this.#part = part;
    this.#host = host;
    this.#logger = logger;
  }

  isOpen(at: TopicPartition, record: StoredRecord & { readonly key: Buffer }, hash: number, epoch: number): boolean {
    this.followHistory();
    if (this.#ahead.length === 0) return true;
    const { identity } = this.#host;
    const isOpen = isGateOpen(this.#history, at, record.key, epoch, (place, offset, key) => {
      const checkpoint = this.#progress.checkpoint(place);
      if ((checkpoint?.offset ?? 0) >= offset) return true;
      if (key === undefined || checkpoint?.identity !== identity) return false;
      return settledBelow(checkpoint, key === record.key ? hash : identityHash(identity, { ...record, key })) >= offset;
    });
    if (!isOpen && !this.#isAnyGated) {
      this.#isAnyGated = true;
      this.#pollAfter(POLL_MS.gated);
    }
    return isOpen;
  }

  followHistory(): void {
    if (this.#aheadOfEpoch === this.#history.current.number) return;
    this.#aheadOfEpoch = this.#history.current.number;
    this.#readers = this.#part.readersOf(this.#history);
    this.#ahead = lastCuts(this.#history);
    this.#pollAfter(0);
  }

  /** The group may have been reset while this member was out of it. */
  forget(): void {
    this.#progress = new GroupProgress();
    this.#aheadOfEpoch = -1;
    this.followHistory();
  }

  committed(at: TopicPartition, checkpoint: Checkpoint): void {
    this.#progress.note(at, checkpoint);
  }

  stop(): void {
    this.#isStopped = true;
    this.#timer?.cancel();
  }

  #pollAfter(delayMs: number): void {
    if (this.#isPolling || this.#isStopped || this.#ahead.length === 0) return;
    this.#timer?.cancel();
    this.#timer = this.#cluster.clock.after(delayMs, () => void this.#poll());
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    const progress = this.#progress;
    const groups = new Set(this.#ahead.map((cut) => this.#readerOf(cut)));
    let busyMs = groups.has(this.#part.group) ? this.#timed(() => this.#host.commitSoon()) : 0;
    await Promise.all([...groups].map((group) => this.#read(progress, group)));
    if (this.#isStopped) return;
    this.#ahead = this.#ahead.filter((cut) => !this.#progress.hasPassed(cut));
    const wasAnyGated = this.#isAnyGated;
    this.#isAnyGated = false;
    if (wasAnyGated) busyMs += this.#timed(() => this.#host.gatesChanged());
    this.#isPolling = false;
    const isOwnCutAhead = this.#ahead.some((cut) => this.#readerOf(cut) === this.#part.group);
    const pauseMs = POLL_MS[this.#isAnyGated ? 'gated' : isOwnCutAhead ? 'ownCutAhead' : 'followedCutAhead'];
    this.#pollAfter(Math.max(pauseMs, Math.min(busyMs * REST_PER_WORK, POLL_MS.followedCutAhead)));
  }

  #timed(work: () => void): number {
    const beganMs = this.#cluster.clock.monotonicMs();
    work();
    return this.#cluster.clock.monotonicMs() - beganMs;
  }

  async #read(progress: GroupProgress, group: string): Promise<void> {
    const cuts = this.#ahead.filter((cut) => this.#readerOf(cut) === group);
    try {
      await progress.read(this.#cluster, this.#history, group, cuts);
    } catch (error) {
      const failure = `Keys that have moved wait, as the commits of group "${group}" cannot be read: ${messageOf(error)}`;
      if (failure !== this.#lastFailure && !this.#isStopped) this.#logger.warn(failure);
      this.#lastFailure = failure;
    }
  }

  #readerOf({ topic }: TopicPartition): string {
    return this.#readers.get(topic) ?? this.#part.group;
  }
}
