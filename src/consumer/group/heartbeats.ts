import type { GroupChannel, MemberIdentity } from '../../cluster/group-port.js';
import { isRetriable } from '../../cluster/port.js';
import { hasCode } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import { Wakeup } from '../wakeup.js';

const MAX_INTERVAL_MS = 1000;
const HURRIED_INTERVAL_MS = 100;

export interface HeartbeatHost {
  /** Undefined before the first join and after an eviction. */
  readonly identity: MemberIdentity | undefined;
  /** Whether another round is expected, which is worth noticing early. */
  readonly expectsRebalance: boolean;
  /** The coordinator still knew the member when the request was sent. */
  confirmed(identity: MemberIdentity, sentAtMs: number, isRebalancing: boolean): void;
  refused(identity: MemberIdentity, error: unknown): void;
}

/** Runs apart from handlers, drains and joins, so that none of them costs the member its place. */
export class Heartbeats {
  readonly #wakeup: Wakeup;
  #stopped = false;

  constructor(context: ConsumerContext, channel: GroupChannel, host: HeartbeatHost) {
    this.#wakeup = new Wakeup(context.clock);
    this.#run(context, channel, host).catch(context.fail);
  }

  beatNow(): void {
    this.#wakeup.wake();
  }

  stop(): void {
    this.#stopped = true;
    this.#wakeup.wake();
  }

  async #run({ clock, settings }: ConsumerContext, channel: GroupChannel, host: HeartbeatHost): Promise<void> {
    const intervalMs = Math.min(MAX_INTERVAL_MS, settings.sessionTimeoutMs / 5);
    let isUnanswered = false;
    while (!this.#stopped) {
      await this.#wakeup.wait(
        host.expectsRebalance || isUnanswered ? Math.min(intervalMs, HURRIED_INTERVAL_MS) : intervalMs,
      );
      const { identity } = host;
      if (!identity || this.#stopped) continue;
      const sentAtMs = clock.monotonicMs();
      isUnanswered = false;
      try {
        await channel.heartbeat(identity);
        host.confirmed(identity, sentAtMs, false);
      } catch (error) {
        if (this.#stopped) return;
        if (hasCode(error, 'REBALANCE_IN_PROGRESS')) host.confirmed(identity, sentAtMs, true);
        else isUnanswered = isRetriable(error);
        host.refused(identity, error);
      }
    }
  }
}
