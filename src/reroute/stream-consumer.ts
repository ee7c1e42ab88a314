import type { Cluster, StoredRecord, TopicPartition } from '../cluster/port.js';
import type { Checkpoint } from '../consumer/checkpoint/checkpoint.js';
import type { Screened, StreamHost, StreamRules, VersionMemo } from '../consumer/stream-rules.js';
import { formatCoordinate, formatPartition, KeylaneError } from '../errors.js';
import type { Logger } from '../logger.js';
import { originalKey } from '../partitioning/plan/index.js';
import { StreamView } from './control/stream-view.js';
import { cutAt } from './cut.js';
import { NO_HEADER, readEpochHeader } from './epoch-header.js';
import { Gatekeeper } from './gatekeeper.js';
import { instantOn } from './lease.js';
import { EPOCH_HEADER } from './names.js';
import { type StreamConsumerOptions, StreamPart } from './stream-part.js';
import { judge } from './verdict.js';

export type { StreamConsumerOptions };

interface RulesOptions extends StreamConsumerOptions {
  readonly stream: string;
  readonly group: string;
  readonly logger: Logger;
}

interface Running {
  readonly view: StreamView;
  readonly gatekeeper: Gatekeeper;
  readonly host: StreamHost;
}

export function streamRules(cluster: Cluster, options: RulesOptions): StreamRules {
  return new StreamConsumerRules(cluster, options);
}

function hasKey(record: StoredRecord): record is StoredRecord & { readonly key: Buffer } {
  return record.key !== null;
}

class StreamConsumerRules implements StreamRules {
  readonly #cluster: Cluster;
  readonly #options: RulesOptions;
  readonly #part: StreamPart;
  /** The consumer asks nothing before `start` has resolved. */
  #running!: Running;
  #isStopped = false;
  #revision = -1;
  /** Fetches that wait for the control log. */
  #wakeOnRead: (() => void)[] = [];

  constructor(cluster: Cluster, options: RulesOptions) {
    this.#cluster = cluster;
    this.#options = options;
    this.#part = new StreamPart(options.group, options);
  }

  async start(host: StreamHost): Promise<void> {
    const { stream, logger } = this.#options;
    const view = await StreamView.open(this.#cluster, stream, logger);
    this.#running = { view, host, gatekeeper: new Gatekeeper(this.#cluster, view.history, this.#part, host, logger) };
    if (this.#isStopped) return this.stop();
    this.#revision = view.history.revision;
    view.onRead = () => this.#onRead();
    for (const tenant of this.#part.tenants ?? []) {
      if (view.history.epochs.some(({ router }) => Object.hasOwn(router.plan.tenants, tenant))) continue;
      logger.warn(
        `Tenant "${tenant}" has no topic of its own in stream "${stream}". It is read once a plan gives it one.`,
      );
    }
  }

  stop(): void {
    this.#isStopped = true;
    this.#running?.view.close();
    this.#running?.gatekeeper.stop();
    this.#wakeFetches();
  }

  topics(): readonly string[] {
    const readers = this.#part.readersOf(this.#running.view.history);
    return [...readers].filter(([, group]) => group === this.#part.group).map(([topic]) => topic);
  }

  assigned(): void {
    this.#running.gatekeeper.forget();
  }

  /** Only waits until the history is new enough. `admit` gives the verdict, so that an open change holds up no other key. */
  screen(at: TopicPartition, records: readonly StoredRecord[]): Screened | Promise<Screened> {
    const { view } = this.#running;
    const { history } = view;
    const seen = instantOn(this.#cluster.clock);
    let newestEpoch = 0;
    for (const record of records) newestEpoch = Math.max(newestEpoch, history.epochOf(at, record));
    const canJudge = (): boolean =>
      view.covers(seen) && (newestEpoch <= history.current.number || view.isNewerThan(seen));
    if (canJudge()) return this.#unsalted(records);
    if (newestEpoch > history.current.number) view.hurry();
    return this.#until(canJudge).then(() => this.#unsalted(records));
  }

  admit(at: TopicPartition, record: StoredRecord, hash: number): 'open' | 'gated' | 'late' | KeylaneError {
    if (!hasKey(record)) return 'open';
    const { view, gatekeeper } = this.#running;
    const { history } = view;
    const epoch = history.epochOf(at, record);
    if (epoch > history.current.number) return this.#unknownEpoch(at, record);
    const verdict = judge(history, at, record.offset, record.key, epoch);
    if (verdict === 'late') return readEpochHeader(record.headers) === NO_HEADER ? this.#orphan(at, record) : 'late';
    if (verdict === 'moving') return 'gated';
    return epoch === 0 || gatekeeper.isOpen(at, record, hash, epoch) ? 'open' : 'gated';
  }

  versionEpoch(
    at: TopicPartition,
    record: StoredRecord,
    memo: VersionMemo = { recordEpoch: 0, versionEpoch: 0 },
  ): number {
    const { history } = this.#running.view;
    if (history.current.number === 0) return 0;
    const epoch = Math.min(history.epochOf(at, record), history.current.number);
    if (record.key === null) return epoch;
    if (memo.recordEpoch !== epoch) memo.versionEpoch = history.lastMove(record.key, epoch);
    memo.recordEpoch = epoch;
    return memo.versionEpoch;
  }

  refuseReplay(at: TopicPartition, offset: number): KeylaneError | undefined {
    const epoch = this.#running.view.history.epochs.findLast(({ cut }) => offset < cutAt(cut, at));
    if (!epoch) return undefined;
    return new KeylaneError(
      `Group "${this.#part.group}" cannot use its checkpoint on ${formatPartition(at)}, which is damaged or was written ` +
        `under another orderBy. A replay from offset ${offset} could handle a key's old records after its new ones, as ` +
        `keys moved at offset ${cutAt(epoch.cut, at)}. Run with the earlier orderBy until "keylane status" shows that ` +
        'the group has passed the cut, or reset the whole group to a time before the change.',
      { code: 'UNSAFE_REPLAY', at: { ...at, offset } },
    );
  }

  committed(at: TopicPartition, checkpoint: Checkpoint): void {
    this.#running.gatekeeper.committed(at, checkpoint);
  }

  #onRead(): void {
    const { view, gatekeeper, host } = this.#running;
    this.#wakeFetches();
    if (view.history.revision === this.#revision) return;
    this.#revision = view.history.revision;
    gatekeeper.followHistory();
    host.topicsChanged();
    host.gatesChanged();
  }

  #wakeFetches(): void {
    for (const wake of this.#wakeOnRead.splice(0)) wake();
  }

  async #until(condition: () => boolean): Promise<void> {
    while (!condition()) {
      if (this.#isStopped) throw new KeylaneError('The consumer has stopped.', { code: 'CONSUMER_STOPPED' });
      await new Promise<void>((wake) => this.#wakeOnRead.push(wake));
    }
  }

  #unsalted(records: readonly StoredRecord[]): Screened {
    if (!this.#running.view.history.hasUsedSalt) return records;
    const unsalt = (record: StoredRecord): StoredRecord => {
      const key = originalKey(record.key, record.headers);
      return key === record.key ? record : { ...record, key };
    };
    return records.map(unsalt);
  }

  #orphan(partition: TopicPartition, { offset }: StoredRecord): KeylaneError {
    const at = { topic: partition.topic, partition: partition.partition, offset };
    return new KeylaneError(
      `${formatCoordinate(at)} was written after its key had moved, by a client that does not follow stream ` +
        `"${this.#options.stream}". Nobody will send it again, and its place in the key's order is unknown. Move that ` +
        'client to a stream producer, then dead-letter or skip the record.',
      { code: 'LATE_FOREIGN_RECORD', at },
    );
  }

  #unknownEpoch(partition: TopicPartition, { offset }: StoredRecord): KeylaneError {
    const at = { topic: partition.topic, partition: partition.partition, offset };
    return new KeylaneError(
      `${formatCoordinate(at)} has a ${EPOCH_HEADER} header that names no epoch of stream "${this.#options.stream}". ` +
        'Another client probably copied it from elsewhere. Move that client to a stream producer, then dead-letter or ' +
        'skip the record.',
      { code: 'UNKNOWN_EPOCH', at },
    );
  }
}
