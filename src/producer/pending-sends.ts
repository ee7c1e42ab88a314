import { inspect } from 'node:util';
import type { Header } from '../cluster/port.js';
import type { KeylaneError, RecordCoordinate } from '../errors.js';
import type { Slab, SlabHolder } from './copy-bytes.js';
import type { Delivery } from './routing.js';
import { earlierSendFailed } from './send-errors.js';

/** Hears how a send ended. `index` is the record's place in its batch. */
export type Settle = (result: RecordCoordinate | KeylaneError, index: number) => void;

/** The keys whose sends failed before any caller could react, each with its earliest failure. Oldest first in a chain. */
interface FailureRound {
  readonly keys: Map<string, { readonly id: number; readonly error: KeylaneError; behind?: KeylaneError }>;
  /** Only then are typed keys compared, which is slow. */
  hasUnserializedKey?: boolean;
  next: FailureRound | undefined;
}

/** Stands for every key, when a send failed before its own was known. No key's latin1 text can equal it. */
const ANY_KEY = '\u0100';
/** A record that fails in these ways without key bytes has been through its key serializer, or needs none. */
const KEYLESS_FAILURES = ['INVALID_RECORD', 'SERIALIZATION_FAILED'];

/** Stands for a key that its serializer refused. A passing fault may not refuse the same key again. */
const typedKeyName = (typedKey: unknown): string => ANY_KEY + inspect(typedKey, { sorted: true, depth: 8 });

const NO_HEADERS: readonly Header[] = [];

/** One call of `send`. Only its first outcome counts. */
export class PendingSend implements Delivery, SlabHolder {
  /** Rises in the order of the calls. */
  readonly id: number;
  /** A router that derives the key stores it here. */
  key: Buffer | null = null;
  value: Buffer | null = null;
  /** Where its value is, if that memory may be used again. */
  slab: Slab | undefined = undefined;
  headers = NO_HEADERS;
  timestamp = 0;
  /** The key as it was passed to a serializer. */
  typedKey: unknown = undefined;
  /** The caller left the key out, rather than passing null. */
  keyOmitted = false;
  partition: number | undefined = undefined;
  /** The key and value as they were passed. Kept for a custom partitioner, and for a stream with a value serializer. */
  given: { readonly key?: unknown; readonly value: unknown } | undefined = undefined;
  /** What it counts for, in the buffer once `isBuffered` and in the line before that. */
  heldBytes = 0;
  isBuffered = false;
  isSettled = false;
  /** Its key may still come from a serializer or from its stream's plan. */
  awaitsKey = false;
  /** It has been in a batch, so only the writer can say whether it was written. */
  wasBatched = false;
  /** The first round that could hold a failure which it has not yet compared with its key. */
  uncheckedRound: FailureRound;
  older: PendingSend | undefined = undefined;
  newer: PendingSend | undefined = undefined;

  constructor(
    private readonly owner: PendingSends,
    readonly deadlineMs: number,
    private readonly settle: Settle,
    private readonly index: number,
  ) {
    this.uncheckedRound = owner.round;
    this.id = owner.add(this);
  }

  mayWrite(): boolean {
    this.owner.failIfBehindFailure(this);
    this.wasBatched = true;
    return !this.isSettled;
  }

  delivered(topic: string, partition: number, offset: number): void {
    this.confirm({ topic, partition, offset });
  }

  confirm(at: RecordCoordinate): void {
    if (this.isSettled) return;
    this.owner.remove(this, undefined);
    // Only here is it certain that no write will read the value again: a send can fail while its batch is under way.
    this.slab?.release();
    this.settle(at, this.index);
  }

  failed(error: KeylaneError): void {
    if (this.isSettled) return;
    this.owner.remove(this, error);
    // A queue may hold this object for a while yet, though its bytes are no longer counted. One that has been in a
    // batch keeps them: a writer that is still connecting has yet to encode it, and would write a tombstone.
    if (!this.wasBatched) this.value = null;
    this.given = undefined;
    this.settle(error, this.index);
  }
}

/** Undefined for a record that had no key. */
function failedKeyName({ key, typedKey, awaitsKey }: PendingSend, error: KeylaneError): string | undefined {
  if (key !== null) return key.toString('latin1');
  if (!KEYLESS_FAILURES.includes(error.code)) return awaitsKey ? ANY_KEY : undefined;
  return typedKey === undefined ? undefined : typedKeyName(typedKey);
}

/** Every send that has not settled, in call order. When one fails, the later ones of its key fail with it. */
export class PendingSends {
  delivered = 0;
  failed = 0;
  onSettled: (send: PendingSend) => void = () => {};

  #oldest: PendingSend | undefined;
  #newest: PendingSend | undefined;
  #nextId = 0;
  #round: FailureRound = { keys: new Map(), next: undefined };
  #firstFailedId = Number.POSITIVE_INFINITY;
  readonly #flushes: { readonly belowId: number; readonly resolve: () => void }[] = [];

  get oldest(): PendingSend | undefined {
    return this.#oldest;
  }

  get round(): FailureRound {
    return this.#round;
  }

  get count(): number {
    return this.#nextId - this.delivered - this.failed;
  }

  /** Returns the send's id. */
  add(send: PendingSend): number {
    send.older = this.#newest;
    if (this.#newest) this.#newest.newer = send;
    else this.#oldest = send;
    this.#newest = send;
    return this.#nextId++;
  }

  remove(send: PendingSend, error: KeylaneError | undefined): void {
    const { older, newer } = send;
    if (older) older.newer = newer;
    else this.#oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    send.older = send.newer = undefined;
    send.isSettled = true;
    if (error) this.#noteFailure(send, error);
    else this.delivered++;
    this.onSettled(send);
    while (this.#flushes.length > 0 && this.#flushes[0].belowId <= (this.#oldest?.id ?? this.#nextId)) {
      this.#flushes.shift()?.resolve();
    }
  }

  flush(): Promise<void> {
    if (!this.#oldest) return Promise.resolve();
    return new Promise((resolve) => this.#flushes.push({ belowId: this.#nextId, resolve }));
  }

  /** A send whose key is not known yet keeps its place in the chain, and is compared once it has one. */
  failIfBehindFailure(send: PendingSend): void {
    const { key, uncheckedRound } = send;
    if (key === null || send.isSettled || uncheckedRound.keys.size === 0) return;
    send.uncheckedRound = this.#round;
    const ofBytes = [key.toString('latin1'), ANY_KEY];
    for (let round: FailureRound | undefined = uncheckedRound; round; round = round.next) {
      for (const name of round.hasUnserializedKey ? [...ofBytes, typedKeyName(send.typedKey)] : ofBytes) {
        const failure = round.keys.get(name);
        if (!failure || failure.id > send.id) continue;
        failure.behind ??= earlierSendFailed(name === ANY_KEY ? undefined : key, failure.error);
        send.failed(failure.behind);
        return;
      }
    }
  }

  #noteFailure(send: PendingSend, error: KeylaneError): void {
    this.failed++;
    const { id } = send;
    const name = failedKeyName(send, error);
    if (name === undefined) return;
    const { keys } = this.#round;
    this.#round.hasUnserializedKey ||= send.key === null && name !== ANY_KEY;
    // This runs before the caller hears of the failure. So sends made in ignorance of it fail, and a retry does not.
    if (keys.size === 0) queueMicrotask(() => this.#endRound());
    if (id < (keys.get(name)?.id ?? Number.POSITIVE_INFINITY)) keys.set(name, { id, error });
    this.#firstFailedId = Math.min(this.#firstFailedId, id);
  }

  #endRound(): void {
    const later: PendingSend[] = [];
    for (let send = this.#newest; send && send.id > this.#firstFailedId; send = send.older) later.push(send);
    for (const send of later.reverse()) if (!send.wasBatched) this.failIfBehindFailure(send);
    this.#firstFailedId = Number.POSITIVE_INFINITY;
    this.#round.next = { keys: new Map(), next: undefined };
    this.#round = this.#round.next;
  }
}
