import { setMaxListeners } from 'node:events';
import { backoffMs, realClock, sleep } from '../../clock.js';
import { hasCode } from '../../errors.js';
import { ClusterError, isRetriable } from '../port.js';
import { closedError, succeeded } from './broker-errors.js';
import { apiVersionsV1, findCoordinatorV2, metadataV7 } from './library.js';
import type { Request } from './link.js';
import { LinkPool, type PoolOwner } from './link-pool.js';
import { type Address, formatAddress, type Settings } from './options.js';

export type Metadata = metadataV7.MetadataResponse;

const AVOID_FAILED_MS = 30_000;
const MIN_ROTATION_GAP_MS = 2000;
/** A topic that was just created reaches every broker within this time. After it, an unknown topic is a missing one. */
const NEW_TOPIC_GRACE_MS = 500;
const GROUP_COORDINATOR = 0;

export const versionsRequest: Request<apiVersionsV1.ApiVersionsResponse> = (connection, done) =>
  apiVersionsV1.api(connection, '', '', done);

export function metadataRequest(topics: readonly string[] | null): Request<Metadata> {
  return (connection, done) => metadataV7.api(connection, topics && [...topics], false, false, done);
}

/** Where the brokers are, which one to ask, and every connection to them. */
export class Brokers implements PoolOwner {
  readonly settings: Settings;
  readonly #pools = new Set<LinkPool>();
  readonly #closing = new AbortController();
  readonly #shared: LinkPool;
  readonly #addresses = new Map<number, Address>();
  readonly #failedAtMs = new Map<string, number>();
  #live: Address[] = [];
  #current: Address | undefined;
  #rotatedAtMs = Number.NEGATIVE_INFINITY;

  constructor(settings: Settings) {
    this.settings = settings;
    this.#shared = this.openPool();
    setMaxListeners(0, this.#closing.signal);
  }

  /** Connections of the caller's own, so that its waiting requests delay nobody else. */
  openPool(): LinkPool {
    const pool = new LinkPool(this);
    this.#pools.add(pool);
    if (this.#closing.signal.aborted) pool.close();
    return pool;
  }

  released(pool: LinkPool): void {
    this.#pools.delete(pool);
  }

  failed(address: Address): void {
    this.#failedAtMs.set(formatAddress(address), realClock.monotonicMs());
    // What killed one connection may have killed the others, and each would take a time-out to find out.
    for (const pool of this.#pools) pool.dropIfIdle(address);
  }

  close(): void {
    this.#closing.abort();
    for (const pool of this.#pools) pool.close();
  }

  learn({ brokers }: Metadata): void {
    // A broker that is starting or cut off from the controller lists none.
    if (brokers.length === 0) return;
    this.#live = brokers.map(({ host, port }) => ({ host, port }));
    for (const [index, { nodeId }] of brokers.entries()) this.#addresses.set(nodeId, this.#live[index]);
  }

  addressOf(broker: number): Address {
    if (this.#closing.signal.aborted) throw closedError();
    const address = this.#addresses.get(broker);
    if (address) return address;
    throw new ClusterError(`Broker ${broker} is not in the cluster now.`, {
      code: 'NETWORK_EXCEPTION',
      retriable: true,
    });
  }

  /** Keeps to one broker while it works, since brokers learn of changes at different times and a view should not go back. */
  any(): Address {
    const failedAtMs = (address: Address): number =>
      this.#failedAtMs.get(formatAddress(address)) ?? Number.NEGATIVE_INFINITY;
    const healthySinceMs = realClock.monotonicMs() - AVOID_FAILED_MS;
    if (this.#current && failedAtMs(this.#current) < healthySinceMs) return this.#current;
    const healthy = this.#live.filter((address) => failedAtMs(address) < healthySinceMs);
    this.#current =
      healthy[Math.floor(Math.random() * healthy.length)] ??
      [...this.#live, ...this.settings.seeds].reduce((best, next) =>
        failedAtMs(next) < failedAtMs(best) ? next : best,
      );
    return this.#current;
  }

  /** A broker that has lost the controller goes on naming old leaders, so being misdirected is a reason to ask another. */
  noteRefusal(error: ClusterError): void {
    const nowMs = realClock.monotonicMs();
    if (!error.retriable || nowMs - this.#rotatedAtMs < MIN_ROTATION_GAP_MS) return;
    this.#rotatedAtMs = nowMs;
    this.#current = undefined;
  }

  call<Reply>(address: Address, request: Request<Reply>, patienceMs?: number): Promise<Reply> {
    return this.#shared.call(address, request, patienceMs);
  }

  async metadata(topics: readonly string[] | null): Promise<Metadata> {
    const address = this.any();
    const metadata = await this.call(address, metadataRequest(topics));
    if (metadata.brokers.length === 0) {
      this.failed(address);
      const message = `Kafka at ${formatAddress(address)} knows of no live broker.`;
      throw new ClusterError(message, { code: 'BROKER_NOT_AVAILABLE', retriable: true });
    }
    this.learn(metadata);
    return metadata;
  }

  async coordinatorOf(group: string, pool = this.#shared, patienceMs?: number): Promise<Address> {
    const { coordinators } = await pool.call<findCoordinatorV2.FindCoordinatorResponse>(
      this.any(),
      (connection, done) => findCoordinatorV2.api(connection, GROUP_COORDINATOR, [group], done),
      patienceMs,
    );
    const { host, port } = succeeded(coordinators[0], {
      to: `find the coordinator of group "${group}"`,
      needs: 'Read',
    });
    return { host, port };
  }

  /** Repeats `attempt` through passing faults, for at most `retryForMs`. */
  async retrying<T>(attempt: () => Promise<T>, missingTopicMs = NEW_TOPIC_GRACE_MS): Promise<T> {
    const startedMs = realClock.monotonicMs();
    for (let failures = 1; ; failures++) {
      if (this.#closing.signal.aborted) throw closedError();
      try {
        return await attempt();
      } catch (error) {
        const limitMs = hasCode(error, 'UNKNOWN_TOPIC_OR_PARTITION') ? missingTopicMs : this.settings.retryForMs;
        if (!isRetriable(error) || realClock.monotonicMs() - startedMs >= limitMs) throw error;
        if (failures > 3) this.noteRefusal(error as ClusterError);
        await sleep(realClock, backoffMs(failures, 10, 1000), this.#closing.signal);
      }
    }
  }
}
