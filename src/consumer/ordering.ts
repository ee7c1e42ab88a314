import type { StoredRecord } from '../cluster/port.js';
import { murmur2 } from '../partitioning/hashes.js';
import { type AnySelector, selectStored } from './selectors.js';

/** A record without a key has a lane to itself, named by its offset. */
export type LaneId = string | number;

/** The `orderBy` value of a record. */
export type LaneValue = Buffer | undefined;

const RECORDS_BEFORE_WARNING = 100;

/** How records fall into lanes, and into the hashes that checkpoints list. */
export class Ordering {
  /** Stored in checkpoints, since hashes made under another identity would skip unfinished records. */
  readonly identity: string;
  readonly selector: AnySelector | undefined;
  /** Whether the selector needs the user's code, whose results may differ after a deploy. */
  readonly needsDecoding: boolean;
  readonly wholePartition: boolean;
  /** Infinite once a record has had a value, or the warning is given. */
  #missesBeforeWarning = RECORDS_BEFORE_WARNING;

  constructor(orderBy: 'key' | 'partition' | AnySelector, hasValueSerializer: boolean) {
    this.wholePartition = orderBy === 'partition';
    this.selector = typeof orderBy === 'string' ? undefined : orderBy;
    this.needsDecoding =
      typeof orderBy === 'function' || (typeof orderBy === 'object' && 'field' in orderBy && hasValueSerializer);
    if (typeof orderBy === 'string') this.identity = orderBy;
    else if (typeof orderBy === 'function' || this.needsDecoding) this.identity = 'key';
    else this.identity = 'header' in orderBy ? `header:${orderBy.header}` : `field:${orderBy.field}`;
  }

  /** The value of a declared `orderBy` that needs no decoding. */
  storedValue(record: StoredRecord): LaneValue {
    return typeof this.selector === 'object' ? selectStored(this.selector, record) : undefined;
  }

  /** True once, when none of the first records has had a value, as after a typo in the name. */
  seemsMistaken(values: readonly LaneValue[]): boolean {
    if (this.#missesBeforeWarning === Number.POSITIVE_INFINITY) return false;
    const isFound = values.some((value) => value !== undefined);
    this.#missesBeforeWarning -= values.length;
    if (!isFound && this.#missesBeforeWarning > 0) return false;
    this.#missesBeforeWarning = Number.POSITIVE_INFINITY;
    return !isFound;
  }

  laneId({ key, offset }: StoredRecord, value: LaneValue): LaneId {
    if (this.wholePartition) return '';
    if (key === null) return offset;
    // Latin-1 text never holds this mark, so no two pairs share an id.
    return value === undefined ? key.toString('latin1') : `${key.toString('latin1')}\u0100${value.toString('latin1')}`;
  }

  hash({ key, offset }: StoredRecord, value: LaneValue): number {
    if (this.wholePartition) return 0;
    if (key === null) return offset | 0;
    if (value === undefined || this.needsDecoding) return murmur2(key);
    return (Math.imul(murmur2(key), 31) + murmur2(value)) | 0;
  }
}

function orderByOf(identity: string): 'key' | 'partition' | AnySelector {
  if (identity.startsWith('header:')) return { header: identity.slice('header:'.length) };
  if (identity.startsWith('field:')) return { field: identity.slice('field:'.length) };
  return identity === 'partition' ? identity : 'key';
}

/** The ordering that a checkpoint with this identity was made under. */
export function orderingOf(identity: string): Ordering {
  return new Ordering(orderByOf(identity), false);
}

/** The hash under which a checkpoint with this identity lists the record. */
export function identityHash(identity: string, record: StoredRecord): number {
  const ordering = orderingOf(identity);
  return ordering.hash(record, ordering.storedValue(record));
}
