import { backoffMs, sleep } from '../../clock.js';
import {
  type FetchedRecords,
  type FetchResult,
  isRetriable,
  type PartitionFetch,
  type Reader,
} from '../../cluster/port.js';
import { formatPartition, hasCode } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import type { Pass } from '../lanes/partition-lanes.js';
import type { OwnedPartition } from '../owned-partition.js';
import { explainMissingOffset } from './missing-offsets.js';
import { buildPass } from './pass-builder.js';

/** Small enough that quick handlers finish a reply before the garbage collector promotes it. */
const MAX_REQUEST_BYTES = 2 * 2 ** 20;
const MAX_PARTITION_BYTES = 2 ** 20;
/** A partition that is left out of a request cannot be read until the reply, so that one must not wait long. */
const BRIEF_WAIT_MS = 50;
const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 2000;
/** Passing faults, such as a change of leader, are not worth a warning. */
const FAILURES_BEFORE_REPORT = 8;
/** One low end offset may come from a deposed leader. */
const FAILURES_BEFORE_TRUNCATION = 7;

export interface Want {
  readonly offset: number;
  readonly maxBytes: number;
}

export interface FetchPolicy {
  /** 0 for reads of records that are known to exist. */
  readonly maxWaitMs: number;
  /** `soon` when the partition is only waiting for room. */
  want(partition: OwnedPartition): Want | 'soon' | undefined;
  deliver(partition: OwnedPartition, pass: Pass, fetched: FetchedRecords): void;
  /** After each reply or pause. */
  changed(): void;
}

interface Planned {
  readonly partition: OwnedPartition;
  readonly fetch: PartitionFetch;
}

/** Keeps one fetch in flight per broker, for the partitions that the policy wants. */
export class FetchLoop {
  readonly #context: ConsumerContext;
  readonly #policy: FetchPolicy;
  readonly #reader: Reader;
  readonly #closing = new AbortController();
  readonly #busyBrokers = new Set<number>();
  readonly #busy = new Set<OwnedPartition>();
  readonly #failures = new WeakMap<OwnedPartition, number>();
  readonly #lastFed = new WeakMap<OwnedPartition, number>();
  #replies = 0;

  constructor(context: ConsumerContext, policy: FetchPolicy) {
    this.#context = context;
    this.#policy = policy;
    this.#reader = context.cluster.openReader();
  }

  poll(): void {
    if (this.#closing.signal.aborted) return;
    const plans = new Map<number, Planned[]>();
    const impatient = new Set<number>();
    for (const partition of this.#context.partitions.values()) {
      const { leader, leaderEpoch } = this.#context.directory.partition(partition) ?? { leader: -1, leaderEpoch: -1 };
      if (this.#busyBrokers.has(leader) || !partition.mayStart) continue;
      const want = this.#busy.has(partition) ? 'soon' : this.#policy.want(partition);
      if (want === 'soon') impatient.add(leader);
      else if (want && leader < 0) this.#occupy(partition, this.#recover(partition, want.offset, undefined));
      else if (want) {
        const maxBytes = Math.min(Math.ceil(want.maxBytes), MAX_PARTITION_BYTES);
        const fetch = {
          topic: partition.topic,
          partition: partition.partition,
          offset: want.offset,
          leaderEpoch,
          maxBytes,
        };
        if (!plans.has(leader)) plans.set(leader, []);
        plans.get(leader)?.push({ partition, fetch });
      }
    }
    const { maxWaitMs } = this.#policy;
    for (const [broker, plan] of plans) {
      const waitMs = impatient.has(broker) ? Math.min(maxWaitMs, BRIEF_WAIT_MS) : maxWaitMs;
      this.#fetch(broker, plan, waitMs).catch(this.#context.fail);
    }
  }

  close(): void {
    this.#closing.abort();
    this.#reader.close();
  }

  async #fetch(broker: number, plan: Planned[], maxWaitMs: number): Promise<void> {
    // A broker fills the reply in order, so those that have waited longest go first.
    plan.sort((a, b) => (this.#lastFed.get(a.partition) ?? 0) - (this.#lastFed.get(b.partition) ?? 0));
    const partitions = plan.map(({ fetch }) => fetch);
    const maxBytes = Math.min(
      MAX_REQUEST_BYTES,
      2 * partitions.reduce((most, fetch) => Math.max(most, fetch.maxBytes), 0),
    );
    this.#busyBrokers.add(broker);
    for (const { partition } of plan) this.#busy.add(partition);
    let results: FetchResult[];
    try {
      results = await this.#reader.fetch(broker, {
        partitions,
        maxBytes,
        maxWaitMs,
        isolation: this.#context.settings.isolation,
      });
    } catch (error) {
      results = plan.map(() => ({ error }) as FetchResult);
    }
    if (this.#closing.signal.aborted) return;
    this.#replies++;
    let advanced = false;
    for (const [index, { partition, fetch }] of plan.entries()) {
      const result = results[index];
      this.#busy.delete(partition);
      if (partition.closed) continue;
      if (result.error) this.#occupy(partition, this.#recover(partition, fetch.offset, result.error));
      else advanced = this.#receive(partition, fetch.offset, result) || advanced;
    }
    // A new leader may not serve yet what the old one did, and a request that does not wait would spin.
    if (!advanced && this.#policy.maxWaitMs === 0)
      await sleep(this.#context.clock, BRIEF_WAIT_MS, this.#closing.signal);
    // Most passes that wait need only a turn, and the next request would otherwise leave their partitions out.
    if (advanced && plan.some(({ partition }) => this.#busy.has(partition))) await sleep(this.#context.clock, 0);
    this.#busyBrokers.delete(broker);
    this.#policy.changed();
  }

  #receive(partition: OwnedPartition, from: number, fetched: FetchedRecords): boolean {
    partition.endOffset = fetched.endOffset;
    this.#failures.delete(partition);
    if (fetched.nextOffset <= from) return false;
    this.#lastFed.set(partition, this.#replies);
    const deliver = (pass: Pass): void => {
      if (!partition.closed) this.#policy.deliver(partition, pass, fetched);
    };
    const pass = buildPass(this.#context, partition, from, fetched);
    if (pass instanceof Promise)
      this.#occupy(
        partition,
        pass.then(deliver, (error) => this.#recover(partition, from, error)),
      );
    else deliver(pass);
    return true;
  }

  #occupy(partition: OwnedPartition, work: Promise<void>): void {
    this.#busy.add(partition);
    work
      .then(() => {
        this.#busy.delete(partition);
        this.#policy.changed();
      })
      .catch(this.#context.fail);
  }

  async #recover(partition: OwnedPartition, offset: number, error: unknown): Promise<void> {
    const { clock, directory, reporter } = this.#context;
    if (this.#closing.signal.aborted) return;
    if (hasCode(error, 'CLUSTER_CLOSED')) throw error;
    const failures = (this.#failures.get(partition) ?? 0) + 1;
    this.#failures.set(partition, failures);
    if (hasCode(error, 'OFFSET_OUT_OF_RANGE')) {
      const stop = await explainMissingOffset(this.#context, partition, offset).catch(() => undefined);
      const isCertain = stop?.remedy === 'expired' || failures >= FAILURES_BEFORE_TRUNCATION;
      if (stop && isCertain && !partition.closed && !partition.stop) {
        partition.stop = stop;
        return reporter.error(stop.error);
      }
    } else if (failures >= FAILURES_BEFORE_REPORT || (error !== undefined && !isRetriable(error))) {
      reporter.trouble(
        'FETCH_FAILED',
        `Reading ${formatPartition(partition)} offset ${offset} failed`,
        error ?? 'it has no leader.',
      );
    }
    await sleep(clock, backoffMs(failures, FIRST_RETRY_MS, MAX_RETRY_MS), this.#closing.signal);
    // The next attempt reports a cluster that stays out of reach.
    if (!this.#closing.signal.aborted) await directory.refresh().catch(() => {});
  }
}
