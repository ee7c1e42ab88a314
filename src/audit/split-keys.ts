import { formatMoment, listed, plural } from '../analysis/wording.js';
import { explains, fitWriters, type Placements, type Writer } from '../analysis/writers.js';
import { keyRuns, type Places } from './places.js';
import { type Example, type Finding, isoTime, type Resize, type Showing, type TopicAudit } from './types.js';

type Cause = 'resize' | 'mixed-partitioners' | 'unexplained-split';

/** A key in more partitions than this has been scattered, and its further places would add nothing. */
const MAX_PLACES_COMPARED = 8;
/** With fewer places than this, a known partitioner can go unrecognised. */
const FEW_PLACES = 20;

/** Bit `w` of an entry is set when writer `w` puts that key there. */
function writerMasks(placements: Placements, writers: readonly Writer[]): Uint8Array {
  const masks = new Uint8Array(placements.count);
  writers.forEach((writer, bit) => {
    for (let index = 0; index < masks.length; index++)
      if (explains(writer, placements, index)) masks[index] |= 1 << bit;
  });
  return masks;
}

const inMask = (writers: readonly Writer[], mask: number): Writer[] => writers.filter((_, bit) => mask & (1 << bit));

/** Why one key is in two places. One cause is likelier than two at once. */
function causesBetween(here: readonly Writer[], there: readonly Writer[]): Cause[] {
  if (here.length === 0 || there.length === 0) return ['unexplained-split'];
  for (const a of here) {
    for (const b of there) {
      if (a.scheme === b.scheme) return ['resize'];
      if (a.partitions === b.partitions) return ['mixed-partitioners'];
    }
  }
  return ['resize', 'mixed-partitioners'];
}

/** Dates each count by the places that no other count explains. */
function datedResizes(
  tracked: Places,
  places: readonly number[],
  writers: readonly Writer[],
  masks: Uint8Array,
): Resize[] {
  const counts = [...new Set(writers.map((writer) => writer.partitions))].sort((a, b) => a - b);
  const spans = counts.map((count) => {
    const own = writers.reduce((mask, writer, bit) => (writer.partitions === count ? mask | (1 << bit) : mask), 0);
    let [firstMs, lastMs] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    places.forEach((place, index) => {
      if (masks[index] === 0 || (masks[index] & ~own) !== 0) return;
      if (tracked.firstMs(place) < firstMs) firstMs = tracked.firstMs(place);
      if (tracked.lastMs(place) > lastMs) lastMs = tracked.lastMs(place);
    });
    return { firstMs, lastMs };
  });
  return counts.slice(1).map((to, step) => ({
    from: counts[step],
    to,
    oldUntil: isoTime(spans[step].lastMs),
    newSince: isoTime(spans[step + 1].firstMs),
  }));
}

function describeResize({ from, to, oldUntil, newSince }: Resize): string {
  const step = `from ${from} to ${to} partitions`;
  if (oldUntil === null || newSince === null) return step;
  const [until, since] = [formatMoment(oldUntil), formatMoment(newSince)];
  if (until === since) return `${step} at about ${since}`;
  if (oldUntil < newSince) return `${step} between ${until} and ${since}`;
  return `${step} by ${since} (a producer kept the old count until ${until})`;
}

function explain(cause: Cause, writers: readonly Writer[], resizes: Resize[], places: number) {
  if (cause === 'resize') {
    return {
      summary: `The topic was resized ${listed(resizes.map(describeResize))}.`,
      fix: 'Check what consumers did with these keys around that time. To add partitions and keep order, use "keylane resize".',
      resizes,
    };
  }
  if (cause === 'mixed-partitioners') {
    const schemes = [...new Set(writers.map((writer) => writer.scheme))];
    return {
      summary: `Producers use mixed partitioners: ${listed(schemes.map(({ name, usedBy }) => `${name} (${usedBy})`))}.`,
      fix: "Give every producer the same one. In librdkafka, partitioner=murmur2_random places keys as Java's client does.",
    };
  }
  return {
    summary:
      places < FEW_PLACES
        ? 'There are too few keys to tell why.'
        : 'No known partitioner explains it: a producer sets partitions itself, ignores the key or has a custom partitioner.',
    fix:
      places < FEW_PLACES
        ? 'Audit a larger dump.'
        : 'Find who wrote the records below, and let the key alone choose the partition.',
  };
}

/** Finds the keys that lie in several partitions of one topic, and the likely causes. */
export function auditSplitKeys(
  tracked: Places,
  places: readonly number[],
  knownPartitions: number | undefined,
  showing: Showing,
): Omit<TopicAudit, 'topic'> {
  const placements = tracked.placements(places);
  const seenPartitions = placements.partitions.reduce((highest, partition) => Math.max(highest, partition), 0) + 1;
  const writers = fitWriters(placements, seenPartitions, knownPartitions).filter((writer) => writer.certain);
  const masks = writerMasks(placements, writers);
  const writersByMask = Array.from({ length: 2 ** writers.length }, (_, mask) => inMask(writers, mask));
  const tallies = new Map<Cause, { count: number; plain: Example[]; shared: Example[] }>();
  let [keys, splitKeys] = [0, 0];

  for (const [start, end] of keyRuns(tracked, places)) {
    keys++;
    if (end - start === 1) continue;
    splitKeys++;
    const witnesses = new Map<Cause, { a: number; b: number; isPlain: boolean }>();
    for (let b = start + 1; b < Math.min(end, start + MAX_PLACES_COMPARED); b++) {
      for (let a = start; a < b; a++) {
        const causes = causesBetween(writersByMask[masks[a]], writersByMask[masks[b]]);
        for (const cause of causes)
          if (!witnesses.get(cause)?.isPlain) witnesses.set(cause, { a, b, isPlain: causes.length === 1 });
      }
    }
    for (const [cause, { a, b, isPlain }] of witnesses) {
      const tally = tallies.get(cause) ?? { count: 0, plain: [], shared: [] };
      tallies.set(cause, tally);
      tally.count++;
      const examples = isPlain ? tally.plain : tally.shared;
      if (examples.length >= showing.examples) continue;
      examples.push({ key: showing.name(tracked.keyOf(places[a])), records: tracked.handover(places[a], places[b]) });
    }
  }

  const resizes = tallies.has('resize') ? datedResizes(tracked, places, writers, masks) : [];
  const findings = [...tallies].map(([kind, { count, plain, shared }]): Finding => {
    const { summary, ...rest } = explain(kind, writers, resizes, places.length);
    const examples = [...plain, ...shared].slice(0, showing.examples);
    return {
      kind,
      count,
      summary: `${plural(count, 'key is', 'keys are')} in more than one partition. ${summary}`,
      ...rest,
      examples,
    };
  });
  return {
    keys,
    splitKeys,
    writers: writers.map(({ scheme, partitions }) => ({ partitioner: scheme.name, partitions })),
    findings: findings.sort((a, b) => b.count - a.count),
  };
}
