import { invalidOption } from '../../option-checks.js';
import type { Commit } from '../group-port.js';
import type { Header, Isolation, PartitionOffset, RecordData, StoredRecord, TopicPartition } from '../port.js';
import type { Appended } from './brokers.js';
import { MemoryClient } from './client.js';
import type { AcceptedCommit, ArrivedJoin } from './coordinator.js';
import type { Fault } from './faults.js';
import type { LeaderMove, Partition } from './partition.js';
import type { TransactionState } from './partition-log.js';
import { type MemoryClusterOptions, Servers } from './servers.js';

export interface RecordInput {
  readonly key?: string | Uint8Array | null;
  readonly value?: string | Uint8Array | null;
  readonly headers?: readonly Header[];
  readonly timestamp?: number;
}

export interface Transaction {
  /** Returns the first offset. Readers of committed records stop there until the transaction ends. */
  append(at: TopicPartition, records: readonly RecordInput[]): number;
  commit(): void;
  abort(): void;
}

const toBytes = (field: RecordInput['key']): Buffer | null => (field == null ? null : Buffer.from(field));

/** A client, with the controls of the whole cluster. The controls act at once and no fault strikes them. */
export class MemoryCluster extends MemoryClient {
  readonly #servers: Servers;
  readonly #clients: MemoryClient[] = [];

  constructor(servers: Servers) {
    super(servers, 'main');
    this.#servers = servers;
  }

  /** A handle for another process, which can crash, freeze or lose its network alone. */
  client(name = `client-${this.#clients.length + 1}`): MemoryClient {
    const client = new MemoryClient(this.#servers, name);
    this.#clients.push(client);
    return client;
  }

  /** Returns the function that removes the fault. */
  inject(fault: Fault): () => void {
    return this.#servers.faults.add(fault);
  }

  clearFaults(): void {
    this.#servers.faults.clear();
  }

  moveLeader(at: TopicPartition, move: LeaderMove = {}): void {
    const partition = this.#servers.topics.partition(at);
    const { replicas } = partition.infoAt(-1);
    if (move.to !== undefined && !replicas.includes(move.to)) {
      throw invalidOption('to', `one of the replicas ${replicas.join(', ')}`, move.to);
    }
    partition.moveLeader(this.#servers.clock, move);
  }

  /** As when producer ids expire: the partition no longer recognises a repeated batch. */
  forgetProducers(at: TopicPartition): void {
    this.#servers.topics.partition(at).sequences.forget();
  }

  /** Ends the sessions of the named client's members, or of all members. */
  evict(group: string, client?: string): void {
    const membership = this.#servers.coordinator.group(group);
    for (const member of membership.members) {
      if ((client ?? member.clientId) === member.clientId) membership.evict(member);
    }
  }

  /** The names of the clients that the coordinator now counts as members. */
  members(group: string): string[] {
    return this.#servers.coordinator.group(group).members.map(({ clientId }) => clientId);
  }

  rebalance(group: string): void {
    this.#servers.coordinator.group(group).rebalance();
  }

  /** Writes one batch, as another client would, and returns its first offset. */
  append(at: TopicPartition, records: readonly RecordInput[]): number {
    return this.#servers.brokers.append(at, this.#toRecords(records));
  }

  beginTransaction(): Transaction {
    const state: TransactionState = { outcome: 'open' };
    const written = new Set<Partition>();
    const checkOpen = (): void => {
      if (state.outcome !== 'open') throw invalidOption('The transaction', 'open', state.outcome);
    };
    const end = (outcome: TransactionState['outcome']): void => {
      checkOpen();
      state.outcome = outcome;
      for (const partition of written) {
        partition.log.endTransaction(state);
        partition.changed();
      }
    };
    return {
      append: (at, records) => {
        checkOpen();
        written.add(this.#servers.topics.partition(at));
        return this.#servers.brokers.append(at, this.#toRecords(records), state);
      },
      commit: () => end('committed'),
      abort: () => end('aborted'),
    };
  }

  /** Keeps each key's newest record among those below `below`, and returns the offsets that it removed. */
  compact(at: TopicPartition, below = Number.POSITIVE_INFINITY): number[] {
    return this.#servers.topics.partition(at).log.compact(below);
  }

  /** Retention: removes the records below the offset. */
  expire(below: PartitionOffset): void {
    this.#servers.brokers.deleteBelow(below);
  }

  /** What a reader would find in the partition now. */
  records(at: TopicPartition, isolation: Isolation = 'committed'): StoredRecord[] {
    return [...this.#servers.topics.partition(at).log.records(isolation)];
  }

  /** The log's first offset and its high watermark. */
  offsets(at: TopicPartition): { readonly start: number; readonly end: number } {
    const { log } = this.#servers.topics.partition(at);
    return { start: log.startOffset, end: log.highWatermark };
  }

  committed(group: string, at: TopicPartition): Commit | undefined {
    return this.#servers.coordinator.readCommits(group, [at])[0];
  }

  /** Called as a batch enters a log. Returns the function that removes the listener. */
  onAppend(listener: (appended: Appended) => void): () => void {
    this.#servers.brokers.appendListeners.add(listener);
    return () => void this.#servers.brokers.appendListeners.delete(listener);
  }

  /** Called as the coordinator accepts a commit. Returns the function that removes the listener. */
  onCommit(listener: (commit: AcceptedCommit) => void): () => void {
    this.#servers.coordinator.commitListeners.add(listener);
    return () => void this.#servers.coordinator.commitListeners.delete(listener);
  }

  /** Called as a join reaches the coordinator, before it acts. Returns the function that removes the listener. */
  onJoin(listener: (join: ArrivedJoin) => void): () => void {
    this.#servers.coordinator.joinListeners.add(listener);
    return () => void this.#servers.coordinator.joinListeners.delete(listener);
  }

  /** Closes every client and stops the brokers. */
  override async close(): Promise<void> {
    await Promise.all([super.close(), ...this.#clients.map((client) => client.close())]);
    this.#servers.clock.halt();
  }

  #toRecords(records: readonly RecordInput[]): RecordData[] {
    if (records.length === 0) throw invalidOption('records', 'a list of at least one record', records);
    const nowMs = this.#servers.clock.nowMs();
    return records.map(({ key, value, headers = [], timestamp = nowMs }) => ({
      timestamp,
      key: toBytes(key),
      value: toBytes(value),
      headers,
    }));
  }
}

/** Kafka's behaviour inside this process, for trials and tests. Nothing is stored, and no other program can connect. */
export function memoryCluster(options: MemoryClusterOptions = {}): MemoryCluster {
  return new MemoryCluster(new Servers(options));
}
