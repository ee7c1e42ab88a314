import { SCHEMES, type Scheme } from '../partitioning/schemes.js';
import { keyAt, type ObservedTopic } from './counting/types.js';
import { largestIndexes } from './numbers.js';

/** Distinct pairs of a key and a partition that it was seen in. */
export type Placements = ObservedTopic['placements'];

/** A scheme at a partition count that explains where some of a topic's keys are. */
export interface Writer {
  readonly scheme: Scheme;
  readonly partitions: number;
  /** Every scheme that explains the same keys, this one included. */
  readonly fitsEqually: readonly Scheme[];
  /** False when chance could have given as many matches. Only a first writer can be in doubt. */
  readonly certain: boolean;
}

const MAX_FITTED_PAIRS = 1000;
const MAX_WRITERS = 6;
/** Counts are tried up to here, and beyond it only today's and its simple fractions. */
const MAX_SCANNED_COUNT = 1024;
/** A writer is believed when chance would match as well less than once in 50 topics. */
const MIN_EVIDENCE = Math.log(50);
/** Of the keys that are left. A weak hash of serial ids beats chance on a few of them under any rule built on the id. */
const MIN_EXPLAINED = 0.15;

interface Pair {
  readonly partition: number;
  /** By scheme. Undefined where the scheme gives the key no fixed partition. */
  readonly hashes: readonly (number | undefined)[];
}

interface Guess {
  readonly scheme: number;
  readonly partitions: number;
  readonly evidence: number;
}

export function explains({ scheme, partitions }: Writer, placements: Placements, id: number): boolean {
  const { arena, offsets } = placements;
  if (!scheme.places(arena, offsets[id], offsets[id + 1])) return false;
  return scheme.reduce(scheme.hash(arena, offsets[id], offsets[id + 1]), partitions) === placements.partitions[id];
}

function toPair(placements: Placements, id: number): Pair {
  const key = keyAt(placements, id);
  return {
    partition: placements.partitions[id],
    hashes: SCHEMES.map((scheme) => (scheme.places(key) ? scheme.hash(key) : undefined)),
  };
}

function matches(pair: Pair, scheme: number, partitions: number): boolean {
  const hash = pair.hashes[scheme];
  return hash !== undefined && SCHEMES[scheme].reduce(hash, partitions) === pair.partition;
}

/** Minus the log of a bound (Chernoff's) on the chance of `hits` or more in `tries`, where `expected` are due. */
function surprise(hits: number, tries: number, expected: number): number {
  if (hits <= expected) return 0;
  const misses = tries - hits;
  return hits * Math.log(hits / expected) + (misses > 0 ? misses * Math.log(misses / (tries - expected)) : 0);
}

function countsToTry(seen: number, known: number | undefined): number[] {
  const today = known ?? seen;
  // A dump may lack the last partitions, so the true count may be above the highest one seen.
  const highest = known ?? seen + Math.max(seen, 64);
  const scanned = Array.from({ length: Math.min(highest, MAX_SCANNED_COUNT) }, (_, index) => index + 1);
  const fractions = [2 / 3, 3 / 4, 1 / 2, 1 / 3, 1 / 4].map((part) => Math.ceil(today * part));
  return [...new Set([today, ...fractions, ...scanned])];
}

/** Each guess pays for the number of guesses like it, so that today's count and a scheme already seen need less proof. */
function bestGuess(pairs: readonly Pair[], counts: readonly number[], found: readonly Guess[]): Guess {
  let best: Guess = { scheme: 0, partitions: counts[0], evidence: Number.NEGATIVE_INFINITY };
  let fitsToday = false;
  for (const partitions of counts) {
    // Once today's count explains every key, only a multiple of it can do as well.
    if (fitsToday && partitions % counts[0] !== 0) continue;
    const possible = pairs.filter((pair) => pair.partition < partitions);
    const isLikelyCount = partitions === counts[0] || found.some((guess) => guess.partitions === partitions);
    for (let scheme = 0; scheme < SCHEMES.length; scheme++) {
      let hits = 0;
      for (const pair of possible) if (matches(pair, scheme, partitions)) hits++;
      if (partitions === counts[0] && hits === pairs.length && hits >= 100) fitsToday = true;
      const schemeRivals = found.some((guess) => guess.scheme === scheme) ? 1 : 2 + scheme;
      const rivals = schemeRivals * (isLikelyCount ? 1 : counts.length);
      const evidence = surprise(hits, pairs.length, possible.length / partitions) - Math.log(rivals);
      if (evidence > best.evidence) best = { scheme, partitions, evidence };
    }
  }
  return best;
}

/** Where a few keys prove nothing: the most used scheme that places them all, at today's count or a little above. */
function plainestFit(pairs: readonly Pair[], counts: readonly number[]): Guess | undefined {
  const near = counts.filter((count) => count >= counts[0] && count <= 2 * counts[0]);
  for (let scheme = 0; scheme < SCHEMES.length; scheme++) {
    const partitions = near.find((count) => pairs.every((pair) => matches(pair, scheme, count)));
    if (partitions !== undefined) return { scheme, partitions, evidence: 0 };
  }
  return undefined;
}

function everyNth(ids: Int32Array): number[] {
  const taken = Math.min(ids.length, MAX_FITTED_PAIRS);
  return Array.from({ length: taken }, (_, index) => ids[Math.floor((index * ids.length) / taken)]);
}

/**
 * Finds who wrote a topic: the writer that best explains the keys' partitions, then the best for what is left, and so on.
 * Each key counts once, since a hot key that matches by chance proves no more than a rare one.
 */
export function fitWriters(placements: Placements, seenPartitions: number, knownPartitions?: number): Writer[] {
  const counts = countsToTry(seenPartitions, knownPartitions && Math.max(knownPartitions, seenPartitions));
  const guesses: Guess[] = [];
  const writers: Writer[] = [];
  let left = largestIndexes(placements.records, placements.count, placements.count);
  while (left.length > 0 && writers.length < MAX_WRITERS) {
    const pairs = everyNth(left).map((id) => toPair(placements, id));
    const best = bestGuess(pairs, counts, guesses);
    const explained = pairs.filter((pair) => matches(pair, best.scheme, best.partitions)).length / pairs.length;
    const certain = best.evidence >= MIN_EVIDENCE && explained >= MIN_EXPLAINED;
    if (!certain && writers.length > 0) break;
    const guess = certain ? best : (plainestFit(pairs, counts) ?? best);
    const hits = pairs.filter((pair) => matches(pair, guess.scheme, guess.partitions));
    const fitsEqually = SCHEMES.filter((_, scheme) => hits.every((pair) => matches(pair, scheme, guess.partitions)));
    const writer = { scheme: SCHEMES[guess.scheme], partitions: guess.partitions, fitsEqually, certain };
    guesses.push(guess);
    writers.push(writer);
    left = left.filter((id) => !explains(writer, placements, id));
    if (!certain) break;
  }
  // One partition leaves no trace of a hash: what shows it is that everything unexplained lies in the first.
  if (writers[0]?.certain && left.length >= 5 && left.every((id) => placements.partitions[id] === 0)) {
    writers.push({ ...writers[0], partitions: 1, fitsEqually: SCHEMES });
  }
  return writers.map((writer) => withCommonScheme(writer, writers));
}

/** Some schemes agree at some counts. Taking the one that fits most writers keeps a resize from looking like two clients. */
function withCommonScheme(writer: Writer, writers: readonly Writer[]): Writer {
  const support = (scheme: Scheme): number => writers.filter((other) => other.fitsEqually.includes(scheme)).length;
  return {
    ...writer,
    scheme: writer.fitsEqually.reduce((best, next) => (support(next) > support(best) ? next : best)),
  };
}
