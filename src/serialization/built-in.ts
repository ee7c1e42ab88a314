import { KeylaneError } from '../errors.js';
import { encodeKey } from '../partitioning/key-encodings.js';
import { schemaRegistry } from './schema-registry.js';
import type { Serializer } from './serializer.js';

function mismatch(message: string): KeylaneError {
  return new KeylaneError(message, { code: 'SERIALIZATION_FAILED' });
}

function ofLength(bytes: Buffer, length: number, type: string): Buffer {
  if (bytes.length !== length) throw mismatch(`An ${type} has ${length} bytes, but this has ${bytes.length}.`);
  return bytes;
}

const string: Serializer<string> = {
  serialize(text) {
    if (typeof text !== 'string') throw mismatch(`Expected a string, but the data is of type ${typeof text}.`);
    return Buffer.from(text);
  },
  deserialize: (bytes) => bytes.toString(),
};

const json: Serializer<unknown> = {
  serialize: (data) => Buffer.from(JSON.stringify(data)),
  deserialize(bytes) {
    try {
      return JSON.parse(bytes.toString());
    } catch {
      // The parser's own message quotes the payload, which may be private.
      throw mismatch(`These ${bytes.length} bytes are not JSON.`);
    }
  },
};

/** Each writes the same bytes as the Java serializer for its type, so keys land where a Java producer puts them. */
export const serializers = {
  string: (): Serializer<string> => string,
  /** `T` is taken on trust. For keys, mind that the order of an object's fields changes its bytes. */
  json: <T = unknown>(): Serializer<T> => json as Serializer<T>,
  int32: (): Serializer<number> => ({
    serialize: (number) => encodeKey(number, 'int32'),
    deserialize: (bytes) => ofLength(bytes, 4, 'int32').readInt32BE(),
  }),
  int64: (): Serializer<bigint> => ({
    serialize: (number) => encodeKey(number, 'int64'),
    deserialize: (bytes) => ofLength(bytes, 8, 'int64').readBigInt64BE(),
  }),
  uuid: (): Serializer<string> => ({
    serialize: (uuid) => encodeKey(uuid, 'uuid'),
    deserialize: string.deserialize,
  }),
  schemaRegistry,
};
