import { setMaxListeners } from 'node:events';
import { backoffMs, type Clock, sleep } from '../../clock.js';
import { hasCode } from '../../errors.js';
import { invalidOption } from '../../option-checks.js';
import type { Commit, CommitResult, GroupChannel, GroupDescription } from '../group-port.js';
import {
  type Cluster,
  type Isolation,
  isRetriable,
  type LeaderOffset,
  type LogPosition,
  type PartitionOffset,
  type Reader,
  type TopicInfo,
  type TopicPartition,
  type TopicSettings,
  type Writer,
} from '../port.js';
import { Connections, groupChannelOver, readerOver, writerOver } from './channels.js';
import type { Link, Request } from './connection.js';
import { ProcessClock } from './process-clock.js';
import type { Servers } from './servers.js';

/** One process's handle on a memory cluster. What happens to the process happens to all that uses the handle. */
export class MemoryClient implements Cluster {
  readonly name: string;
  readonly clock: Clock;
  readonly #process: ProcessClock;
  readonly #servers: Servers;
  readonly #link: Link;
  readonly #open = new Set<Connections>();
  readonly #closing = new AbortController();
  #cutOff = false;

  constructor(servers: Servers, name: string) {
    this.name = name;
    this.clock = this.#process = new ProcessClock(servers.baseClock);
    this.#servers = servers;
    setMaxListeners(0, this.#closing.signal);
    this.#link = {
      clientClock: this.#process,
      brokerClock: servers.clock,
      requestTimeoutMs: servers.requestTimeoutMs,
      travelMs: servers.travelMs,
      faultFor: (request) => servers.faults.strike(name, request),
      isCutOff: () => this.#cutOff,
    };
  }

  get crashed(): boolean {
    return this.#process.halted;
  }

  /** As `kill -9`: no timer fires and no call settles from now on. Requests already sent still arrive. */
  crash(): void {
    this.#process.halt();
  }

  /** As SIGSTOP: timers and replies wait for `thaw`, while time goes on. */
  freeze(): void {
    this.#process.freeze();
  }

  thaw(): void {
    this.#process.thaw();
  }

  /** Requests and replies are lost until `reconnect`. The process itself runs on. */
  cutOff(): void {
    this.#cutOff = true;
  }

  reconnect(): void {
    this.#cutOff = false;
  }

  /** Clock drift: at 0.99 this process's clock, and the timers that it sets from now on, run 1% slow. */
  setClockRate(rate: number): void {
    if (!(rate > 0 && Number.isFinite(rate))) throw invalidOption('rate', 'a number above 0', rate);
    this.#process.setRate(rate);
  }

  /** Makes `clock.nowMs()` jump. Monotonic time is not affected. */
  shiftWallTime(byMs: number): void {
    this.#process.shiftWallTime(byMs);
  }

  listBrokers(): Promise<number[]> {
    return this.#call({ kind: 'metadata', serve: () => [...this.#servers.topics.brokers] });
  }

  describeTopics(names?: readonly string[]): Promise<TopicInfo[]> {
    return this.#call(this.#metadataRequest(names));
  }

  describeTopicsAt(broker: number, names: readonly string[]): Promise<TopicInfo[]> {
    return this.#attempt(this.#metadataRequest(names, broker), broker);
  }

  topicConfig(name: string): Promise<Record<string, string>> {
    return this.#admin(({ topics }) => ({ ...topics.get(name).config }));
  }

  createTopic(name: string, settings: TopicSettings): Promise<void> {
    return this.#admin(({ topics }) => topics.create(name, settings));
  }

  growTopic(name: string, partitions: number): Promise<void> {
    return this.#admin(({ topics }) => topics.grow(topics.get(name), partitions));
  }

  deleteTopic(name: string): Promise<void> {
    return this.#admin(({ topics, coordinator }) => {
      topics.delete(name);
      coordinator.forgetTopic(name);
    });
  }

  deleteRecords(below: readonly PartitionOffset[]): Promise<void> {
    return this.#admin(({ brokers }) => {
      for (const at of below) brokers.deleteBelow(at);
    });
  }

  listOffsets(
    partitions: readonly TopicPartition[],
    position: LogPosition,
    isolation: Isolation = 'committed',
  ): Promise<LeaderOffset[]> {
    const serve = (): LeaderOffset[] => {
      const metadataBroker = this.#servers.anyBroker();
      return partitions.map((at) => this.#servers.brokers.listOffset(metadataBroker, at, position, isolation));
    };
    return this.#call({ kind: 'listOffsets', about: partitions, serve });
  }

  listGroups(): Promise<string[]> {
    return this.#admin(({ coordinator }) => coordinator.names());
  }

  describeGroup(group: string): Promise<GroupDescription> {
    return this.#admin(({ coordinator }) => coordinator.describe(group));
  }

  deleteGroup(group: string): Promise<void> {
    return this.#admin(({ coordinator }) => coordinator.delete(group));
  }

  readCommits(group: string, partitions?: readonly TopicPartition[]): Promise<Commit[]> {
    const serve = (): Commit[] => this.#servers.coordinator.readCommits(group, partitions);
    return this.#call({ kind: 'readCommits', about: partitions, serve });
  }

  writeCommits(group: string, commits: readonly Commit[]): Promise<CommitResult[]> {
    const serve = (): CommitResult[] => this.#servers.coordinator.commit(group, this.name, undefined, commits);
    return this.#call({ kind: 'commit', about: commits, serve });
  }

  openWriter(): Writer {
    return writerOver(this.#connect(), this.#servers);
  }

  openReader(): Reader {
    return readerOver(this.#connect(), this.#servers);
  }

  openGroup(group: string): GroupChannel {
    return groupChannelOver(this.#connect(), this.#servers, group, this.name);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    if (!this.crashed) for (const connections of this.#open) connections.close();
  }

  #connect(): Connections {
    const connections = new Connections(this.#link, this.#servers.topics.brokers, () => this.#open.delete(connections));
    this.#open.add(connections);
    if (this.#closing.signal.aborted) connections.close();
    return connections;
  }

  #metadataRequest(names: readonly string[] | undefined, broker?: number): Request<TopicInfo[]> {
    const serve = (): TopicInfo[] => this.#servers.topics.describeAt(broker ?? this.#servers.anyBroker(), names);
    return { kind: 'metadata', about: names?.map((topic) => ({ topic })), serve };
  }

  #admin<T>(act: (servers: Servers) => T): Promise<T> {
    return this.#call({ kind: 'admin', serve: () => act(this.#servers) });
  }

  async #attempt<T>(request: Request<T>, broker?: number): Promise<T> {
    const connections = this.#connect();
    try {
      return await connections.send(request, broker);
    } finally {
      this.#open.delete(connections);
    }
  }

  async #call<T>(request: Request<T>): Promise<T> {
    const deadlineMs = this.clock.monotonicMs() + this.#servers.requestTimeoutMs;
    for (let failures = 1; ; failures++) {
      try {
        return await this.#attempt(request);
      } catch (error) {
        // Every broker here knows every topic at once, so waiting for an unknown one is pointless.
        const passing = isRetriable(error) && !hasCode(error, 'UNKNOWN_TOPIC_OR_PARTITION');
        if (!passing || this.clock.monotonicMs() >= deadlineMs) throw error;
        await sleep(this.clock, backoffMs(failures, 50, 1_000), this.#closing.signal);
      }
    }
  }
}
