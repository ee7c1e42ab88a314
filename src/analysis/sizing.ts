import type { KeySpread } from './key-spread.js';
import { indexOfLargest, largestShare, shareOf } from './numbers.js';
import type { Assumptions, Cost, CountReport, Sizing, WindowReport } from './types.js';

/** The largest count that an analysis takes or recommends. */
export const MAX_ANALYZED_PARTITIONS = 100_000;
/** The search tries every count at first, and then takes steps of 1%. */
const COUNTS_TRIED_IN_TURN = 256;
const USUAL_COUNTS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024];
/** One key with this much of a typical window, as a coarse time has, takes the traffic in turns at any rate. */
const TAKES_TURNS_SHARE = 0.8;

/** Records a second that one partition, handled a record at a time, can take and still have its headroom. */
export function partitionRate({ headroom, handlerMs }: Pick<Assumptions, 'headroom' | 'handlerMs'>): number {
  return ((1 - headroom) * 1000) / handlerMs.value;
}

export function costOf(partitions: number, { replication, brokers }: Assumptions): Cost {
  const replicas = partitions * replication.value;
  const replicasPerBroker = Math.ceil(replicas / brokers.value);
  return {
    partitions,
    replicas,
    replicasPerBroker,
    minFilesPerBroker: 3 * replicasPerBroker,
    minMemoryMapsPerBroker: 2 * replicasPerBroker,
  };
}

/** What each partition count can carry under one candidate. */
export class Capacity {
  readonly #spread: KeySpread;
  readonly #assumptions: Assumptions;
  /** Records that clients spread by themselves. */
  readonly #floating: number;
  readonly #records: number;
  /** The share of all records that stays on one partition at any count. */
  readonly #floorShare: number;
  readonly #tried = new Map<number, CountReport>();

  constructor(spread: KeySpread, assumptions: Assumptions, today: Float64Array, windows: WindowReport | undefined) {
    this.#spread = spread;
    this.#assumptions = assumptions;
    this.#floating = spread.counts.missing + spread.hashed.unplacedRecords;
    this.#records = spread.counts.missing + spread.total.records;
    const hottest = spread.heaviest(2).find((id) => spread.hashed.partitionOf(id, 1) === 0);
    const inTurns = windows && windows.medianTopKeyShare >= TAKES_TURNS_SHARE ? windows.medianTopKeyShare : 0;
    const keyedShare = Math.max(hottest === undefined ? 0 : spread.share(hottest), inTurns);
    this.#floorShare = Math.max(keyedShare * spread.total.records, 1) / this.#records;
    this.#tried.set(today.length, this.#judge(today));
  }

  #judge(loads: Float64Array): CountReport {
    const busiest = loads[indexOfLargest(loads)] + this.#floating / loads.length;
    const maxRate = partitionRate(this.#assumptions) / Math.max(shareOf(busiest, this.#records), this.#floorShare);
    const { rate } = this.#assumptions;
    return {
      partitions: loads.length,
      busiestShare: largestShare(loads),
      emptyPartitions: loads.reduce((empty, load) => (load === 0 ? empty + 1 : empty), 0),
      maxRate,
      keepsUp: rate && fits(rate.value, maxRate),
    };
  }

  at(partitions: number): CountReport {
    const report = this.#tried.get(partitions) ?? this.#judge(this.#spread.sweptRecords(partitions));
    this.#tried.set(partitions, report);
    return report;
  }

  /** Load does not fall steadily as the count rises, so each count has to be tried. */
  #smallestFrom(lowest: number, rate: number): number | null {
    const first = Math.max(lowest, Math.floor(rate / partitionRate(this.#assumptions)));
    for (let count = first; count <= MAX_ANALYZED_PARTITIONS; ) {
      if (this.at(count).keepsUp) return count;
      count = count < first + COUNTS_TRIED_IN_TURN ? count + 1 : Math.ceil(count * 1.01);
    }
    return null;
  }

  sizing(): Sizing {
    const { rate, partitions } = this.#assumptions;
    const known = {
      today: this.at(partitions.value),
      ceilingRate: partitionRate(this.#assumptions) / this.#floorShare,
    };
    if (!rate) return known;
    if (!fits(rate.value, known.ceilingRate)) return { ...known, smallest: null, reachable: null };
    return {
      ...known,
      smallest: this.#smallestFrom(1, rate.value),
      reachable: known.today.keepsUp ? partitions.value : this.#smallestFrom(partitions.value, rate.value),
    };
  }

  /** The usual counts around those that matter, and those themselves. */
  sweep(mattering: readonly (number | null | undefined)[]): CountReport[] {
    const wanted = mattering.filter((count) => typeof count === 'number');
    const near = USUAL_COUNTS.filter((usual) => wanted.some((count) => usual >= count / 2 && usual <= count * 4));
    return [...new Set([...near, ...wanted])].sort((a, b) => a - b).map((count) => this.at(count));
  }
}

/** Allows for rounding, so that a load exactly at the limit keeps up. */
function fits(rate: number, maxRate: number): boolean {
  return rate <= maxRate * (1 + 1e-9);
}
