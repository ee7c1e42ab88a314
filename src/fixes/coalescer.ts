import type { Clock, Timer } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import { KeylaneError, type RecordCoordinate } from '../errors.js';
import { checkDuration, checkInteger, invalidOption } from '../option-checks.js';
import { createProducer } from '../producer/create-producer.js';
import { Fifo } from '../producer/fifo.js';
import { earlierSendFailed, producerClosed } from '../producer/send-errors.js';
import type { Bytes, HeadersInput, Producer, ProducerOptions, ProducerRecord } from '../producer/types.js';
import { checkFunction, keyBytes, refuseOptions } from './options.js';

export interface CoalescerOptions<V = Bytes> extends Omit<ProducerOptions<Bytes, V>, 'keySerializer'> {
  /** A key's first record is held this long, and later ones join it meanwhile. */
  readonly intervalMs: number;
  /** Joins two values of a key. It never sees a tombstone. Default: the newer. */
  readonly reduce?: (older: V, newer: V) => V;
  /** Past this many held keys, a send of another key rejects with BUFFER_FULL. Default 1,000,000. */
  readonly maxKeys?: number;
}

export interface CoalescerStats {
  readonly received: number;
  /** Records that were joined to a later one, or that a tombstone made needless. */
  readonly coalesced: number;
  readonly heldKeys: number;
}

export interface Coalescer<V = Bytes> {
  /**
   * Resolves once the record that stands for this one is acknowledged. Until then it is only in memory. Bytes are copied;
   * a typed value is serialized when it is written, so leave it unchanged.
   */
  send(record: ProducerRecord<Bytes, V>): Promise<RecordCoordinate>;
  /** Writes all that is held now, without waiting for its interval. */
  flush(): Promise<void>;
  /** Refuses new sends and flushes. */
  close(options?: { readonly timeoutMs?: number }): Promise<void>;
  stats(): CoalescerStats;
}

/** One record to be written. Every send that it stands for shares its promise, so a busy key takes no more memory. */
class Held<V> {
  resolve!: (at: RecordCoordinate | Promise<RecordCoordinate>) => void;
  reject!: (error: unknown) => void;
  readonly written = new Promise<RecordCoordinate>((resolve, reject) => Object.assign(this, { resolve, reject }));

  constructor(public record: ProducerRecord<Bytes, V>) {}
}

interface HeldKey<V> {
  readonly name: string;
  dueMs: number;
  /** A value, a tombstone, or a tombstone and then a value. */
  records: Held<V>[];
}

const ownCopy = <T>(value: T): T => (value instanceof Uint8Array ? (Buffer.from(value) as T) : value);

/** Headers of the wrong shape are left for the producer to refuse. */
function ownHeaders(headers: HeadersInput | undefined): HeadersInput | undefined {
  if (typeof headers !== 'object' || headers === null) return headers;
  const pairs = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return pairs.map((pair) => (Array.isArray(pair) ? pair.map(ownCopy) : pair)) as HeadersInput;
}

interface Settings<V> {
  readonly intervalMs: number;
  readonly maxKeys: number;
  readonly reduce: CoalescerOptions<V>['reduce'];
  readonly isStream: boolean;
}

class IntervalCoalescer<V> implements Coalescer<V> {
  readonly #keys = new Map<string, HeldKey<V>>();
  /** Every interval is as long as the next, so keys fall due in this order. */
  readonly #due = new Fifo<HeldKey<V>>();
  #timer: Timer | undefined;
  #isClosed = false;
  #received = 0;
  #coalesced = 0;

  constructor(
    private readonly clock: Clock,
    private readonly producer: Producer<Bytes, V>,
    private readonly settings: Settings<V>,
  ) {}

  send(record: ProducerRecord<Bytes, V>): Promise<RecordCoordinate> {
    if (this.#isClosed) return Promise.reject(producerClosed());
    try {
      // The plan would give it a key later, and it would then overtake that key's held record.
      if (this.settings.isStream && record?.key === undefined)
        throw invalidOption('key', 'given to a coalescer of a stream, or null for none', undefined);
      const written = record?.key == null ? this.producer.send(record) : this.#hold(record);
      this.#received++;
      return written;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  flush(): Promise<void> {
    this.#timer?.cancel();
    this.#timer = undefined;
    for (let held = this.#due.shift(); held; held = this.#due.shift()) {
      while (held.records.length > 0) this.#writeFirst(held);
    }
    this.#keys.clear();
    return this.producer.flush();
  }

  close(options?: { readonly timeoutMs?: number }): Promise<void> {
    this.#isClosed = true;
    void this.flush();
    return this.producer.close(options);
  }

  stats(): CoalescerStats {
    return { received: this.#received, coalesced: this.#coalesced, heldKeys: this.#keys.size };
  }

  #hold(given: ProducerRecord<Bytes, V>): Promise<RecordCoordinate> {
    if (given.value === undefined) throw invalidOption('value', 'given; null writes a tombstone', undefined);
    const name = keyBytes('key', given.key).toString('latin1');
    const { key, headers, partition, timestamp = this.clock.nowMs() } = given;
    const record = {
      key: ownCopy(key),
      value: ownCopy(given.value),
      headers: ownHeaders(headers),
      partition,
      timestamp,
    };
    const { records } = this.#keys.get(name) ?? this.#open(name);
    const last = records.at(-1);
    if (!last || (last.record.value === null && record.value !== null)) {
      records.push(new Held(record));
      return records[records.length - 1].written;
    }
    const { reduce } = this.settings;
    if (reduce && record.value !== null) record.value = this.#reduced(reduce, last.record.value as V, record.value);
    last.record = record;
    this.#coalesced++;
    if (record.value === null && records.length === 2) {
      // Two tombstones in a row say no more than one.
      records[0].record = record;
      records.pop()?.resolve(records[0].written);
      this.#coalesced++;
    }
    return last.written;
  }

  #reduced(reduce: (older: V, newer: V) => V, older: V, newer: V): NonNullable<V> {
    const value = reduce(older, newer);
    if (value != null && !(value instanceof Promise)) return value;
    throw invalidOption('The result of reduce', 'a value, and not a promise', value);
  }

  #open(name: string): HeldKey<V> {
    const { maxKeys, intervalMs } = this.settings;
    if (this.#keys.size >= maxKeys) {
      throw new KeylaneError(
        `The record was not written: maxKeys (${maxKeys}) keys are held already. Raise it, or shorten intervalMs.`,
        { code: 'BUFFER_FULL' },
      );
    }
    const held = { name, dueMs: this.clock.monotonicMs() + intervalMs, records: [] };
    this.#keys.set(name, held);
    this.#due.push(held);
    this.#timer ??= this.clock.after(intervalMs, () => this.#writeDue());
    return held;
  }

  #writeDue(): void {
    const nowMs = this.clock.monotonicMs();
    for (let held = this.#due.peek(); held && held.dueMs <= nowMs; held = this.#due.peek()) {
      this.#due.shift();
      if (held.records.length > 0) this.#writeFirst(held);
      if (held.records.length === 0) {
        this.#keys.delete(held.name);
      } else {
        held.dueMs = this.clock.monotonicMs() + this.settings.intervalMs;
        this.#due.push(held);
      }
    }
    const next = this.#due.peek();
    this.#timer = next && this.clock.after(Math.ceil(next.dueMs - nowMs), () => this.#writeDue());
  }

  #writeFirst({ name, records }: HeldKey<V>): void {
    const { record, resolve, reject } = records.shift() as Held<V>;
    this.producer.send(record).then(resolve, (error) => {
      reject(error);
      // As in the producer: a caller that sends the failed record again must not find that a later one got there first.
      for (const later of this.#keys.get(name)?.records.splice(0) ?? []) {
        later.reject(earlierSendFailed(Buffer.from(name, 'latin1'), error));
      }
    });
  }
}

/** A producer that writes at most one record per key per interval. Records without a key pass straight through. */
export function createCoalescer<V = Bytes>(cluster: Cluster, options: CoalescerOptions<V>): Coalescer<V> {
  refuseOptions('createCoalescer', options, ['keySerializer']);
  const { intervalMs, reduce, maxKeys = 1_000_000, ...producing } = options;
  checkDuration('intervalMs', intervalMs, 1);
  // A Map holds no more.
  checkInteger('maxKeys', maxKeys, 1, 2 ** 24);
  if (reduce !== undefined) checkFunction('reduce', reduce);
  const producer = createProducer<Bytes, V>(cluster, producing);
  return new IntervalCoalescer(cluster.clock, producer, {
    intervalMs,
    maxKeys,
    reduce,
    isStream: options.stream !== undefined,
  });
}
