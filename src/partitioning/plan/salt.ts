import { headerValue } from '../../cluster/headers.js';
import type { Header } from '../../cluster/port.js';
import { murmur2 } from '../hashes.js';
import { KeyTable } from './key-table.js';
import type { SaltBucket } from './salt-buckets.js';

/** `1:<bytes in the original key>:<buckets>:<sequence>`, where 1 is the format version. */
export const SALT_HEADER = 'keylane-salt';
/** Names the producer instance that counted the sequence. */
export const PRODUCER_HEADER = 'keylane-producer';

const SALT_FORMAT = /^1:(\d{1,9}):(\d{1,9}):(\d{1,15})$/;
const SUFFIX = /^:\d+$/;

export interface SaltMark {
  readonly keyLength: number;
  readonly buckets: number;
  /** Counts one producer's sends of this key from 0. */
  readonly sequence: number;
}

export interface SaltedPlace {
  readonly topic: string;
  readonly partition: number;
  readonly key: Buffer;
  readonly headers: readonly Header[];
}

export function isSaltHeader(name: string): boolean {
  return name === SALT_HEADER || name === PRODUCER_HEADER;
}

export function readSaltMark(headers: readonly Header[]): SaltMark | undefined {
  const value = headerValue(headers, SALT_HEADER);
  const fields = value && SALT_FORMAT.exec(value.toString('latin1'));
  return fields ? { keyLength: Number(fields[1]), buckets: Number(fields[2]), sequence: Number(fields[3]) } : undefined;
}

/** The key as it was sent. Only the header says that a key is salted, so a real key such as `order:3` is never cut. */
export function originalKey<Key extends Buffer | null>(key: Key, headers: readonly Header[]): Key {
  const mark = key === null ? undefined : readSaltMark(headers);
  if (key === null || !mark || !SUFFIX.test(key.toString('latin1', mark.keyLength))) return key;
  return key.subarray(0, mark.keyLength) as Key;
}

/** One producer's salting: it counts each salted key's sends and deals them to the buckets in turn. */
export class Salter {
  readonly #counters = new KeyTable<{ next: number }>();
  readonly #producerHeader: Header;
  /** Producers start at different buckets, or short-lived ones would all fill the first. */
  readonly #firstBucket: number;

  /** `producerId` must differ for every producer instance, restarts included. */
  constructor(producerId: string) {
    const id = Buffer.from(producerId);
    this.#producerHeader = [PRODUCER_HEADER, id];
    this.#firstBucket = murmur2(id) >>> 16;
  }

  /** The key's next sequence number. A record that is sent again keeps the one it has. */
  take(key: Uint8Array): number {
    let counter = this.#counters.get(key);
    if (!counter) {
      counter = { next: 0 };
      this.#counters.add(Uint8Array.from(key), counter);
    }
    return counter.next++;
  }

  place(key: Uint8Array, sequence: number, buckets: readonly SaltBucket[]): SaltedPlace {
    const bucket = buckets[(this.#firstBucket + sequence) % buckets.length];
    const mark = Buffer.from(`1:${key.length}:${buckets.length}:${sequence}`, 'latin1');
    return {
      topic: bucket.topic,
      partition: bucket.partition,
      key: bucket.key,
      headers: [[SALT_HEADER, mark], this.#producerHeader],
    };
  }
}
