import type { Clock } from '../../clock.js';
import type { ClusterError } from '../port.js';
import type { FaultEffect, RequestLabel } from './faults.js';
import type { ProcessClock } from './process-clock.js';
import { refusal } from './refusal.js';

/** The network between one client and the brokers. */
export interface Link {
  readonly clientClock: ProcessClock;
  readonly brokerClock: Clock;
  readonly requestTimeoutMs: number;
  /** One way, for a message of this size. */
  travelMs(bytes: number): number;
  faultFor(request: RequestLabel): FaultEffect | undefined;
  isCutOff(): boolean;
}

export interface Request<T> extends RequestLabel {
  /** Runs at the broker. */
  serve(): T | Promise<T>;
  /** The reply that carries an injected error. Without it, the call rejects. */
  refused?(error: ClusterError): T;
  /** How long the broker may rightly hold the request. */
  readonly waitMs?: number;
  readonly bytes?: number;
  replyBytes?(reply: T): number;
}

/** Requests are served and answered in order, and a time-out or a break fails all that are in flight. */
export class Connection {
  readonly #link: Link;
  readonly #inFlight = new Set<(error: ClusterError) => void>();
  #served: Promise<unknown> = Promise.resolve();
  #answered: Promise<unknown> = Promise.resolve();

  constructor(link: Link) {
    this.#link = link;
  }

  send<T>(request: Request<T>): Promise<T> {
    const link = this.#link;
    return new Promise((resolve, reject) => {
      if (link.clientClock.halted) return;
      const subject = `The ${request.kind} request`;
      const finish = (settle: () => void): void => {
        timeout.cancel();
        if (this.#inFlight.delete(fail)) settle();
      };
      const fail = (error: ClusterError): void => finish(() => reject(error));
      const breakWith = (code: string): void => {
        if (this.#inFlight.has(fail)) this.break(refusal(code, subject));
      };
      const timeoutMs = link.requestTimeoutMs + (request.waitMs ?? 0);
      const timeout = link.clientClock.after(timeoutMs, () => breakWith('REQUEST_TIMED_OUT'));
      this.#inFlight.add(fail);

      const fault = link.isCutOff() ? 'loseRequest' : link.faultFor(request);
      if (fault === 'stall') {
        this.#served = new Promise(() => {});
        return;
      }
      const effect: { refuse?: string; delayMs?: number; delayReplyMs?: number; landAfterMs?: number } =
        typeof fault === 'object' ? fault : {};
      if (effect.landAfterMs !== undefined) link.clientClock.after(0, () => breakWith('REQUEST_TIMED_OUT'));

      const arrived = this.#travel(request.bytes ?? 0, effect.delayMs ?? effect.landAfterMs);
      const served = this.#served.then(async () => {
        await arrived;
        // What follows a lost request on its connection is lost with it.
        if (fault === 'loseRequest') {
          link.clientClock.deliver(() => breakWith('NETWORK_EXCEPTION'));
          return new Promise<T>(() => {});
        }
        if (effect.refuse === undefined) return request.serve();
        if (!request.refused) throw refusal(effect.refuse, subject);
        return request.refused(refusal(effect.refuse, subject));
      });
      const earlierAnswers = this.#answered;
      const answer = async (bytes: number, settle: () => void): Promise<void> => {
        await this.#travel(bytes, effect.delayReplyMs);
        await earlierAnswers;
        const lost = fault === 'loseReply' || link.isCutOff();
        link.clientClock.deliver(() => (lost ? breakWith('NETWORK_EXCEPTION') : finish(settle)));
      };
      this.#served = served.catch(() => {});
      this.#answered = served.then(
        (reply) => answer(request.replyBytes?.(reply) ?? 0, () => resolve(reply)),
        (error) => answer(0, () => reject(error)),
      );
    });
  }

  /** Requests that were already sent may still reach the broker, even after later ones. */
  break(error: ClusterError): void {
    this.#served = this.#answered = Promise.resolve();
    for (const fail of this.#inFlight) fail(error);
  }

  #travel(bytes: number, extraMs = 0): Promise<void> {
    return new Promise((resolve) => this.#link.brokerClock.after(this.#link.travelMs(bytes) + extraMs, resolve));
  }
}
