import type { Header } from '../cluster/port.js';
import { hasCode, KeylaneError, messageOf } from '../errors.js';
import { formatKey } from '../partitioning/key-text.js';
import type { Serializer } from '../serialization/serializer.js';
import { copyBytes } from './copy-bytes.js';
import type { PendingSend } from './pending-sends.js';
import type { HeadersInput, ProducerRecord } from './types.js';

type Part = 'key' | 'value';
type AnyRecord = ProducerRecord<unknown, unknown>;
export type Serializers = Readonly<Record<Part, Pick<Serializer<unknown>, 'serialize'> | undefined>>;

const kindOf = (data: unknown): string => (data == null ? String(data) : `of type ${typeof data}`);

function invalidRecord(problem: string): KeylaneError {
  return new KeylaneError(`The record was not written: ${problem}.`, { code: 'INVALID_RECORD' });
}

function encodeHeaders(headers: HeadersInput): readonly Header[] {
  if (typeof headers !== 'object') throw invalidRecord(`its headers are ${kindOf(headers)}, not an object or a list`);
  const encoded: Header[] = [];
  for (const header of Symbol.iterator in headers ? headers : Object.entries(headers)) {
    if (!Array.isArray(header) || typeof header[0] !== 'string')
      throw invalidRecord('a header is not a [name, value] pair');
    const [name, value] = header;
    if (value === undefined) continue;
    const bytes = value === null ? null : copyBytes(value);
    if (bytes === undefined)
      throw invalidRecord(`header ${JSON.stringify(name)} is ${kindOf(value)}, not a string or bytes`);
    encoded.push([name, bytes]);
  }
  return encoded;
}

/** Fills a send from what the caller passed. Its methods throw, or reject, only with a KeylaneError. */
export class RecordEncoder {
  readonly #topic: string;
  readonly #serializers: Serializers;
  readonly #reusesValueMemory: boolean;

  constructor(topic: string, serializers: Serializers, reusesValueMemory: boolean) {
    this.#reusesValueMemory = reusesValueMemory;
    this.#topic = topic;
    this.#serializers = serializers;
  }

  /** Returns a promise only when a serializer does. */
  encode(send: PendingSend, record: AnyRecord, nowMs: number): Promise<void> | undefined {
    if (typeof record !== 'object' || record === null)
      throw invalidRecord(`it is ${kindOf(record)}, not { key, value }`);
    const { key, value, headers, partition, timestamp = nowMs } = record;
    // A bad record must still get its key, so that the key's later records fail with it.
    let problem: unknown;
    try {
      if (headers != null) send.headers = encodeHeaders(headers);
      this.#refuseForeignPlace(record);
      if (value === undefined) throw invalidRecord('it has no value. Pass null to write a tombstone');
      if (!Number.isSafeInteger(timestamp) || timestamp < 0) {
        throw invalidRecord('its timestamp must be a whole number of milliseconds since 1970');
      }
    } catch (error) {
      problem = error;
    }
    send.keyOmitted = key === undefined;
    send.partition = partition ?? undefined;
    send.timestamp = timestamp;
    const keyDone = this.#encodePart(send, 'key', key);
    if (keyDone) return this.#afterKey(keyDone, send, value, problem);
    if (problem) throw problem;
    return this.#encodePart(send, 'value', value);
  }

  /** Gives the send its key if that takes no serializer. */
  encodePlainKey(send: PendingSend, record: AnyRecord): void {
    if (!this.#serializers.key) send.key = copyBytes(record.key) ?? null;
  }

  /** Both type-check, and would put the record where its sender does not expect it. */
  #refuseForeignPlace({ topic, offset }: AnyRecord & { topic?: unknown; offset?: unknown }): void {
    if (offset !== undefined) {
      throw invalidRecord(
        'it is a consumed record, whose partition would override its key. Pass { key, value, headers }',
      );
    }
    if (topic !== undefined && topic !== this.#topic) {
      throw invalidRecord(
        `it names another topic, and this producer writes to ${this.#topic}. Create one for each topic`,
      );
    }
  }

  /** The value is serialized meanwhile, as the caller may change it once `send` has returned. */
  async #afterKey(keyDone: Promise<void>, send: PendingSend, value: unknown, problem: unknown): Promise<void> {
    const encodeValue = async (): Promise<void> =>
      problem ? Promise.reject(problem) : this.#encodePart(send, 'value', value);
    for (const outcome of await Promise.allSettled([keyDone, encodeValue()])) {
      if (outcome.status === 'rejected') throw outcome.reason;
    }
  }

  #encodePart(send: PendingSend, part: Part, data: unknown): Promise<void> | undefined {
    if (data == null) return undefined;
    const serializer = this.#serializers[part];
    const holder = part === 'value' && this.#reusesValueMemory ? send : undefined;
    if (!serializer) {
      const bytes = copyBytes(data, holder);
      if (!bytes)
        throw invalidRecord(`its ${part} is ${kindOf(data)}. Pass a string or bytes, or set ${part}Serializer`);
      if (part === 'key') send.key = bytes;
      else send.value = bytes;
      return undefined;
    }
    if (part === 'key') send.typedKey = data;
    const store = (result: unknown): undefined => {
      send[part] = copyBytes(result, holder) ?? fail(`it returned a result ${kindOf(result)}, not bytes`);
    };
    const fail = (cause: unknown): never => {
      if (hasCode(cause, 'UNAVAILABLE')) throw cause;
      const ofKey = part === 'value' && send.key ? ` for key ${formatKey(send.key)}` : '';
      const message = `The record was not written to ${this.#topic}: ${part}Serializer failed${ofKey}: ${messageOf(cause)}`;
      throw new KeylaneError(message, { code: 'SERIALIZATION_FAILED', cause });
    };
    let result: Uint8Array | Promise<Uint8Array>;
    try {
      result = serializer.serialize(data, { topic: this.#topic, part, headers: send.headers });
    } catch (cause) {
      return fail(cause);
    }
    return typeof (result as Promise<Uint8Array>)?.then === 'function'
      ? Promise.resolve(result).then(store, fail)
      : store(result);
  }
}
