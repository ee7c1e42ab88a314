import { backoffMs, type Timer } from '../../clock.js';
import type { CommitResult } from '../../cluster/group-port.js';
import { isRetriable } from '../../cluster/port.js';
import { formatPartition, hasCode, type RecordCoordinate } from '../../errors.js';
import { type ChosenCheckpoint, chooseCheckpoint } from '../checkpoint/choose.js';
import { MAX_METADATA_CHARS } from '../checkpoint/format.js';
import type { ConsumerContext } from '../context.js';
import { type OwnedPartition, plainPartition } from '../owned-partition.js';
import type { Membership } from './membership.js';

const FAILURES_BEFORE_REPORT = 5;
/** A commit that got no answer may yet land on top of later ones. After this long, all is committed once more. */
const RECOMMIT_AFTER_MS = 30_000;

const isAboutMembership = (error: unknown): boolean =>
  hasCode(error, 'ILLEGAL_GENERATION', 'UNKNOWN_MEMBER_ID', 'REBALANCE_IN_PROGRESS', 'FENCED_INSTANCE_ID');

const mayPass = (error: unknown): boolean => isRetriable(error) || isAboutMembership(error);

interface Planned extends ChosenCheckpoint {
  readonly owned: OwnedPartition;
  readonly revision: number;
}

/**
 * Commits checkpoints, one request at a time. Each attempt is built afresh from the partitions owned at that moment,
 * because Kafka does not check ownership: an old commit sent again could undo a new owner's.
 */
export class Committer {
  /** The latest refusal, until a commit succeeds. */
  lastError: unknown;

  readonly #context: ConsumerContext;
  readonly #membership: Membership;
  #maxChars = MAX_METADATA_CHARS;
  #failures = 0;
  #recommitAtMs = Number.POSITIVE_INFINITY;
  #timer: Timer | undefined;
  #closed = false;
  #last: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;

  constructor(context: ConsumerContext, membership: Membership) {
    this.#context = context;
    this.#membership = membership;
  }

  /** As for want of a right. Metadata that is too large is shortened, so that refusal passes. */
  get isRefusedForGood(): boolean {
    const error = this.lastError;
    return error !== undefined && !mayPass(error) && !hasCode(error, 'OFFSET_METADATA_TOO_LARGE');
  }

  /** One attempt that starts after this call. It never rejects; see `isCommitted`. */
  commit(): Promise<void> {
    this.#queued ??= this.#last.then(() => this.#attempt()).catch(this.#context.fail);
    this.#last = this.#queued;
    return this.#queued;
  }

  /** Whether a checkpoint now has room for all that the partition has finished. */
  fits(owned: OwnedPartition): boolean {
    return this.#choose(owned)?.complete ?? false;
  }

  isCommitted(owned: OwnedPartition): boolean {
    // A checkpoint that could not be used stays as it is, for the operator to judge.
    return owned.committedRevision === owned.lanes.revision || owned.stop?.remedy === 'restart';
  }

  close(): void {
    this.#closed = true;
    this.#timer?.cancel();
  }

  #choose({ lanes, minCheckpointEnd }: OwnedPartition): ChosenCheckpoint | undefined {
    return chooseCheckpoint(lanes.progress(minCheckpointEnd), minCheckpointEnd, this.#maxChars);
  }

  #plan(): Planned[] {
    const plan: Planned[] = [];
    for (const owned of this.#context.partitions.values()) {
      if (this.isCommitted(owned)) continue;
      const { revision } = owned.lanes;
      const chosen = this.#choose(owned);
      if (chosen) {
        owned.minCheckpointEnd = chosen.checkpoint.end;
        plan.push({ ...chosen, owned, revision });
      } else if (this.#maxChars < MAX_METADATA_CHARS) {
        // The broker allows less room than the last checkpoint took, so none can say as much again.
        owned.minCheckpointEnd = 0;
      } else {
        owned.committedRevision = revision;
      }
    }
    return plan;
  }

  async #attempt(): Promise<void> {
    this.#queued = undefined;
    this.#timer?.cancel();
    if (this.#closed) return;
    const { clock, settings, partitions } = this.#context;
    if (clock.monotonicMs() >= this.#recommitAtMs) {
      this.#recommitAtMs = Number.POSITIVE_INFINITY;
      for (const owned of partitions.values()) owned.committedRevision = -1;
    }
    const { identity, sideChannel } = this.#membership;
    const plan = identity ? this.#plan() : [];
    if (identity && plan.length > 0) {
      const commits = plan.map(({ owned, checkpoint, metadata }) => ({
        ...plainPartition(owned),
        offset: checkpoint.offset,
        metadata,
      }));
      const results = await sideChannel.commit(identity, commits).catch((error) => {
        this.#recommitAtMs = clock.monotonicMs() + RECOMMIT_AFTER_MS;
        return commits.map((at) => ({ ...at, error }));
      });
      if (this.#closed) return;
      this.#settle(plan, results);
    }
    const delayMs = this.#failures > 0 ? backoffMs(this.#failures, 50, 2000) : settings.commitIntervalMs;
    this.#timer = clock.after(delayMs, () => this.commit());
  }

  #settle(plan: readonly Planned[], results: readonly CommitResult[]): void {
    const { reporter, rules } = this.#context;
    const commits: RecordCoordinate[] = [];
    let refused: CommitResult | undefined;
    for (const [index, { owned, checkpoint, metadata, revision }] of plan.entries()) {
      const { error } = results[index];
      if (hasCode(error, 'OFFSET_METADATA_TOO_LARGE')) this.#maxChars = Math.min(this.#maxChars, metadata.length >> 1);
      if (error) {
        refused = results[index];
        continue;
      }
      owned.committedRevision = revision;
      owned.committedOffset = checkpoint.offset;
      commits.push({ ...plainPartition(owned), offset: checkpoint.offset });
      if (metadata !== '') rules?.committed(owned, checkpoint);
    }
    if (commits.length > 0) reporter.emit('committed', { commits });
    this.lastError = refused?.error;
    this.#failures = refused ? this.#failures + 1 : 0;
    if (!refused) return;
    if (isAboutMembership(refused.error)) this.#membership.verify();
    if (this.#failures >= FAILURES_BEFORE_REPORT || !mayPass(refused.error)) {
      reporter.trouble('COMMIT_FAILED', `Committing ${formatPartition(refused)} failed`, refused.error);
    }
  }
}
