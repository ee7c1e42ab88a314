import { closedError } from './broker-errors.js';
import { Link, type Request } from './link.js';
import { type Address, formatAddress, type Settings } from './options.js';

export interface PoolOwner {
  readonly settings: Settings;
  failed(address: Address): void;
  released(pool: LinkPool): void;
}

/** At most one connection per broker, opened on demand and again after a fault. */
export class LinkPool {
  readonly #owner: PoolOwner;
  readonly #links = new Map<string, Link>();
  #closed = false;

  constructor(owner: PoolOwner) {
    this.#owner = owner;
  }

  call<Reply>(
    address: Address,
    request: Request<Reply>,
    patienceMs = this.#owner.settings.requestTimeoutMs,
  ): Promise<Reply> {
    if (this.#closed) return Promise.reject(closedError());
    const name = formatAddress(address);
    let link = this.#links.get(name);
    if (!link) {
      link = new Link(address, this.#owner.settings, (owedReplies) => {
        this.#links.delete(name);
        if (owedReplies && !this.#closed) this.#owner.failed(address);
      });
      this.#links.set(name, link);
    }
    return link.call(request, patienceMs);
  }

  dropIfIdle(address: Address): void {
    const link = this.#links.get(formatAddress(address));
    if (link?.isIdle) link.end(closedError());
  }

  close(): void {
    this.#closed = true;
    for (const link of this.#links.values()) link.end(closedError());
    this.#owner.released(this);
  }
}
