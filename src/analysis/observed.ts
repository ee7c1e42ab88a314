import { fnv1a, murmur2 } from '../partitioning/hashes.js';
import type { Scheme } from '../partitioning/schemes.js';
import type { ObservedTopic } from './counting/types.js';
import { indexOfLargest, shareOf, sum } from './numbers.js';
import type { ObservedReport } from './types.js';
import { formatPercent, listed, plural } from './wording.js';
import { explains, fitWriters, type Placements, type Writer } from './writers.js';

/** A doubtful fit is still named when it explains this much, as in a dump of a few records. */
const MIN_DOUBTFUL_MATCH = 0.9;
/** Where known writers explain less than this, something else decides the topic's load. */
const MIN_CERTAIN_MATCH = 0.3;
const MIN_PILE_RECORDS = 100;

/** Two hashes give 53 bits, which tell a few million keys apart without holding their bytes again. */
function countSplitKeys({ count, arena, offsets }: Placements): number {
  const identities = new Float64Array(count);
  for (let id = 0; id < count; id++) {
    const [start, end] = [offsets[id], offsets[id + 1]];
    identities[id] = murmur2(arena, start, end) * 2 ** 21 + (fnv1a(arena, start, end) >>> 11);
  }
  identities.sort();
  let split = 0;
  for (let i = 1; i < count; i++)
    if (identities[i] === identities[i - 1] && identities[i] !== identities[i - 2]) split++;
  return split;
}

/** Shares of keyed records: by the first writer that explains each, and by whether `scheme` explains it at some count. */
function measure(placements: Placements, writers: readonly Writer[], scheme: Scheme | undefined) {
  const byWriter = writers.map(() => 0);
  const fitsScheme = (id: number): boolean =>
    writers.some((writer) => writer.scheme === scheme && explains(writer, placements, id));
  let byScheme = 0;
  for (let id = 0; id < placements.count; id++) {
    let first = 0;
    while (first < writers.length && !explains(writers[first], placements, id)) first++;
    if (first === writers.length) continue;
    byWriter[first] += placements.records[id];
    if (writers[first].scheme === scheme || fitsScheme(id)) byScheme += placements.records[id];
  }
  const total = sum(placements.records.subarray(0, placements.count));
  return { shares: byWriter.map((records) => shareOf(records, total)), matchRate: shareOf(byScheme, total) };
}

/** Most clients spread records without a key, but some hash them as an empty key. */
function findKeylessPile({ placements, records, complete }: ObservedTopic): ObservedReport['keylessPile'] {
  const keyless = Array.from(records, (count) => count ?? 0);
  for (let id = 0; id < placements.count; id++) keyless[placements.partitions[id]] -= placements.records[id];
  const partition = indexOfLargest(keyless);
  const isPile = keyless[partition] >= Math.max(MIN_PILE_RECORDS, 0.9 * sum(keyless), 0.01 * sum(records));
  return complete && isPile && records.length > 1 ? { partition, records: keyless[partition] } : undefined;
}

function summarize(facts: Omit<ObservedReport, 'summary'>, first: Writer | undefined): string {
  if (!first) return 'No record has a key, so the partitioner cannot be told.';
  if (facts.partitions === 1) return 'Every record is in partition 0, which any partitioner would give.';
  if (facts.partitioner === null) {
    return (
      `No known partitioner explains where the keys are; the best matches ${formatPercent(facts.matchRate)} of keyed records. ` +
      'The producers use a custom partitioner, set partitions themselves or ignore the key.'
    );
  }
  const ties = facts.fitsEqually.filter((name) => name !== facts.partitioner);
  const writers = facts.writers.map(
    (writer) => `${writer.partitioner} on ${plural(writer.partitions, 'partition')} (${formatPercent(writer.share)})`,
  );
  return [
    `The ${facts.partitioner} partitioner (${first.scheme.usedBy}) explains ${formatPercent(facts.matchRate)} of keyed records`,
    writers.length > 1 ? `. The records were written in several ways: ${listed(writers)}.` : '.',
    ties.length > 0 ? ` For these keys, ${listed(ties)} ${ties.length > 1 ? 'fit' : 'fits'} equally well.` : '',
    facts.certain ? '' : ' With so few keys, the match may be chance.',
  ].join('');
}

/** Which client's partitioner wrote the topic, judged by where its keys are. */
export function observe(topic: ObservedTopic, knownPartitions: number | undefined): ObservedReport {
  const { placements, records } = topic;
  const writers = fitWriters(placements, records.length, knownPartitions);
  const first: Writer | undefined = writers[0];
  const { shares, matchRate } = measure(placements, writers, first?.scheme);
  const isBelieved = first?.certain ? sum(shares) >= MIN_CERTAIN_MATCH : matchRate >= MIN_DOUBTFUL_MATCH;
  const named = isBelieved ? writers : [];
  const sameScheme = named.filter((writer) => writer.scheme === first?.scheme);
  const facts = {
    partitioner: named[0]?.scheme.name ?? null,
    matchRate,
    fitsEqually: (named[0]?.fitsEqually ?? [])
      .filter((scheme) => sameScheme.every((writer) => writer.fitsEqually.includes(scheme)))
      .map((scheme) => scheme.name),
    certain: isBelieved && first.certain,
    partitions: Math.max(knownPartitions ?? 1, records.length, ...named.map((writer) => writer.partitions)),
    writers: named.map(({ scheme, partitions }, index) => ({
      partitioner: scheme.name,
      partitions,
      share: shares[index],
    })),
    keysInSeveralPartitions: shares[0] === 1 ? 0 : countSplitKeys(placements),
    keylessPile: findKeylessPile(topic),
    records: Array.from(records, (count) => count ?? 0),
  };
  return { ...facts, summary: summarize(facts, first) };
}
