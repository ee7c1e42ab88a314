import type { Clock } from '../../clock.js';
import { formatPartition } from '../../errors.js';
import type {
  FetchRequest,
  FetchResult,
  Isolation,
  LeaderOffset,
  LogPosition,
  PartitionOffset,
  ProducerIdentity,
  RecordData,
  TopicPartition,
  WriteBatch,
  WriteResult,
} from '../port.js';
import type { TransactionState } from './partition-log.js';
import { orError, refusal } from './refusal.js';
import type { Topics } from './topics.js';

export interface Appended extends TopicPartition {
  readonly firstOffset: number;
  readonly records: readonly RecordData[];
}

/** What brokers do with the requests that read and write logs. */
export class Brokers {
  readonly appendListeners = new Set<(appended: Appended) => void>();
  readonly #clock: Clock;
  readonly #topics: Topics;
  #nextProducerId = 1n;

  constructor(clock: Clock, topics: Topics) {
    this.#clock = clock;
    this.#topics = topics;
  }

  newProducerIdentity(): ProducerIdentity {
    return { id: this.#nextProducerId++, epoch: 0 };
  }

  write(broker: number, batch: WriteBatch): WriteResult {
    return orError(() => {
      const partition = this.#topics.partition(batch);
      partition.checkLeader(broker);
      // No follower copies a deposed leader's log, so the write is never acknowledged and is truncated later.
      if (partition.isDeposed(broker)) throw refusal('REQUEST_TIMED_OUT', formatPartition(batch));
      const { config } = this.#topics.get(batch.topic);
      if (!partition.hasInSync(Number(config['min.insync.replicas']))) {
        throw refusal('NOT_ENOUGH_REPLICAS', formatPartition(batch));
      }
      const compacted = config['cleanup.policy'].includes('compact');
      if (batch.records.length === 0 || (compacted && batch.records.some((record) => record.key === null))) {
        throw refusal('INVALID_RECORD', formatPartition(batch));
      }
      return { firstOffset: partition.sequences.admit(batch, () => this.append(batch, batch.records)) };
    });
  }

  append(at: TopicPartition, records: readonly RecordData[], transaction?: TransactionState): number {
    const partition = this.#topics.partition(at);
    const packed = partition.log.stage(records);
    if (packed.wireBytes > Number(this.#topics.get(at.topic).config['max.message.bytes'])) {
      throw refusal('MESSAGE_TOO_LARGE', formatPartition(at));
    }
    const firstOffset = partition.log.append(packed, records.length, transaction);
    for (const listener of this.appendListeners) listener({ ...partition.at, firstOffset, records });
    partition.changed();
    return firstOffset;
  }

  /** Answers at once if there is data or an error, and otherwise at the first change or after `maxWaitMs`. */
  fetch(broker: number, request: FetchRequest): FetchResult[] | Promise<FetchResult[]> {
    const results = this.#read(broker, request);
    if (request.maxWaitMs <= 0 || results.some((result) => result.error || result.wireBytes > 0)) return results;
    const watched = request.partitions.map((at) => this.#topics.partition(at));
    return new Promise((resolve) => {
      const deadlineMs = this.#clock.monotonicMs() + request.maxWaitMs;
      const unwatch = (): void => {
        for (const partition of watched) partition.watchers.delete(wake);
      };
      const readAgain = (): void => {
        unwatch();
        resolve(this.fetch(broker, { ...request, maxWaitMs: Math.floor(deadlineMs - this.#clock.monotonicMs()) }));
      };
      const wake = (): void => {
        unwatch();
        timer.cancel();
        this.#clock.after(0, readAgain);
      };
      const timer = this.#clock.after(request.maxWaitMs, readAgain);
      for (const partition of watched) partition.watchers.add(wake);
    });
  }

  /** Asks the leader that `metadataBroker` names. */
  listOffset(metadataBroker: number, at: TopicPartition, position: LogPosition, isolation: Isolation): LeaderOffset {
    const partition = this.#topics.partition(at);
    const { leader, leaderEpoch } = partition.infoAt(metadataBroker);
    if (leader < 0) throw refusal('LEADER_NOT_AVAILABLE', formatPartition(at));
    let offset = partition.endOffsetAt(leader, isolation);
    if (position === 'earliest') offset = partition.log.startOffset;
    else if (position !== 'latest') offset = partition.log.offsetAt(position.timestampMs, offset);
    return { ...partition.at, offset, leader, leaderEpoch };
  }

  deleteBelow(at: PartitionOffset): void {
    const partition = this.#topics.partition(at);
    if (at.offset > partition.log.highWatermark) throw refusal('OFFSET_OUT_OF_RANGE', formatPartition(at));
    partition.log.deleteBelow(at.offset);
    partition.changed();
  }

  #read(broker: number, { partitions, maxBytes, isolation }: FetchRequest): FetchResult[] {
    let usedBytes = 0;
    return partitions.map((wanted) =>
      orError(() => {
        const partition = this.#topics.partition(wanted);
        partition.checkLeader(broker, wanted.leaderEpoch);
        if (wanted.offset < partition.log.startOffset || wanted.offset > partition.log.highWatermark) {
          throw refusal('OFFSET_OUT_OF_RANGE', formatPartition(wanted));
        }
        const fetched = partition.log.read(wanted.offset, {
          isolation,
          endOffset: partition.endOffsetAt(broker, isolation),
          maxBytes: Math.min(wanted.maxBytes, maxBytes - usedBytes),
          atLeastOneBatch: usedBytes === 0,
        });
        usedBytes += fetched.wireBytes;
        return fetched;
      }),
    );
  }
}
