import { sleep } from '../../clock.js';
import type { PartitionOffset, TopicPartition } from '../../cluster/port.js';
import type { ConsumerContext } from '../../consumer/context.js';
import { MAX_PARKED_KEYS } from '../../consumer/fetching/intake.js';
import { partitionId, plainPartition } from '../../consumer/owned-partition.js';

const POLL_MS = 100;

/**
 * Tells when waiting for a missing record is pointless. Time alone cannot: the record may lie behind a long backlog.
 * A record is settled once the member has read all that the log held `timeoutMs` after that record was in it.
 */
export class SettledOffsets {
  readonly #stopped = new AbortController();
  #below = new Map<string, number>();
  #isWanted = false;
  #isAdvancing = false;

  constructor(
    private readonly context: ConsumerContext,
    private readonly timeoutMs: number,
    private readonly onChange: () => void,
  ) {}

  /** A "no" also starts the work that leads to a "yes". */
  has(at: TopicPartition, offset: number): boolean {
    if (offset < (this.#below.get(partitionId(at)) ?? 0)) return true;
    this.lookAgain();
    return false;
  }

  /** Has `onChange` called after one more time-out. */
  lookAgain(): void {
    this.#isWanted = true;
    if (!this.#isAdvancing) void this.#advance();
  }

  /** For when the partitions have left, as their next spell may start further back. */
  forget(): void {
    this.#below = new Map();
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #advance(): Promise<void> {
    const { clock } = this.context;
    const { signal } = this.#stopped;
    this.#isAdvancing = true;
    while (this.#isWanted && !signal.aborted) {
      this.#isWanted = false;
      const below = this.#below;
      const earlier = await this.#endOffsets();
      await sleep(clock, this.timeoutMs, signal);
      const later = await this.#endOffsets();
      while (!signal.aborted && !later.every((end) => this.#hasRead(end))) await sleep(clock, POLL_MS, signal);
      if (signal.aborted) return;
      for (const end of earlier) below.set(partitionId(end), end.offset);
      this.onChange();
    }
    this.#isAdvancing = false;
  }

  async #endOffsets(): Promise<PartitionOffset[]> {
    const { cluster, clock, partitions, settings } = this.context;
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      try {
        return await cluster.listOffsets([...partitions.values()].map(plainPartition), 'latest', settings.isolation);
      } catch {
        // The consumer reports a cluster that is out of reach, and meanwhile nothing can be called missing.
        await sleep(clock, POLL_MS * 10, signal);
      }
    }
    return [];
  }

  #hasRead(end: PartitionOffset): boolean {
    const owned = this.context.partitions.get(partitionId(end));
    if (!owned || owned.lanes.readOffset >= end.offset) return true;
    // These read no further, and waiting for them would hang the merge.
    return owned.stop !== undefined || owned.lanes.parked.size >= MAX_PARKED_KEYS;
  }
}
