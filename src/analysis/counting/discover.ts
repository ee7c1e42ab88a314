import { KeylaneError } from '../../errors.js';
import type { FieldSample, TrafficInfo } from '../../traffic/types.js';

const MAX_CANDIDATES = 8;
/** Longer values are prose or documents. */
const MAX_AVERAGE_BYTES = 100;

const words = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z0-9]+/);
const IDENTIFIER =
  /^(?:.*id|key|no|nr|.*num|number|code|sku|ref|tenant|customer|user|account|merchant|device|session)$/;
const MEASURE =
  /^(?:amount|price|total|quantity|qty|count|size|bytes|length|weight|distance|delay|duration|latency|ms|score|balance|cost|age|lat|lon|lng|seq|sequence|version|description|comment|message|note|text|title)$/;

/** 2 for a name like an id's, 0 for one like a measure's or free text's, and 1 otherwise. */
function promise({ name }: FieldSample): number {
  const last = words(name).at(-1) ?? '';
  return IDENTIFIER.test(last) ? 2 : MEASURE.test(last) ? 0 : 1;
}

/** The fields that could be keys, in the input's order. For a dump it is the key that the records have. */
export function discoverCandidates(input: TrafficInfo, orderBy?: string): string[] {
  const hasKeys = input.hasOwnKeys && input.fields.some(({ name, present }) => name === '@key' && present > 0);
  if (hasKeys) return ['@key'];
  const filled = input.fields.filter(({ name, present }) => present > 0 && name !== '@timestamp');
  const plain = filled.filter(
    ({ kind, averageBytes }) => (kind === 'text' || kind === 'integer') && averageBytes <= MAX_AVERAGE_BYTES,
  );
  const likely = plain.filter((field) => promise(field) > 0);
  const pool = [likely, plain, filled].find(({ length }) => length > 0) ?? [];
  const coverage = ({ present }: FieldSample): number => Number(present > input.sampledRecords / 2);
  const best = pool
    .toSorted((a, b) => coverage(b) - coverage(a) || promise(b) - promise(a) || b.distinct - a.distinct)
    .slice(0, MAX_CANDIDATES);
  const found = pool.filter((field) => best.includes(field)).map(({ name }) => name);
  const names = [...new Set([...(input.hasOwnKeys ? ['@key'] : []), ...found, ...(orderBy ? [orderBy] : [])])];
  if (names.length > 0 || input.sampledRecords === 0) return names;
  throw new KeylaneError(
    [`No field of ${input.name} looks like a key. Name one with --key.`, ...input.notes].join(' '),
    { code: 'NO_CANDIDATES' },
  );
}
