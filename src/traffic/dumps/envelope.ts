import type { Envelope, Input, Names } from '../job.js';

/** What the tools call each part, in lower case and without `_`. The first that is present counts. */
const SPELLINGS: Readonly<Record<keyof Envelope, readonly string[]>> = {
  key: ['key.payload', 'key'],
  value: ['value.payload', 'payload', 'value'],
  timestamp: ['ts', 'timestamp'],
  partition: ['partition', 'partitionid'],
  offset: ['offset'],
  topic: ['topic'],
  headers: ['headers'],
  keySize: ['key.size', 'keysize'],
  valueSize: ['value.size', 'valuesize'],
  keyEncoding: ['key.encoding'],
  rawKey: ['key.rawpayload'],
};
/** Parts of a dump that say nothing about the traffic. */
const BOOKKEEPING = /^(?:tstype|timestamptype|broker|compression|istransactional|(?:key|value)schemaid)$/;

export interface Dump {
  readonly envelope: Envelope;
  readonly format: string;
  readonly lostCommas: boolean;
  /** False where the tool is unknown, or writes seconds. */
  readonly hasEpochMs: boolean;
}

const simplify = (name: string): string => name.toLowerCase().replace(/[_ ]/g, '');

function toolName(names: ReadonlyMap<string, string>, format: string): string {
  if (names.has('tstype') || names.has('broker')) return 'kcat dump';
  if (names.has('partitionid') && names.has('istransactional')) return 'Redpanda Console export';
  if (names.has('keyschemaid')) return 'AKHQ export';
  return format.startsWith('JSON') && names.has('topic') && names.has('timestamp')
    ? 'rpk dump'
    : `topic dump in ${format}`;
}

/** Records that name their partition, and have a key or else an offset and a value, are a dump of a topic. */
export function recogniseDump(input: Input): Dump | undefined {
  if (input.envelope) return { envelope: input.envelope, format: input.format, lostCommas: false, hasEpochMs: true };
  const names = new Map([...input.names.keys()].map((name) => [simplify(name), name]));
  // Only Redpanda Console wraps the key and value. Elsewhere `key.size` would be the user's own field.
  const isWrapped = names.has('partitionid') && names.has('key.encoding');
  const envelope: { -readonly [Part in keyof Envelope]: string } = {};
  for (const part of Object.keys(SPELLINGS) as (keyof Envelope)[]) {
    const spelling = SPELLINGS[part].find((name) => names.has(name) && (isWrapped || !name.includes('.')));
    if (spelling) envelope[part] = names.get(spelling);
  }
  if (!envelope.partition || !(envelope.key || (envelope.offset && envelope.value))) return undefined;
  // rpk leaves out a null key, so the first records may not show the name.
  if (!input.hasFixedNames) envelope.key ??= 'key';
  const lostCommas = input.format === 'CSV' && names.has('partitionid') && names.has('keysize');
  return {
    envelope,
    format: toolName(names, input.format),
    lostCommas,
    hasEpochMs: names.has('tstype') || names.has('partitionid'),
  };
}

/** The names beside the envelope, which a dump made by hand may have. */
export function namesBeside(envelope: Envelope, names: Names): Names {
  const roots = new Set(Object.values(envelope).map((name) => name.split('.')[0]));
  return new Map([...names].filter(([name]) => !roots.has(name.split('.')[0]) && !BOOKKEEPING.test(simplify(name))));
}
