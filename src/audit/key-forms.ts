import { isUtf8 } from '../partitioning/utf8.js';

/** How a key was written, and what it says whatever the encoding. */
export interface KeyForm {
  readonly encoding: string;
  readonly meaning: string;
}

const PREFIX_BYTES = 5;
/** More ids than this are no schema ids, but the start of some other binary key. */
const MAX_SCHEMA_IDS = 10;
const UPPER_CASE_UUID = /^[\dA-F]{8}(-[\dA-F]{4}){3}-[\dA-F]{12}$/;
const CONNECT_ENVELOPE = /^\{"schema":.*,"payload":(.*)\}$/s;
const JSON_STRING = /^"([^"\\]*)"$/;

const isText = (key: Buffer): boolean => key.every((byte) => byte >= 0x20) && isUtf8(key);

/** The id in the prefix that Confluent's serializers write, or 0. */
const schemaIdOf = (key: Buffer): number => (key.length > PREFIX_BYTES && key[0] === 0 ? key.readUInt32BE(1) : 0);

/** The body as one Avro string or whole number, if it is one. */
function avroScalar(body: Buffer): string | undefined {
  const length = body.findIndex((byte) => byte < 0x80) + 1;
  if (length === 0 || length > 10) return undefined;
  const zigzag = body.subarray(0, length).reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
  const number = (zigzag >> 1n) ^ -(zigzag & 1n);
  if (length === body.length) return String(number);
  return number === BigInt(body.length - length) ? body.toString('latin1', length) : undefined;
}

/** The schema ids of a topic's keys. An int64 can look like a prefix, so 8-byte keys count only if all are sound Avro. */
export function schemaIdsOf(keys: Iterable<Buffer>): ReadonlySet<number> {
  const [certain, possible, refuted] = [new Set<number>(), new Set<number>(), new Set<number>()];
  for (const key of keys) {
    const id = schemaIdOf(key);
    if (id === 0) continue;
    if (key.length !== 8) certain.add(id);
    else (avroScalar(key.subarray(PREFIX_BYTES)) === undefined ? refuted : possible).add(id);
    if (certain.size > MAX_SCHEMA_IDS) return new Set();
  }
  const ids = new Set([...certain, ...[...possible].filter((id) => !refuted.has(id))]);
  return ids.size > MAX_SCHEMA_IDS ? certain : ids;
}

function textForm(text: string): KeyForm {
  const payload = CONNECT_ENVELOPE.exec(text)?.[1];
  if (payload !== undefined) return { encoding: 'JSON with a schema', meaning: textForm(payload).meaning };
  const quoted = JSON_STRING.exec(text)?.[1];
  if (quoted !== undefined) return { encoding: 'a JSON string', meaning: quoted };
  const isUpperCase = UPPER_CASE_UUID.test(text) && /[A-F]/.test(text);
  return isUpperCase
    ? { encoding: 'an upper-case UUID', meaning: text.toLowerCase() }
    : { encoding: 'text', meaning: text };
}

/** A meaning holds bytes as Latin-1 text. */
export function formOf(key: Buffer, schemaIds: ReadonlySet<number>): KeyForm {
  const id = schemaIdOf(key);
  if (schemaIds.has(id)) {
    const body = key.subarray(PREFIX_BYTES);
    return { encoding: `schema id ${id}`, meaning: avroScalar(body) ?? textForm(body.toString('latin1')).meaning };
  }
  if (![4, 8, 16].includes(key.length) || isText(key)) return textForm(key.toString('latin1'));
  if (key.length === 4) return { encoding: 'int32', meaning: String(key.readInt32BE()) };
  if (key.length === 8) return { encoding: 'int64', meaning: String(key.readBigInt64BE()) };
  return {
    encoding: 'a binary UUID',
    meaning: key.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  };
}
