import { sleep } from '../../clock.js';
import { formatCoordinate, hasCode, KeylaneError, messageOf } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import type { OwnedPartition } from '../owned-partition.js';
import { oneLine } from '../reporter.js';
import type { Consumer } from '../types.js';
import { LEVERS, type LeverReply, type LeverRequest, REQUEST_LIFETIME_MS } from './format.js';
import { LeverLog } from './lever-log.js';

const TICK_MS = 1000;
/** Between looks, while there is work and no sign of trouble, or while the topic may not be read. */
const CALM_TICKS = 10;
const METHODS = { skip: 'skip', 'dead-letter': 'deadLetter', retry: 'retry', 'accept-loss': 'acceptLoss' } as const;

type Target = Pick<Consumer, (typeof METHODS)[keyof typeof METHODS]>;

/** Carries out levers that other processes pull. A member with nothing unfinished asks the cluster nothing. */
export class LeverListener {
  readonly #context: ConsumerContext;
  readonly #target: Target;
  readonly #memberId: () => string | undefined;
  readonly #log: LeverLog;
  readonly #stopping = new AbortController();
  readonly #lastCommits = new WeakMap<OwnedPartition, number | undefined>();
  /** By id: what is addressed to this member and has been dealt with. */
  readonly #seen = new Set<string>();
  #lastFailed = 0;
  #isDenied = false;

  constructor(context: ConsumerContext, target: Target, memberId: () => string | undefined) {
    this.#context = context;
    this.#target = target;
    this.#memberId = memberId;
    this.#log = new LeverLog(context.cluster, context.settings.group);
    this.#run().catch(context.fail);
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #run(): Promise<void> {
    const { clock, partitions } = this.#context;
    const { signal } = this.#stopping;
    for (let ticksSinceLook = 1; ; ticksSinceLook++) {
      await sleep(clock, TICK_MS, signal);
      if (signal.aborted) return;
      const busy = [...partitions.values()].filter(({ stop, lanes }) => stop || lanes.open.size > 0);
      if (busy.length === 0) continue;
      const isUrgent = this.#isTroubled(busy) && !this.#isDenied;
      if (!isUrgent && ticksSinceLook < CALM_TICKS) continue;
      ticksSinceLook = 0;
      await this.#look().catch((error) => this.#noteFailure(error));
    }
  }

  /** Whether, since the last tick, a handler has failed or a commit has stood still over unfinished work. */
  #isTroubled(busy: readonly OwnedPartition[]): boolean {
    const { failed } = this.#context.reporter.counts;
    const isTroubled =
      failed > this.#lastFailed || busy.some((owned) => this.#lastCommits.get(owned) === owned.committedOffset);
    this.#lastFailed = failed;
    for (const owned of busy) this.#lastCommits.set(owned, owned.committedOffset);
    return isTroubled;
  }

  async #look(): Promise<void> {
    if (!(await this.#log.exists())) return;
    const entries = await this.#log.readNew({ timestampMs: this.#context.clock.nowMs() - REQUEST_LIFETIME_MS });
    this.#isDenied = false;
    const withdrawn = new Set(entries.flatMap((entry) => (entry.type === 'withdrawal' ? entry.id : [])));
    const replies: LeverReply[] = [];
    for (const entry of entries) {
      if (entry.type !== 'request' || entry.memberId !== this.#memberId()) continue;
      if (withdrawn.has(entry.id) || this.#seen.has(entry.id) || this.#stopping.signal.aborted) continue;
      this.#seen.add(entry.id);
      const refusal = await this.#carryOut(entry, entry.timestamp).catch((error) => ({
        code: error instanceof KeylaneError ? error.code : 'LEVER_FAILED',
        message: messageOf(error),
      }));
      replies.push({ type: 'reply', id: entry.id, refusal });
    }
    if (replies.length > 0) await this.#log.append(replies);
  }

  async #carryOut({ lever, at, by, reason }: LeverRequest, writtenAtMs: number): Promise<undefined> {
    const { clock, reporter } = this.#context;
    if (clock.nowMs() - writtenAtMs > REQUEST_LIFETIME_MS) {
      const message = 'The request was too old when the member read it. Compare the clocks of the two machines.';
      throw new KeylaneError(message, { code: 'LEVER_EXPIRED' });
    }
    if (!LEVERS.includes(lever)) {
      throw new KeylaneError('The member does not know this lever. Upgrade it.', { code: 'UNKNOWN_LEVER' });
    }
    await this.#target[METHODS[lever]](at);
    const why = reason === undefined ? '' : `: ${oneLine(reason)}`;
    reporter.logger.warn(`${formatCoordinate(at)}: ${lever} was requested by ${oneLine(by ?? 'an operator')}${why}`);
  }

  /** Levers are optional, so a member without rights to their topic does not complain. The command explains. */
  #noteFailure(error: unknown): void {
    this.#isDenied = hasCode(error, 'TOPIC_AUTHORIZATION_FAILED');
    if (this.#stopping.signal.aborted) return;
    this.#context.reporter.logger.info(`Using ${this.#log.topic} failed: ${oneLine(error)}`);
  }
}
