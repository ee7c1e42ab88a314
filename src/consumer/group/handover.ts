import { settlesWithin, sleep } from '../../clock.js';
import { formatCoordinate, formatPartition, KeylaneError } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import type { Dispatcher } from '../handling/dispatcher.js';
import type { OwnedPartition } from '../owned-partition.js';
import { oneLine } from '../reporter.js';
import type { Committer } from './committer.js';

/** Handlers get this share of the time; the commit gets the rest. */
const HANDLER_SHARE = 0.8;
const CATCH_UP_ROUND_MS = 200;
const COMMIT_RETRY_MS = 50;

/** Brings partitions to rest and commits them, within a deadline. */
export class Handover {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  readonly #committer: Committer;
  readonly #poll: () => void;

  constructor(context: ConsumerContext, dispatcher: Dispatcher, committer: Committer, poll: () => void) {
    this.#context = context;
    this.#dispatcher = dispatcher;
    this.#committer = committer;
    this.#poll = poll;
  }

  async run(partitions: readonly OwnedPartition[], timeoutMs: number): Promise<void> {
    const startMs = this.#context.clock.monotonicMs();
    const handlersEndMs = startMs + timeoutMs * HANDLER_SHARE;
    await this.#drain(partitions, handlersEndMs);
    await this.#catchUp(partitions, (startMs + handlersEndMs) / 2, handlersEndMs);
    for (const partition of partitions) if (!partition.closed) this.#dispatcher.drop(partition);
    await this.#commit(partitions, startMs + timeoutMs);
  }

  #msUntil(deadlineMs: number): number {
    return deadlineMs - this.#context.clock.monotonicMs();
  }

  async #drain(partitions: readonly OwnedPartition[], deadlineMs: number): Promise<void> {
    for (const partition of partitions) if (!partition.closed) partition.phase = 'draining';
    while (partitions.some(({ running, closed }) => running > 0 && !closed) && this.#msUntil(deadlineMs) > 0) {
      await this.#dispatcher.drained.wait(Math.ceil(this.#msUntil(deadlineMs)));
    }
  }

  /** When more keys ran ahead than a checkpoint can list, the lanes behind them go on, so that nothing is repeated. */
  async #catchUp(partitions: readonly OwnedPartition[], lastRoundMs: number, deadlineMs: number): Promise<void> {
    let lagging = partitions.filter((partition) => !partition.closed && !this.#committer.fits(partition));
    while (lagging.length > 0 && this.#msUntil(lastRoundMs) > CATCH_UP_ROUND_MS) {
      const revisions = lagging.map(({ lanes }) => lanes.revision);
      for (const partition of lagging) {
        partition.phase = 'catchingUp';
        this.#dispatcher.flow.releaseHeld(partition);
      }
      this.#poll();
      await sleep(this.#context.clock, CATCH_UP_ROUND_MS);
      await this.#drain(lagging, deadlineMs);
      const hasAdvanced = lagging.some(({ lanes }, index) => lanes.revision !== revisions[index]);
      lagging = lagging.filter((partition) => !partition.closed && !this.#committer.fits(partition));
      if (!hasAdvanced) break;
    }
    for (const partition of lagging) {
      this.#context.reporter.logger.warn(
        `${formatPartition(partition)} has more unfinished keys than a checkpoint can list, so its next owner repeats some records.`,
      );
    }
  }

  async #commit(partitions: readonly OwnedPartition[], deadlineMs: number): Promise<void> {
    const { clock, reporter } = this.#context;
    const uncommitted = (): OwnedPartition | undefined =>
      partitions.find((partition) => !partition.closed && !this.#committer.isCommitted(partition));
    while (uncommitted()) {
      await settlesWithin(clock, this.#msUntil(deadlineMs), this.#committer.commit());
      if (this.#msUntil(deadlineMs) <= COMMIT_RETRY_MS || this.#committer.isRefusedForGood) break;
      if (uncommitted()) await sleep(clock, COMMIT_RETRY_MS);
    }
    const partition = uncommitted();
    if (!partition) return;
    const cause = this.#committer.lastError;
    const from = partition.committedOffset;
    const place = from === undefined ? formatPartition(partition) : formatCoordinate({ ...partition, offset: from });
    const message = `${place}: the last commit failed (${oneLine(cause ?? 'no reply in time')}), so records finished since the one before are handled again.`;
    reporter.error(new KeylaneError(message, { code: 'COMMIT_FAILED', cause }));
  }
}
