import type { Study } from '../../analysis/candidate.js';
import type { KeySpread } from '../../analysis/key-spread.js';
import { largestShare, shareOf } from '../../analysis/numbers.js';
import type { CandidateReport, Report } from '../../analysis/types.js';
import { shareOfKeysMoved } from '../../partitioning/partition-for.js';
import { barsOf, rounded } from './bars.js';
import type { Stop } from './page-data.js';

const EVERY_COUNT_UP_TO = 48;
const LARGER_COUNTS = [50, 60, 64, 72, 96, 100, 120, 128, 150, 200, 256, 300, 400, 500, 512, 750, 1000, 1024, 1500];
const MAX_SLIDER_BARS = 128;
/** Moves are counted for this many of the heaviest keys. The others are so many that they move as chance says. */
const MAX_COUNTED_KEYS = 2 ** 16;

const ascending = (counts: readonly number[]): number[] => [...new Set(counts)].sort((a, b) => a - b);

/** The slider's positions: every small count, round larger ones, and each that the report names. */
function sliderCounts({ sweep }: CandidateReport, { assumptions, verdict, candidates, masked }: Report): number[] {
  const today = assumptions.partitions.value;
  const named = [today, 2 * today, verdict.partitions, ...candidates.flatMap(({ resize }) => resize?.to ?? [])];
  // Whether a key moves, at dozens of counts, would tell enough of its hash to pick out a short id.
  if (masked) return ascending([...named, ...sweep.map(({ partitions }) => partitions)]);
  const small = Array.from({ length: EVERY_COUNT_UP_TO }, (_, index) => index + 1);
  const larger = LARGER_COUNTS.filter((count) => count <= Math.max(128, ...named));
  return ascending([...small, ...larger, ...named]);
}

function moveCounter(spread: KeySpread, today: number): (to: number) => Pick<Stop, 'keysMoved' | 'recordsMoved'> {
  const { keys, distinct } = spread.counts;
  const counted = spread.heaviest(MAX_COUNTED_KEYS);
  const homes = counted.map((id) => spread.hashed.partitionOf(id, today));
  const otherKeys = Math.max(0, distinct - counted.length);
  const otherRecords = counted.reduce((left, id) => left - keys.records[id], spread.total.records);
  return (to) => {
    let keysMoved = otherKeys * shareOfKeysMoved(today, to);
    let recordsMoved = otherRecords * shareOfKeysMoved(today, to);
    for (let index = 0; index < counted.length; index++) {
      if (spread.hashed.partitionOf(counted[index], to) === homes[index]) continue;
      keysMoved++;
      recordsMoved += keys.records[counted[index]];
    }
    return {
      keysMoved: rounded(shareOf(keysMoved, distinct)),
      recordsMoved: rounded(shareOf(recordsMoved, spread.total.records)),
    };
  };
}

export function stopsOf({ spread, report: own }: Study, followed: readonly number[], report: Report): Stop[] {
  const today = own.partitions.count;
  const movesTo = moveCounter(spread, today);
  return sliderCounts(own, report).map((count) => {
    let loads = count === today ? Float64Array.from(own.partitions.records) : spread.sweptRecords(count);
    let places = followed.map((id) => spread.hashed.partitionOf(id, count));
    const moves = followed.map((id, index) => Number(places[index] !== spread.hashed.partitionOf(id, today)));
    if (report.masked) {
      // A key's partitions at many counts spell out its hash, and a short id is found from its hash by trying every id.
      const weights = loads;
      const ranked = [...weights.keys()].sort((a, b) => weights[b] - weights[a] || byHeaviestKey(places, a, b));
      loads = Float64Array.from(ranked, (partition) => weights[partition]);
      places = places.map((partition) => ranked.indexOf(partition));
    }
    return {
      ...barsOf(loads, MAX_SLIDER_BARS),
      busiestShare: rounded(largestShare(loads)),
      emptyPartitions: loads.filter((load) => load === 0).length,
      ...movesTo(count),
      places,
      moves,
    };
  });
}

/** Breaks a tie without using the partitions' numbers. */
const byHeaviestKey = (places: readonly number[], a: number, b: number): number =>
  places.indexOf(a) - places.indexOf(b);
