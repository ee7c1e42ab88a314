import { readFile } from 'node:fs/promises';
import { KeylaneError, messageOf } from '../../errors.js';
import type { Decoder } from '../field-reader.js';
import { fileError, unreadable } from '../problem.js';
import type { Table } from '../table.js';
import type { DecodingOptions } from '../types.js';
import { putJson } from '../values.js';
import { SchemaRegistry } from './registry.js';

/** A registry's serializers write a zero and the schema's id before the data. */
const PREFIX_BYTES = 5;
/** Binary keys can look as if they had that prefix. After so many ids that prove unknown, no more are asked for. */
const MAX_UNKNOWN_KEY_IDS = 5;

/** Throws for data that does not fit. `json` needs no decoding. */
type Read = ((bytes: Buffer) => unknown) | 'json';

function schemaIdOf(bytes: Buffer, start: number, end: number): number | undefined {
  return start >= 0 && end - start >= PREFIX_BYTES && bytes[start] === 0 ? bytes.readUInt32BE(start + 1) : undefined;
}

function tryDecoding(table: Table, column: number, row: number, read: Read, start: number, end: number): boolean {
  try {
    if (read === 'json') table.set(column, row, start, end);
    else putJson(table, column, row, read(table.bytes.subarray(start, end)));
    return true;
  } catch {
    return false;
  }
}

class SchemaFileDecoder implements Decoder {
  #hasFitted = false;

  constructor(
    readonly path: string,
    readonly read: Read,
  ) {}

  async decode(table: Table, of: 'key' | 'value', from: number, to: number): Promise<void> {
    const { starts, ends } = table.column(from);
    let hasValues = false;
    for (let row = 0; row < table.count; row++) {
      const [start, end] = [starts[row], ends[row]];
      table.set(to, row, start, end);
      if (of === 'key' || start < 0) continue;
      const isPrefixed = schemaIdOf(table.bytes, start, end) !== undefined;
      const fits =
        (isPrefixed && tryDecoding(table, to, row, this.read, start + PREFIX_BYTES, end)) ||
        tryDecoding(table, to, row, this.read, start, end);
      this.#hasFitted ||= fits;
      hasValues = true;
    }
    if (!hasValues || this.#hasFitted) return;
    const message = `None of the first values fits the Avro schema in ${this.path}. Give the schema that they were written with, or --schema-registry.`;
    throw new KeylaneError(message, { code: 'SCHEMA_MISMATCH' });
  }
}

class RegistryDecoder implements Decoder {
  readonly #readers = new Map<number, Read>();
  readonly #unknownIds = new Set<number>();

  constructor(readonly registry: SchemaRegistry) {}

  async decode(table: Table, of: 'key' | 'value', from: number, to: number): Promise<void> {
    const { starts, ends } = table.column(from);
    for (let row = 0; row < table.count; row++) {
      table.set(to, row, starts[row], ends[row]);
      const id = schemaIdOf(table.bytes, starts[row], ends[row]);
      if (id === undefined) continue;
      const isHopeless = of === 'key' && (this.#unknownIds.has(id) || this.#unknownIds.size >= MAX_UNKNOWN_KEY_IDS);
      const read = this.#readers.get(id) ?? (isHopeless ? undefined : await this.#load(id));
      if (read) tryDecoding(table, to, row, read, starts[row] + PREFIX_BYTES, ends[row]);
      else if (of === 'value') {
        throw this.registry.failure(
          `has no schema ${id}, which a value names. Check that it is this cluster's registry.`,
        );
      }
    }
  }

  async #load(id: number): Promise<Read | undefined> {
    const schemas = await this.registry.schemasOf(id);
    if (!schemas) return void this.#unknownIds.add(id);
    try {
      let read: Read = 'json';
      if (schemas.type === 'PROTOBUF') read = (await import('./protobuf.js')).protobufReader(schemas.texts);
      else if (schemas.type !== 'JSON') read = (await import('./avro.js')).avroReader(schemas.texts);
      this.#readers.set(id, read);
      return read;
    } catch (error) {
      throw this.registry.failure(`holds schema ${id}, which cannot be used: ${messageOf(error)}.`, error);
    }
  }
}

/** A schema file comes before a registry, which may be named by the environment alone. */
export async function openDecoder({ avroSchema, schemaRegistry = '' }: DecodingOptions): Promise<Decoder> {
  if (avroSchema === undefined) return new RegistryDecoder(new SchemaRegistry(schemaRegistry));
  const { avroReader } = await import('./avro.js');
  const bytes = await readFile(avroSchema).catch((error) => Promise.reject(fileError(avroSchema, error)));
  try {
    return new SchemaFileDecoder(avroSchema, avroReader([new TextDecoder().decode(bytes)]));
  } catch (error) {
    throw unreadable(
      avroSchema,
      `it is not an Avro schema (${messageOf(error).slice(0, 200)}). Give an .avsc file.`,
      error,
    );
  }
}
