import type { TopicPartition } from '../../cluster/port.js';
import { formatPartition, KeylaneError } from '../../errors.js';
import { type Checkpoint, plainCheckpoint } from '../checkpoint/checkpoint.js';
import type { ConsumerContext } from '../context.js';
import type { Dispatcher } from '../handling/dispatcher.js';
import { OwnedPartition, partitionId, plainPartition } from '../owned-partition.js';
import type { StartPosition } from './start-positions.js';

/** Opens, pauses and closes the partitions of one member. */
export class Ownership {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  #pausedByDefault = false;
  /** Outlives an assignment, so that a partition that comes back is still paused. */
  readonly #pausedById = new Map<string, boolean>();

  constructor(context: ConsumerContext, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
  }

  open(positions: readonly StartPosition[]): void {
    const { reporter, rules } = this.#context;
    rules?.assigned();
    for (const { at, checkpoint, committedOffset, refusal } of positions) {
      const owned = this.#open(at, checkpoint);
      owned.committedOffset = committedOffset;
      if (!refusal) continue;
      owned.stop = { error: refusal, resumeAt: checkpoint.offset, remedy: 'restart' };
      reporter.error(refusal);
    }
    const partitions = positions.map(({ at }) => plainPartition(at));
    reporter.logger.info(`Assigned ${partitions.map(formatPartition).join(', ')}.`);
    reporter.emit('assigned', { partitions });
  }

  close(owned: readonly OwnedPartition[], lost: boolean): void {
    const open = owned.filter(({ closed }) => !closed);
    if (open.length === 0) return;
    for (const partition of open) this.#close(partition);
    const { reporter, settings } = this.#context;
    const names = open.map(formatPartition).join(', ');
    if (lost)
      reporter.logger.warn(
        `Group ${settings.group} moved on without this member, which lost ${names}. Work since the last commit is repeated.`,
      );
    else reporter.logger.info(`Released ${names}.`);
    reporter.emit('revoked', { partitions: open.map(plainPartition), lost });
  }

  setPaused(paused: boolean, partitions: readonly TopicPartition[] | undefined): void {
    if (!partitions) {
      this.#pausedByDefault = paused;
      this.#pausedById.clear();
    }
    for (const at of partitions ?? []) this.#pausedById.set(partitionId(at), paused);
    for (const owned of this.#context.partitions.values()) {
      owned.paused = this.#isPaused(owned);
      if (owned.mayStart) this.#dispatcher.flow.releaseHeld(owned);
    }
  }

  acceptLoss(at: TopicPartition): void {
    const { partitions, reporter, ordering } = this.#context;
    const owned = partitions.get(partitionId(at));
    if (owned?.phase !== 'active')
      throw new KeylaneError(`This member does not own ${formatPartition(at)}.`, { code: 'NOT_ASSIGNED' });
    const { stop } = owned;
    if (!stop)
      throw new KeylaneError(`${formatPartition(at)} is not stopped, so there is no loss to accept.`, {
        code: 'NOT_STOPPED',
      });
    if (stop.remedy === 'restart') {
      this.#close(owned);
      this.#open(at, plainCheckpoint(stop.resumeAt, ordering.identity));
    } else {
      reporter.counts.expired += owned.lanes.skipUnreadBelow(stop.resumeAt);
      owned.stop = undefined;
      this.#dispatcher.flow.releaseHeld(owned);
    }
    reporter.logger.warn(
      `${formatPartition(at)} goes on from offset ${stop.resumeAt}, as an operator accepted the loss.`,
    );
  }

  #isPaused(at: TopicPartition): boolean {
    return this.#pausedById.get(partitionId(at)) ?? this.#pausedByDefault;
  }

  #open(at: TopicPartition, start: Checkpoint): OwnedPartition {
    const { partitions, ordering, budget } = this.#context;
    const owned = new OwnedPartition(at, ordering, budget, start);
    owned.paused = this.#isPaused(at);
    partitions.set(partitionId(at), owned);
    return owned;
  }

  #close(owned: OwnedPartition): void {
    owned.phase = 'closed';
    this.#context.partitions.delete(partitionId(owned));
    this.#dispatcher.drop(owned);
    owned.lanes.close();
  }
}
