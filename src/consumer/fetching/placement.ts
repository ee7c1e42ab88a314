import { sleep } from '../../clock.js';
import type { StoredRecord } from '../../cluster/port.js';
import { formatCoordinate, KeylaneError } from '../../errors.js';
import { UnavailableError } from '../../serialization/serializer.js';
import type { ConsumerContext } from '../context.js';
import { type AnyRecord, isThenable } from '../handling/record-decoder.js';
import type { Pass } from '../lanes/partition-lanes.js';
import type { LaneValue } from '../ordering.js';
import type { OwnedPartition } from '../owned-partition.js';
import { oneLine } from '../reporter.js';
import { type AnySelector, selectDecoded } from '../selectors.js';

const RETRY_MS = 1000;

export type Placed = Pick<Pass, 'faults'> & { readonly values: readonly LaneValue[] };

interface Range {
  readonly from: number;
  to: number;
}

/**
 * What decoding has made of a partition so far. A parked record that fell into another lane on its second reading
 * would pass for finished, so a passing fault of the user's code must not change its first placement.
 */
class Placements {
  readonly faults = new Map<number, unknown>();
  /** Offsets [from, to) that were placed. A read and a re-read may each be extending one. */
  readonly #ranges: Range[] = [];

  has(offset: number): boolean {
    return this.#ranges.some(({ from, to }) => from <= offset && offset < to);
  }

  /** The range that a pass from here extends. */
  rangeAt(offset: number): Range {
    const range = this.#ranges.find(({ from, to }) => from <= offset && offset <= to);
    if (range) return range;
    this.#ranges.push({ from: offset, to: offset });
    return this.rangeAt(offset);
  }

  forgetFaultsBelow(offset: number): void {
    for (const faulty of this.faults.keys()) {
      if (faulty >= offset) return;
      this.faults.delete(faulty);
    }
  }
}

const placementsOf = new WeakMap<OwnedPartition, Placements>();

function laneValue({ ordering }: ConsumerContext, record: AnyRecord, stored: StoredRecord): LaneValue {
  try {
    return selectDecoded(ordering.selector as AnySelector, record, stored.value);
  } catch (cause) {
    if (cause instanceof UnavailableError) throw cause;
    throw new KeylaneError(`orderBy threw: ${oneLine(cause)}`, { code: 'ORDER_BY_FAILED', cause });
  }
}

/** Each record's value for an `orderBy` that runs the user's code, and why there is none where that fails. */
export async function placeByDecoding(
  context: ConsumerContext,
  partition: OwnedPartition,
  { from, to, records }: Pass,
): Promise<Placed> {
  const placements = placementsOf.get(partition) ?? new Placements();
  placementsOf.set(partition, placements);
  placements.forgetFaultsBelow(partition.committedOffset ?? 0);
  const { faults } = placements;
  const placed = placements.rangeAt(from);
  const values: LaneValue[] = [];
  while (values.length < records.length && !partition.closed) {
    const stored = records[values.length];
    const { offset } = stored;
    let value: LaneValue;
    try {
      const decoding = context.decoder.decode(partition, stored);
      value = laneValue(context, isThenable(decoding) ? await decoding : decoding, stored);
    } catch (cause) {
      if (!faults.has(offset) && (cause instanceof UnavailableError || placements.has(offset))) {
        // Placing the record in another lane for now would let its successors overtake it.
        const place = formatCoordinate({ ...partition, offset });
        context.reporter.trouble('DECODER_UNAVAILABLE', `Decoding ${place} for orderBy failed`, cause);
        await sleep(context.clock, RETRY_MS);
        continue;
      }
      if (!faults.has(offset)) faults.set(offset, cause);
    }
    values.push(faults.has(offset) ? undefined : value);
    placed.to = Math.max(placed.to, offset + 1);
  }
  placed.to = Math.max(placed.to, to);
  return { values, faults };
}
