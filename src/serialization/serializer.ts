import type { Header } from '../cluster/port.js';
import { KeylaneError } from '../errors.js';

export interface SerializationContext {
  readonly topic: string;
  readonly part: 'key' | 'value';
  readonly headers: readonly Header[];
}

/** Turns typed keys or values into bytes and back. It never sees null: no key and a tombstone pass around it. */
export interface Serializer<T> {
  serialize(data: T, context: SerializationContext): Uint8Array | Promise<Uint8Array>;
  deserialize(bytes: Buffer, context: SerializationContext): T | Promise<T>;
}

/** Says that a service is down rather than that the record is bad. Consumers wait and retry, and never dead-letter. */
export class UnavailableError extends KeylaneError {
  override readonly name: string = 'UnavailableError';

  constructor(message: string, options?: { readonly cause?: unknown }) {
    super(message, { code: 'UNAVAILABLE', cause: options?.cause });
  }
}
