import { KeylaneError, messageOf } from '../errors.js';
import { invalidOption } from '../option-checks.js';
import { type Serializer, UnavailableError } from './serializer.js';

/** Avro, Protobuf or JSON Schema objects from `@confluentinc/schemaregistry`. Give the directions that you use. */
export interface RegistrySerdes {
  readonly serializer?: { serialize(topic: string, data: unknown): Promise<Buffer> };
  readonly deserializer?: {
    deserialize(topic: string, bytes: Buffer, headers?: Record<string, Buffer>): Promise<unknown>;
  };
}

interface RegistryFailure {
  readonly isAxiosError?: boolean;
  readonly code?: string;
  readonly status?: number;
  readonly errorCode?: number;
}

/** The registry's verdicts on a schema: unknown, incompatible, invalid. */
const VERDICT_STATUSES = [404, 409, 422];
/** How the package reports that its OAuth server gave no token. */
const NO_TOKEN = /^(Failed to get token|Access token is not available)/;

/** Anything but the registry's own verdict, a refused login included, says nothing about the record. */
function isOutage(error: unknown): boolean {
  const { isAxiosError, status, errorCode } = (error ?? {}) as RegistryFailure;
  if (status === undefined || errorCode === undefined) return Boolean(isAxiosError) || NO_TOKEN.test(messageOf(error));
  // A proxy's or a wrong path's 404 lacks one of the registry's own codes, such as 40403.
  return !VERDICT_STATUSES.includes(status) || errorCode < 0 || errorCode === 404;
}

/** The package and its parsers quote the data that they refuse, which may be private. */
function withoutPayload(error: unknown): string {
  if ((error as Error)?.name === 'SyntaxError') return 'The data is not JSON.';
  return messageOf(error).replace(/(, got |(?<=^invalid "[^"]*"): ).*$/s, '');
}

/** No `cause` is kept: an HTTP error holds the request, with its credentials. */
function explain(error: unknown): never {
  if (!isOutage(error)) throw new KeylaneError(withoutPayload(error), { code: 'SERIALIZATION_FAILED' });
  throw new UnavailableError(
    `the Schema Registry is unavailable: ${messageOf(error) || (error as RegistryFailure).code}`,
  );
}

/** Adapts Confluent's serializers. While the registry is down, sends and handlers wait and no record is blamed. */
export function schemaRegistry<T = unknown>(serdes: RegistrySerdes): Serializer<T> {
  const { serializer, deserializer } = serdes ?? {};
  if (typeof serializer?.serialize !== 'function' && typeof deserializer?.deserialize !== 'function') {
    throw invalidOption('The argument of schemaRegistry', '{ serializer }, { deserializer } or both', typeof serdes);
  }
  return {
    serialize(data, { topic }) {
      if (!serializer) throw invalidOption("schemaRegistry's serializer", 'given for a producer', serializer);
      return serializer.serialize(topic, data).catch(explain);
    },
    deserialize(bytes, { topic, headers }) {
      // The set-up is at fault, so the record must wait rather than go to a dead-letter topic.
      if (!deserializer)
        throw new UnavailableError('schemaRegistry was given no deserializer, which a consumer needs.');
      // Newer serializers can put the schema's id in a header.
      const named = Object.fromEntries(headers.filter(([, value]) => value !== null)) as Record<string, Buffer>;
      return deserializer.deserialize(topic, bytes, named).catch(explain) as Promise<T>;
    },
  };
}
