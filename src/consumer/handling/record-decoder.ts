import type { Header, StoredRecord, TopicPartition } from '../../cluster/port.js';
import { formatCoordinate, KeylaneError } from '../../errors.js';
import { UnavailableError } from '../../serialization/serializer.js';
import { oneLine } from '../reporter.js';
import { selectDecoded } from '../selectors.js';
import type { Settings } from '../settings.js';
import type { StreamRules, VersionMemo } from '../stream-rules.js';
import type { ConsumedRecord, RecordEvent } from '../types.js';
import { PermanentError } from './permanent-error.js';
import { redriveNote } from './redriven.js';

export type AnyRecord = ConsumedRecord<unknown, unknown>;

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

function headersByName(list: readonly Header[]): Record<string, Buffer | null> {
  const headers: Record<string, Buffer | null> = {};
  for (let at = 0; at < list.length; at++) if (list[at][0] !== '__proto__') headers[list[at][0]] = list[at][1];
  return headers;
}

/** `orders[3] offset 41 (id "A-17")` */
export function formatRecord({ at, businessId }: RecordEvent): string {
  return businessId === undefined ? formatCoordinate(at) : `${formatCoordinate(at)} (id "${oneLine(businessId)}")`;
}

/** Turns stored records into what handlers and messages show. */
export class RecordDecoder {
  readonly #settings: Settings;
  readonly #rules: StreamRules | undefined;

  constructor(settings: Settings, rules: StreamRules | undefined) {
    this.#settings = settings;
    this.#rules = rules;
  }

  /** The record with its key and value still as bytes. */
  raw(at: TopicPartition, stored: StoredRecord, memo?: VersionMemo): ConsumedRecord {
    const { topic, partition } = at;
    const { offset, timestamp, key, value, headers: headerList } = stored;
    const hasHeaders = headerList.length > 0;
    const version = redriveNote(this.#settings, at, stored)?.version ?? {
      epoch: this.#rules ? this.#rules.versionEpoch(at, stored, memo) : 0,
      topic,
      partition,
      offset,
    };
    const headers = hasHeaders ? headersByName(headerList) : {};
    return { topic, partition, offset, timestamp, key, value, headers, headerList, version };
  }

  /** A promise only when a serializer returns one. */
  decode(at: TopicPartition, stored: StoredRecord, memo?: VersionMemo): AnyRecord | Promise<AnyRecord> {
    const record = this.raw(at, stored, memo);
    if (!this.#settings.keySerializer && !this.#settings.valueSerializer) return record;
    const key = this.#deserialize(record, 'key');
    if (isThenable(key)) return Promise.resolve(key).then((decoded) => this.#withValue(record, decoded));
    return this.#withValue(record, key);
  }

  /** `decoded` is absent when the record was never decoded; a header or a JSON field still gives its business id. */
  describe(at: TopicPartition, stored: StoredRecord, decoded?: AnyRecord): RecordEvent {
    const coordinate = { topic: at.topic, partition: at.partition, offset: stored.offset };
    return { at: coordinate, key: stored.key, businessId: this.#businessId(decoded ?? this.raw(at, stored), stored) };
  }

  #businessId(record: AnyRecord, stored: StoredRecord): string | undefined {
    const { businessId } = this.#settings;
    try {
      return businessId && selectDecoded(businessId, record, stored.value)?.toString();
    } catch {
      // The message that wants the id is about this bad record, and matters more.
      return undefined;
    }
  }

  #withValue(record: AnyRecord, key: unknown): AnyRecord | Promise<AnyRecord> {
    const value = this.#deserialize(record, 'value');
    if (isThenable(value)) return Promise.resolve(value).then((decoded) => ({ ...record, key, value: decoded }));
    return { ...record, key, value };
  }

  #deserialize(record: AnyRecord, part: 'key' | 'value'): unknown {
    const bytes = record[part] as Buffer | null;
    const serializer = part === 'key' ? this.#settings.keySerializer : this.#settings.valueSerializer;
    if (bytes === null || !serializer) return bytes;
    const explain = (cause: unknown): never => {
      if (cause instanceof UnavailableError || cause instanceof PermanentError) throw cause;
      throw new KeylaneError(`its ${part} cannot be deserialized: ${oneLine(cause)}`, {
        code: 'DESERIALIZE_FAILED',
        cause,
      });
    };
    try {
      const decoded = serializer.deserialize(bytes, { topic: record.topic, part, headers: record.headerList });
      return isThenable(decoded) ? decoded.then(undefined, explain) : decoded;
    } catch (cause) {
      return explain(cause);
    }
  }
}
