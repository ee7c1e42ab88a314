import type { Header } from '../../cluster/port.js';
import type { KeylaneError, RecordCoordinate } from '../../errors.js';
import { PendingSend, type PendingSends, type Settle } from '../../producer/pending-sends.js';
import type { Delivery } from '../../producer/routing.js';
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

/** A send on its way through a stream. An acknowledgement does not settle it: its router judges the record first. */
export class StreamSend extends PendingSend {
  state: 'held' | 'writing' | 'acknowledged' | 'ended' = 'held';
  /** The epoch of its last placement. */
  epoch = 0;
  saltSequence = -1;
  line: KeyLine | undefined = undefined;
  /** Where and when it was acknowledged, while its verdict is open. */
  written: { readonly at: RecordCoordinate; readonly seen: Instant } | undefined = undefined;

  constructor(
    private readonly router: SendOwner,
    pending: PendingSends,
    deadlineMs: number,
    settle: Settle,
    index: number,
  ) {
    super(pending, deadlineMs, settle, index);
  }

  override delivered(topic: string, partition: number, offset: number): void {
    this.router.acknowledged(this, { topic, partition, offset });
  }

  override failed(error: KeylaneError): void {
    super.failed(error);
    this.router.ended(this);
  }
}

/** The record to write for a send of a salted key. The send keeps the key that it was made with. */
export class SaltedRecord implements Delivery {
  readonly timestamp: number;
  readonly deadlineMs: number;

  constructor(
    private readonly send: StreamSend,
    readonly key: Buffer,
    readonly headers: readonly Header[],
  ) {
    this.timestamp = send.timestamp;
    this.deadlineMs = send.deadlineMs;
  }

  get value(): Buffer | null {
    return this.send.value;
  }

  mayWrite(): boolean {
    return this.send.mayWrite();
  }

  delivered(topic: string, partition: number, offset: number): void {
    this.send.delivered(topic, partition, offset);
  }

  failed(error: KeylaneError): void {
    this.send.failed(error);
  }
}
