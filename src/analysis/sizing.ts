import type { KeySpread } from './key-spread.js';
import { shareOf } from './numbers.js';
import { MAX_ANALYZED_PARTITIONS } from './options.js';
import type { Assumptions, Cost, CountReport, Sizing, WindowReport } from './types.js';

/** The search tries every count at first, and then takes steps of 1%. */
const COUNTS_TRIED_IN_TURN = 256;
const MAX_COUNT_IN_TURN = 2048;
const USUAL_COUNTS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024];
/** One key with this much of a typical window, as a coarse time has, takes the traffic in turns at any rate. */
export const TAKES_TURNS_SHARE = 0.8;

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

  #judge(loads: Float64Array, flatSwing = 0): CountReport {
    let [total, most, emptyPartitions] = [0, 0, 0];
    for (let partition = 0; partition < loads.length; partition++) {
      total += loads[partition];
      most = Math.max(most, loads[partition]);
      if (loads[partition] === 0) emptyPartitions++;
    }
    const mean = total / loads.length;
    const busiest = flatSwing > 0 ? mean + Math.hypot(most - mean, flatSwing) : most;
    const share = shareOf(busiest + this.#floating / loads.length, this.#records);
    const maxRate = partitionRate(this.#assumptions) / Math.max(share, this.#floorShare);
    const { rate } = this.#assumptions;
    return {
      partitions: loads.length,
      busiestShare: shareOf(busiest, total),
      emptyPartitions,
      maxRate,
      keepsUp: rate && fits(rate.value, maxRate),
    };
  }

  /** Quick for any number of keys, and an estimate when there are too many to sweep. */
  at(partitions: number): CountReport {
    const spread = this.#spread;
    const report =
      this.#tried.get(partitions) ?? this.#judge(spread.sweptRecords(partitions), spread.flatSwing(partitions));
    this.#tried.set(partitions, report);
    return report;
  }

  /** Places every key, so that a count is never recommended on an estimate. */
  #confirm(partitions: number): CountReport {
    if (this.#spread.flatSwing(partitions) > 0 && this.#spread.isExactAt(partitions)) {
      this.#tried.set(partitions, this.#judge(this.#spread.loads(partitions).records));
    }
    return this.at(partitions);
  }

  /** Load does not fall steadily as the count rises, so each count has to be tried. */
  #smallestFrom(lowest: number, rate: number): number | null {
    const first = Math.max(lowest, Math.floor(rate / partitionRate(this.#assumptions)));
    const lastInTurn = Math.min(first + COUNTS_TRIED_IN_TURN, MAX_COUNT_IN_TURN);
    for (let count = first; count <= MAX_ANALYZED_PARTITIONS; ) {
      const looksEnough = this.at(count).keepsUp;
      if (looksEnough && this.#confirm(count).keepsUp) return count;
      count = count < lastInTurn && !looksEnough ? count + 1 : Math.ceil(count * 1.01);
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
    const smallest = this.#smallestFrom(1, rate.value);
    if (known.today.keepsUp) {
      return {
        ...known,
        smallest: Math.min(smallest ?? partitions.value, partitions.value),
        reachable: partitions.value,
      };
    }
    const isShrink = smallest !== null && smallest < partitions.value;
    return { ...known, smallest, reachable: isShrink ? this.#smallestFrom(partitions.value, rate.value) : smallest };
  }

  /** The usual counts around those that matter, and those themselves. */
  sweep(mattering: readonly (number | null | undefined)[]): CountReport[] {
    const wanted = mattering.filter((count) => typeof count === 'number');
    const near = USUAL_COUNTS.filter((usual) => wanted.some((count) => usual >= count / 2 && usual <= count * 4));
    return [...new Set([...near, ...wanted])].sort((a, b) => a - b).map((count) => this.at(count));
  }
}

/** Allows for rounding, so that a load exactly at the limit keeps up. */
export function fits(rate: number, maxRate: number): boolean {
  return rate <= maxRate * (1 + 1e-9);
}
