import { KeylaneError } from '../../errors.js';
import { nearest } from '../../nearest.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import { type Dump, namesBeside } from '../dumps/envelope.js';
import type { Input, Names } from '../job.js';

/** Where a field is read from. */
export interface Origin {
  readonly from: 'outer' | 'key' | 'value' | 'header';
  readonly path: string;
  /** False for a field that the first records lack. Later ones may have it. */
  readonly isSeen: boolean;
}

/** The names within a dump's records. */
export interface InnerNames {
  readonly key: Names;
  readonly value: Names;
  readonly header: Names;
}

const MAX_NAMES_SHOWN = 20;
const PAYLOAD = 'payload.';
const PREFIXES = { key: '@key.', header: '@header.', value: '@value.' } as const;

const simplify = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]/g, '');

/** Kafka Connect's JsonConverter wraps each record as `{"schema": …, "payload": …}`. */
const isConnectEnvelope = (names: Names): boolean => names.has('schema') && names.get('payload') === false;

/** The fields of one input, by the names that users give them. */
export class Catalogue {
  readonly #origins = new Map<string, Origin>();
  /** The fields that hold plain values, which are offered to users. */
  readonly listed: string[] = [];

  constructor(
    readonly input: Input,
    readonly dump?: Dump,
    readonly inner?: InnerNames,
  ) {
    if (!dump) {
      this.#addAll('', 'outer', input.names);
      return;
    }
    for (const part of ['key', 'timestamp', 'value', 'partition', 'offset', 'topic'] as const) {
      const path = dump.envelope[part];
      if (path) this.#add(`@${part}`, 'outer', path, part === 'key' || part === 'timestamp');
    }
    if (inner) this.#addAll('', 'value', inner.value);
    this.#addAll('', 'outer', namesBeside(dump.envelope, input.names));
    for (const from of ['key', 'header'] as const) if (inner) this.#addAll(PREFIXES[from], from, inner[from]);
    for (const name of input.names.keys()) this.#add(name, 'outer', name, false);
  }

  has(name: string): boolean {
    return this.#origins.has(name);
  }

  /** A name may differ from the input's in case, spaces, `_` and `-`, as long as only one field fits. */
  find(name: string): Origin {
    const exact = this.#origins.get(name);
    if (exact) return exact;
    const alike = [...this.#origins].filter(([known]) => simplify(known) === simplify(name));
    if (alike.length === 1) return alike[0][1];
    const { dump, input, inner } = this;
    if (!dump) {
      if (input.hasFixedNames || /^@(?:key|value|header)\b/.test(name)) throw this.unknown(name);
      return unseen('outer', name, input.names);
    }
    for (const from of ['key', 'header', 'value'] as const) {
      if (name.startsWith(PREFIXES[from])) return unseen(from, name.slice(PREFIXES[from].length), inner?.[from]);
    }
    if (!dump.envelope.value || /^@(?:key|value|timestamp|partition|offset|topic)$/.test(name))
      throw this.unknown(name);
    return unseen('value', name, inner?.value);
  }

  suggestionFor(name: string): string | undefined {
    const lastPart = (path: string): string => simplify(path.slice(path.lastIndexOf('.') + 1));
    return nearest(name, this.listed) ?? this.listed.find((known) => lastPart(known) === lastPart(name));
  }

  unknown(name: string, extent = ''): KeylaneError {
    const { listed, dump, inner, input } = this;
    const suggestion = this.suggestionFor(name);
    const more = listed.length > MAX_NAMES_SHOWN ? ` and ${listed.length - MAX_NAMES_SHOWN} more` : '';
    const shown = listed.slice(0, MAX_NAMES_SHOWN).map((field) => field.slice(0, 60));
    const sentences = [`${input.name} has no field "${name}"${extent}.`];
    if (name === '@key') sentences.push('Only a dump of a topic, made with its keys, has keys of its own.');
    else if (suggestion) sentences.push(`Did you mean "${suggestion}"?`);
    if (listed.length > 0) sentences.push(`Its fields are ${shown.join(', ')}${more}.`);
    if (dump?.envelope.value && inner?.value.size === 0 && !name.startsWith('@')) {
      sentences.push('Its values are not JSON objects: for Avro or Protobuf, give --schema-registry or --avro-schema.');
    }
    return new KeylaneError(escapeInvisible([...sentences, ...(suggestion ? [] : input.notes)].join(' ')), {
      code: 'UNKNOWN_FIELD',
    });
  }

  #addAll(prefix: string, from: Origin['from'], names: Names): void {
    const isWrapped = isConnectEnvelope(names);
    for (const [path, isPlain] of isWrapped ? names : []) {
      if (path.startsWith(PAYLOAD)) this.#add(prefix + path.slice(PAYLOAD.length), from, path, isPlain);
    }
    for (const [path, isPlain] of names) this.#add(prefix + path, from, path, isPlain && !isWrapped);
  }

  #add(name: string, from: Origin['from'], path: string, isListed: boolean): void {
    if (this.#origins.has(name)) return;
    this.#origins.set(name, { from, path, isSeen: true });
    if (isListed) this.listed.push(name);
  }
}

function unseen(from: Origin['from'], name: string, names: Names | undefined): Origin {
  const isWrapped = names && isConnectEnvelope(names) && !name.startsWith(PAYLOAD);
  return { from, path: isWrapped ? PAYLOAD + name : name, isSeen: false };
}
