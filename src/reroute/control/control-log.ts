import { backoffMs, sleep } from '../../clock.js';
import {
  type Cluster,
  ClusterError,
  isRetriable,
  type LeaderOffset,
  type PartitionInfo,
  type StoredRecord,
  type TopicPartition,
} from '../../cluster/port.js';
import { readRanges } from '../../cluster/read-ranges.js';
import { formatCoordinate, formatPartition, hasCode, KeylaneError, messageOf } from '../../errors.js';
import { controlTopicOf } from '../../partitioning/plan/index.js';
import { StreamHistory } from '../history.js';
import { findDoubtfulLeader } from '../leadership.js';
import { type ControlRecord, decodeControlRecord, encodeControlRecord } from './records.js';

/** How long reads and appends go on through passing faults. */
const PATIENCE_MS = 30_000;

/** Clients rely on this setting without reading it, so `applyPlan` sets it and checks it. */
export function controlMinInSync(replicas: number): number {
  return replicas >= 3 ? 2 : 1;
}

/** A stream's control topic. Calls may overlap. */
export class ControlLog {
  readonly stream: string;
  readonly #cluster: Cluster;
  readonly #at: TopicPartition;
  #history: StreamHistory | undefined;
  #nextOffset = 0;
  #partition: PartitionInfo | undefined;

  constructor(cluster: Cluster, stream: string) {
    this.#cluster = cluster;
    this.stream = stream;
    this.#at = { topic: controlTopicOf(stream), partition: 0 };
  }

  /** Reads to the end. Undefined when there is no such stream. */
  async read(): Promise<StreamHistory | undefined> {
    if (!this.#partition && !(await this.#describe())) return undefined;
    await this.#patiently(() => this.readOnce());
    return this.#history;
  }

  async readExisting(): Promise<StreamHistory> {
    const history = await this.read();
    if (history) return history;
    throw new KeylaneError(
      `There is no stream "${this.stream}". Create it, or adopt a topic of that name, with applyPlan or "keylane apply". ` +
        'For a plain topic, use the topic option instead.',
      { code: 'UNKNOWN_STREAM' },
    );
  }

  /** One attempt. When it resolves, the history holds every record that was in the log when the call began. */
  async readOnce(): Promise<void> {
    // A fetch would not do: a new leader may answer it from a high watermark that lags, but refuses this request.
    const [end] = await this.#cluster.listOffsets([this.#at], 'latest', 'uncommitted');
    await Promise.all([this.#confirmLeader(end), this.#readUpTo(end.offset)]);
  }

  /** The record may be written twice, or lose to a rival: read the log to learn what took effect. */
  async append(record: ControlRecord): Promise<void> {
    const value = encodeControlRecord(record);
    const records = [{ timestamp: this.#cluster.clock.nowMs(), key: Buffer.from(record.type), value, headers: [] }];
    const writer = this.#cluster.openWriter();
    try {
      await this.#patiently(async () => {
        const [partition, producer] = await Promise.all([this.#describe(), writer.newProducerIdentity()]);
        if (!partition || partition.leader < 0) throw this.#passing('has no leader', 'LEADER_NOT_AVAILABLE');
        const [{ error }] = await writer.write(partition.leader, [
          { ...this.#at, producer, firstSequence: 0, records },
        ]);
        if (error) throw error;
      });
    } finally {
      writer.close();
    }
  }

  async #describe(): Promise<PartitionInfo | undefined> {
    const [topic] = await this.#cluster.describeTopics([this.#at.topic]);
    this.#partition = topic?.partitions[0];
    return this.#partition;
  }

  async #confirmLeader(end: LeaderOffset): Promise<void> {
    const known = this.#partition?.leaderEpoch === end.leaderEpoch ? this.#partition : await this.#describe();
    const claim = known && { ...end, replicas: known.replicas, minInSync: controlMinInSync(known.replicas.length) };
    if (claim && !(await findDoubtfulLeader(this.#cluster, [claim]))) return;
    await this.#describe();
    throw this.#passing(`has a leader, broker ${end.leader}, that its replicas do not confirm`, 'LEADER_IN_DOUBT');
  }

  async #readUpTo(end: number): Promise<void> {
    const range = { ...this.#at, from: this.#nextOffset, to: end };
    try {
      for await (const { records } of readRanges(this.#cluster, [range], { isolation: 'uncommitted' })) {
        for (const record of records) if (record.offset >= this.#nextOffset) this.#take(record);
      }
    } catch (cause) {
      if (!hasCode(cause, 'OFFSET_OUT_OF_RANGE')) throw cause;
      const [start] = await this.#cluster.listOffsets([this.#at], 'earliest');
      if (start.offset <= this.#nextOffset) throw this.#passing('is changing its leader', 'LEADER_NOT_AVAILABLE');
      throw new KeylaneError(
        `${formatPartition(this.#at)} has lost its records below offset ${start.offset}, so the history of stream ` +
          `"${this.stream}" is unknown. A control topic must be kept for ever: restore it from a copy.`,
        { code: 'CONTROL_LOG_UNREADABLE', cause },
      );
    }
  }

  #take(stored: StoredRecord): void {
    const record = this.#decode(stored);
    if (record?.type === 'INIT') this.#history ??= new StreamHistory(record, stored);
    else if (record) this.#history?.append(record, stored);
    this.#nextOffset = stored.offset + 1;
  }

  #decode({ value, offset }: StoredRecord): ControlRecord | undefined {
    try {
      const record = decodeControlRecord(value);
      if (record && 'plan' in record && record.plan.stream !== this.stream) {
        throw new Error(`it is meant for stream "${record.plan.stream}"`);
      }
      return record;
    } catch (cause) {
      const at = { ...this.#at, offset };
      throw new KeylaneError(
        `Cannot read the control record at ${formatCoordinate(at)}: ${messageOf(cause)}. ` +
          'If a newer keylane wrote it, upgrade this client.',
        { code: 'CONTROL_LOG_UNREADABLE', at, cause },
      );
    }
  }

  #passing(problem: string, code: string): ClusterError {
    return new ClusterError(`${formatPartition(this.#at)} ${problem}.`, { code, retriable: true });
  }

  async #patiently(attempt: () => Promise<void>): Promise<void> {
    const { clock } = this.#cluster;
    const deadlineMs = clock.monotonicMs() + PATIENCE_MS;
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!isRetriable(error) || clock.monotonicMs() > deadlineMs) throw error;
        await sleep(clock, backoffMs(failures, 20, 500));
      }
    }
  }
}
