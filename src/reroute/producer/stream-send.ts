import type { Header } from '../../cluster/port.js';
import type { KeylaneError, RecordCoordinate } from '../../errors.js';
import type { Delivery, Send } from '../../producer/routing.js';
import type { Instant } from '../lease.js';

/** Sends of one key that wait for a change to end, or for the key's writes under an older plan to settle. */
export interface KeyLine {
  readonly name: string;
  readonly sends: StreamSend[];
  /** How many of them are written, or being written, and have no verdict yet. */
  placed: number;
}

export interface SendOwner {
  acknowledged(send: StreamSend, at: RecordCoordinate): void;
  ended(send: StreamSend): void;
}

/** A send on its way through a stream. The delivery core sees it as the record to write under its present epoch. */
export class StreamSend implements Delivery {
  state: 'held' | 'writing' | 'acknowledged' | 'ended' = 'held';
  /** The epoch of its last placement. */
  epoch = 0;
  /** As written, with any salt. */
  key: Buffer | null = null;
  headers: readonly Header[];
  saltSequence = -1;
  line: KeyLine | undefined = undefined;
  /** Where and when it was acknowledged, while its verdict is open. */
  written: { readonly at: RecordCoordinate; readonly seen: Instant } | undefined = undefined;
  older: StreamSend | undefined = undefined;
  newer: StreamSend | undefined = undefined;

  constructor(
    readonly send: Send,
    private readonly owner: SendOwner,
  ) {
    this.headers = send.headers;
  }

  get value(): Buffer | null {
    return this.send.value;
  }

  get timestamp(): number {
    return this.send.timestamp;
  }

  get deadlineMs(): number {
    return this.send.deadlineMs;
  }

  mayWrite(): boolean {
    if (this.send.mayWrite()) return true;
    this.owner.ended(this);
    return false;
  }

  delivered(topic: string, partition: number, offset: number): void {
    this.owner.acknowledged(this, { topic, partition, offset });
  }

  failed(error: KeylaneError): void {
    this.send.failed(error);
    this.owner.ended(this);
  }
}

/** The sends that have not ended, in call order. */
export class SendList {
  oldest: StreamSend | undefined;
  #newest: StreamSend | undefined;

  add(send: StreamSend): void {
    send.older = this.#newest;
    if (this.#newest) this.#newest.newer = send;
    else this.oldest = send;
    this.#newest = send;
  }

  remove(send: StreamSend): void {
    const { older, newer } = send;
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    send.older = send.newer = undefined;
  }

  /** A copy, so that the caller may end sends as it goes. */
  takeWhile(includes: (send: StreamSend) => boolean = () => true): StreamSend[] {
    const sends: StreamSend[] = [];
    for (let send = this.oldest; send && includes(send); send = send.newer) sends.push(send);
    return sends;
  }
}
