import { backoffMs, type Clock, sleep, type Timer } from '../clock.js';
import { hasCode, KeylaneError } from '../errors.js';
import type { Logger } from '../logger.js';
import type { PendingSend, PendingSends, Settle } from './pending-sends.js';
import type { RecordEncoder } from './record-encoder.js';
import { recordBytes } from './record-size.js';
import type { Router } from './routing.js';
import { bufferFull, refused, timedOut } from './send-errors.js';
import type { ProducerRecord } from './types.js';
import { WaitingLine } from './waiting-line.js';

/** The objects that track one send, so that the limits also hold for tiny records. */
const BOOKKEEPING_BYTES = 400;
/** What a record counts for until a serializer has first shown how large they are. */
const FIRST_SIZE_GUESS = 4096;
/** `ready` gives the event loop a turn after this much. */
const BYTES_PER_TURN = 512 * 1024;
const RESOLVED = Promise.resolve();

type AnyRecord = ProducerRecord<unknown, unknown>;

export interface IntakeSettings {
  readonly name: string;
  readonly deliveryTimeoutMs: number;
  readonly maxBufferedBytes: number;
  readonly maxWaitingBytes: number;
  readonly keepsGiven: boolean;
  readonly isStream: boolean;
  readonly logger: Logger;
}

/** Passes sends to the router in call order, each once it is serialized and the buffer has room for it. */
export class Intake {
  bufferedBytes = 0;
  waitingBytes = 0;

  readonly #line: WaitingLine<PendingSend>;
  /** Sends whose serializer is running, or (with their record) must be run again once its service is back. */
  readonly #unserialized = new Map<PendingSend, AnyRecord | undefined>();
  #sizeGuess = FIRST_SIZE_GUESS;
  #outage: { error: unknown; failures: number; retry?: Timer } | undefined;
  #isAdvanceQueued = false;
  #bytesSinceTurn = 0;
  #readyWaiters: (() => void)[] = [];

  constructor(
    private readonly clock: Clock,
    readonly pending: PendingSends,
    private readonly encoder: RecordEncoder,
    private readonly router: Router,
    private readonly settings: IntakeSettings,
  ) {
    pending.onSettled = (send) => this.#release(send);
    this.#line = new WaitingLine(clock, (send) =>
      this.#unserialized.has(send)
        ? timedOut('its serializer', this.#outage?.error)
        : timedOut('its turn in the buffer'),
    );
  }

  get #hasRoom(): boolean {
    return this.bufferedBytes + this.waitingBytes < this.settings.maxBufferedBytes;
  }

  /** A loop that only awaited promises would fill the whole buffer before the first write, and starve other work. */
  ready(): Promise<void> {
    if (this.#bytesSinceTurn >= BYTES_PER_TURN) {
      this.#bytesSinceTurn = 0;
      return sleep(this.clock, 0).then(() => this.ready());
    }
    if (this.#hasRoom) return RESOLVED;
    return new Promise((resolve) => this.#readyWaiters.push(resolve));
  }

  accept(record: AnyRecord, settle: Settle, index: number, nowMs: number, monotonicMs: number): void {
    const { deliveryTimeoutMs, keepsGiven, isStream, maxWaitingBytes } = this.settings;
    const send = this.router.newSend(monotonicMs + deliveryTimeoutMs, settle, index);
    if (keepsGiven) send.given = { key: record?.key, value: record?.value };
    send.awaitsKey = record?.key === undefined ? isStream : record.key !== null;
    if (this.#outage && this.#line.length > 0 && record) this.#defer(send, record);
    else this.#serialize(send, record, nowMs);
    if (send.isSettled) return;
    this.#bytesSinceTurn += send.heldBytes;
    if (this.#line.length === 0 && this.#canPass(send)) this.#pass(send);
    else if (this.waitingBytes > maxWaitingBytes && !this.#fitsBuffer(this.waitingBytes)) {
      send.failed(bufferFull(maxWaitingBytes));
    } else {
      this.#line.push(send);
      if (this.#outage) this.#queueAdvance();
    }
  }

  close(error: KeylaneError): void {
    this.#outage?.retry?.cancel();
    this.#line.failAll(error);
  }

  #serialize(send: PendingSend, record: AnyRecord, nowMs: number): void {
    try {
      const running = this.encoder.encode(send, record, nowMs);
      if (!running) {
        this.#serialized(send);
        return;
      }
      this.#unserialized.set(send, undefined);
      this.#count(send, this.#sizeGuess);
      const kept = { ...record };
      running
        .then(
          () => this.#serialized(send),
          (error) => this.#notSerialized(send, kept, error),
        )
        .then(() => this.#advance());
    } catch (error) {
      this.#notSerialized(send, record, error);
    }
  }

  #serialized(send: PendingSend): void {
    if (send.isSettled) return;
    this.#count(send, recordBytes(send) + BOOKKEEPING_BYTES);
    if (this.#unserialized.size > 0 && this.#unserialized.delete(send)) this.#sizeGuess = send.heldBytes;
    if (this.#outage && send === (this.#line.peek() ?? send)) this.#endOutage();
  }

  #notSerialized(send: PendingSend, record: AnyRecord, error: unknown): void {
    if (send.isSettled) return;
    if (!hasCode(error, 'UNAVAILABLE')) {
      send.failed(this.#asKeylaneError(error));
      return;
    }
    if (!this.#outage)
      this.settings.logger.warn(`Sends to ${this.settings.name} are waiting: ${(error as Error).message}`);
    this.#outage ??= { error, failures: 0 };
    this.#outage.error = error;
    this.#defer(send, record);
  }

  #defer(send: PendingSend, record: AnyRecord): void {
    this.encoder.encodePlainKey(send, record);
    this.#unserialized.set(send, { ...record });
    this.#count(send, this.#sizeGuess);
  }

  /** During an outage only the first send in line tries its serializer. */
  #probeLater(): void {
    const outage = this.#outage;
    if (!outage || outage.retry) return;
    outage.retry = this.clock.after(backoffMs(++outage.failures, 100, 2_000), () => {
      outage.retry = undefined;
      const head = this.#line.peek();
      const record = head && this.#unserialized.get(head);
      if (head && record) this.#serialize(head, record, this.clock.nowMs());
      this.#advance();
    });
  }

  #endOutage(): void {
    this.#outage?.retry?.cancel();
    this.#outage = undefined;
    for (const [send, record] of [...this.#unserialized]) {
      if (record && !this.#outage) this.#serialize(send, record, this.clock.nowMs());
    }
  }

  #count(send: PendingSend, bytes: number): void {
    this.waitingBytes += bytes - send.heldBytes;
    send.heldBytes = bytes;
  }

  #fitsBuffer(bytes: number): boolean {
    return this.bufferedBytes + bytes <= this.settings.maxBufferedBytes;
  }

  /** A record larger than the whole buffer passes alone. */
  #canPass(send: PendingSend): boolean {
    if (this.#unserialized.size > 0 && this.#unserialized.has(send)) return false;
    return this.bufferedBytes === 0 || this.#fitsBuffer(send.heldBytes);
  }

  #pass(send: PendingSend): void {
    this.waitingBytes -= send.heldBytes;
    this.bufferedBytes += send.heldBytes;
    send.isBuffered = true;
    send.awaitsKey = false;
    try {
      this.router.route(send);
    } catch (error) {
      send.failed(this.#asKeylaneError(error));
    }
  }

  #asKeylaneError(error: unknown): KeylaneError {
    return error instanceof KeylaneError ? error : refused(this.settings.name, error);
  }

  #release(send: PendingSend): void {
    if (send.isBuffered) this.bufferedBytes -= send.heldBytes;
    else {
      this.waitingBytes -= send.heldBytes;
      this.#unserialized.delete(send);
    }
    if (this.#line.length > 0 || this.#readyWaiters.length > 0) this.#queueAdvance();
  }

  /** Later, so that the router is never entered from within its own callbacks. */
  #queueAdvance(): void {
    if (this.#isAdvanceQueued) return;
    this.#isAdvanceQueued = true;
    queueMicrotask(() => {
      this.#isAdvanceQueued = false;
      this.#advance();
    });
  }

  #advance(): void {
    for (let head = this.#line.peek(); head; head = this.#line.peek()) {
      if (!head.isSettled && !this.#canPass(head)) {
        if (this.#unserialized.get(head)) this.#probeLater();
        break;
      }
      this.#line.shift();
      if (!head.isSettled) this.#pass(head);
    }
    if (this.#readyWaiters.length > 0 && this.#hasRoom) for (const wake of this.#readyWaiters.splice(0)) wake();
  }
}
