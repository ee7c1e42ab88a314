import type { Random } from '../../random.js';

export type RequestKind =
  | 'metadata'
  | 'listOffsets'
  | 'admin'
  | 'producerIdentity'
  | 'write'
  | 'fetch'
  | 'join'
  | 'sync'
  | 'heartbeat'
  | 'commit'
  | 'leave'
  | 'readCommits';

export type FaultEffect =
  /** The connection breaks before the broker sees the request. */
  | 'loseRequest'
  /** The broker acts, and the connection breaks before the reply. */
  | 'loseReply'
  /** The broker never sees the request, and the client waits for its time-out. */
  | 'stall'
  /** The broker does nothing and answers with this Kafka error code. */
  | { readonly refuse: string }
  /** The request takes this much longer to arrive. */
  | { readonly delayMs: number }
  /** The broker acts on time, and its reply takes this much longer. */
  | { readonly delayReplyMs: number }
  /** The request times out at once for the client, and reaches the broker this much later. */
  | { readonly landAfterMs: number };

export interface Fault {
  /** Default: every kind. */
  readonly on?: RequestKind | readonly RequestKind[];
  readonly effect: FaultEffect;
  /** How many requests it strikes. Default: no limit. */
  readonly times?: number;
  /** The chance that it strikes a matching request. Default 1. */
  readonly probability?: number;
  /** Only requests of the client with this name. */
  readonly client?: string;
  /** Only writes, fetches, commits, offset look-ups and metadata requests that name this topic. */
  readonly topic?: string;
}

export interface RequestLabel {
  readonly kind: RequestKind;
  readonly about?: readonly { readonly topic: string }[];
}

export class Faults {
  readonly #active = new Set<{ readonly fault: Fault; remaining: number }>();
  readonly #random: Random;

  constructor(random: Random) {
    this.#random = random;
  }

  add(fault: Fault): () => void {
    const entry = { fault, remaining: fault.times ?? Number.POSITIVE_INFINITY };
    this.#active.add(entry);
    return () => void this.#active.delete(entry);
  }

  clear(): void {
    this.#active.clear();
  }

  /** The effect of the first fault that strikes this request. */
  strike(client: string, { kind, about = [] }: RequestLabel): FaultEffect | undefined {
    for (const entry of this.#active) {
      const { on = kind, topic, probability = 1, effect } = entry.fault;
      const matches =
        entry.remaining > 0 &&
        (typeof on === 'string' ? on === kind : on.includes(kind)) &&
        (entry.fault.client ?? client) === client &&
        (topic === undefined || about.some((part) => part.topic === topic));
      if (matches && this.#random() < probability) {
        entry.remaining--;
        return effect;
      }
    }
    return undefined;
  }
}
