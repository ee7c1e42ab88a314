import type { Clock, Timer } from '../../clock.js';
import { formatPartition } from '../../errors.js';
import type { Isolation, PartitionInfo, TopicPartition } from '../port.js';
import { PartitionLog } from './partition-log.js';
import { ProducerSequences } from './producer-sequences.js';
import { refusal } from './refusal.js';

export interface LeaderMove {
  /** Default: the next replica. */
  readonly to?: number;
  /** The partition has no leader for this long first. */
  readonly leaderlessMs?: number;
  /** The old leader does not hear of the move for this long: it serves its old log end and metadata, and takes no write. */
  readonly staleMs?: number;
}

interface DeposedLeader {
  readonly info: PartitionInfo;
  readonly endOffsets: Readonly<Record<Isolation, number>>;
}

/** A log, and what each broker believes about who leads it. */
export class Partition {
  readonly log = new PartitionLog();
  readonly sequences = new ProducerSequences();
  /** Waiting fetches. */
  readonly watchers = new Set<() => void>();
  readonly at: TopicPartition;
  readonly #deposed = new Map<number, DeposedLeader>();
  #info: PartitionInfo;
  #election: Timer | undefined;

  constructor(at: TopicPartition, replicas: readonly number[]) {
    this.at = at;
    this.#info = { leader: replicas[0], leaderEpoch: 0, replicas, inSyncReplicas: replicas };
  }

  infoAt(broker: number): PartitionInfo {
    return this.#deposed.get(broker)?.info ?? this.#info;
  }

  endOffsetAt(broker: number, isolation: Isolation): number {
    return this.#deposed.get(broker)?.endOffsets[isolation] ?? this.log.endOffset(isolation);
  }

  isDeposed(broker: number): boolean {
    return this.#deposed.has(broker);
  }

  /** A deposed leader that has not heard of its successor copies nothing from it. */
  hasInSync(minimum: number): boolean {
    const { length } = this.#info.replicas;
    return length - this.#deposed.size >= Math.min(minimum, length);
  }

  /** Throws unless `broker` believes that it leads in that epoch. */
  checkLeader(broker: number, leaderEpoch = -1): void {
    const believed = this.infoAt(broker);
    if (leaderEpoch >= 0 && leaderEpoch !== believed.leaderEpoch && believed.replicas.includes(broker)) {
      const code = leaderEpoch < believed.leaderEpoch ? 'FENCED_LEADER_EPOCH' : 'UNKNOWN_LEADER_EPOCH';
      throw refusal(code, formatPartition(this.at));
    }
    if (believed.leader !== broker) throw refusal('NOT_LEADER_OR_FOLLOWER', formatPartition(this.at));
  }

  changed(): void {
    for (const watcher of this.watchers) watcher();
  }

  moveLeader(clock: Clock, { to, leaderlessMs = 0, staleMs = 0 }: LeaderMove): void {
    const { leader, replicas } = this.#info;
    const successor = to ?? replicas[(replicas.indexOf(leader) + 1) % replicas.length];
    if (staleMs > 0 && leader >= 0) this.#depose(clock, leader, staleMs);
    this.#election?.cancel();
    this.#elect(leaderlessMs > 0 ? -1 : successor);
    if (leaderlessMs > 0) this.#election = clock.after(leaderlessMs, () => this.#elect(successor));
  }

  #depose(clock: Clock, broker: number, staleMs: number): void {
    const endOffsets = { committed: this.log.endOffset('committed'), uncommitted: this.log.highWatermark };
    const deposed = { info: this.#info, endOffsets };
    this.#deposed.set(broker, deposed);
    clock.after(staleMs, () => {
      if (this.#deposed.get(broker) === deposed) this.#deposed.delete(broker);
      this.changed();
    });
  }

  #elect(leader: number): void {
    this.#deposed.delete(leader);
    const { replicas, leaderEpoch } = this.#info;
    const inSyncReplicas = replicas.filter((broker) => !this.#deposed.has(broker));
    this.#info = { leader, leaderEpoch: leaderEpoch + 1, replicas, inSyncReplicas };
    this.changed();
  }
}
