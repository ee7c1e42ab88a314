import { listed, plural } from '../analysis/wording.js';
import { formOf, type KeyForm, schemaIdsOf } from './key-forms.js';
import type { Places } from './places.js';
import type { Example, Finding, Showing } from './types.js';

/** Finds keys that mean the same, are written in two ways, and so lie in different partitions. */
export function auditEncodings(tracked: Places, places: readonly number[], showing: Showing): Finding[] {
  const bytesOf = (place: number): Buffer => {
    const { buffer, byteOffset, length } = tracked.keyOf(place);
    return Buffer.from(buffer, byteOffset, length);
  };
  function* allKeys(): Generator<Buffer> {
    for (const place of places) yield bytesOf(place);
  }
  const schemaIds = schemaIdsOf(allKeys());
  const formAt = (place: number): KeyForm => formOf(bytesOf(place), schemaIds);

  // Of two encodings, one is not that of the first key. In a healthy topic this map stays empty.
  const usual = places.length > 0 ? formAt(places[0]).encoding : '';
  const unusual = new Map<string, { place: number; encoding: string }>();
  for (const place of places) {
    const { encoding, meaning } = formAt(place);
    if (encoding !== usual) unusual.set(meaning, { place, encoding });
  }
  if (unusual.size === 0) return [];

  const encodings = new Set<string>();
  const examples: Example[] = [];
  let count = 0;
  for (const place of places) {
    const { encoding, meaning } = formAt(place);
    const twin = unusual.get(meaning);
    if (!twin || twin.encoding === encoding || tracked.partitionOf(twin.place) === tracked.partitionOf(place)) continue;
    unusual.delete(meaning);
    encodings.add(encoding).add(twin.encoding);
    if (count++ >= showing.examples) continue;
    const records = tracked.handover(place, twin.place, (either) => formAt(either).encoding);
    examples.push({ key: showing.name(Buffer.from(meaning, 'latin1')), records });
  }
  if (count === 0) return [];
  const summary =
    `${plural(count, 'key is', 'keys are')} in more than one partition under different bytes. ` +
    `The key encoding changed, or producers differ in it: ${listed([...encodings])}.`;
  const fix =
    'Give every producer the same key serializer. A schema id is part of the key, so keep the key schema fixed.';
  return [{ kind: 'key-encoding', count, summary, fix, examples }];
}
