import type { FetchedRecords, Isolation, RecordData, StoredRecord } from '../port.js';
import { type PackedRecords, pack, unpack } from './packed-records.js';

export interface TransactionState {
  outcome: 'open' | 'committed' | 'aborted';
}

interface Batch {
  readonly firstOffset: number;
  readonly nextOffset: number;
  packed: PackedRecords;
  readonly transaction: TransactionState | undefined;
}

export interface ReadLimits {
  readonly isolation: Isolation;
  readonly endOffset: number;
  readonly maxBytes: number;
  /** Returns the first batch even if it exceeds `maxBytes`. */
  readonly atLeastOneBatch: boolean;
}

const ownOffset = (record: StoredRecord): number => record.offset;
const MARKER = pack([], ownOffset);

export class PartitionLog {
  startOffset = 0;
  highWatermark = 0;
  #batches: Batch[] = [];
  /** By first offset, oldest first. */
  readonly #openTransactions = new Map<TransactionState, number>();

  endOffset(isolation: Isolation): number {
    if (isolation === 'uncommitted' || this.#openTransactions.size === 0) return this.highWatermark;
    const [oldest] = this.#openTransactions.values();
    return Math.max(oldest, this.startOffset);
  }

  /** Packs records for `append`, which must come next. */
  stage(records: readonly RecordData[]): PackedRecords {
    return pack(records, (_, index) => this.highWatermark + index);
  }

  append(packed: PackedRecords, count: number, transaction?: TransactionState): number {
    const firstOffset = this.highWatermark;
    this.highWatermark += count;
    this.#batches.push({ firstOffset, nextOffset: this.highWatermark, packed, transaction });
    if (transaction && !this.#openTransactions.has(transaction)) this.#openTransactions.set(transaction, firstOffset);
    return firstOffset;
  }

  /** The marker takes an offset. */
  endTransaction(transaction: TransactionState): void {
    if (this.#openTransactions.delete(transaction)) this.append(MARKER, 1);
  }

  read(offset: number, { isolation, endOffset, maxBytes, atLeastOneBatch }: ReadLimits): FetchedRecords {
    const records: StoredRecord[] = [];
    let nextOffset = offset;
    let wireBytes = 0;
    for (let index = this.#indexOf(offset); index < this.#batches.length; index++) {
      const batch = this.#batches[index];
      if (batch.nextOffset > endOffset) break;
      if (wireBytes + batch.packed.wireBytes > maxBytes && !(atLeastOneBatch && wireBytes === 0)) break;
      wireBytes += batch.packed.wireBytes;
      nextOffset = batch.nextOffset;
      if (isolation === 'uncommitted' || batch.transaction?.outcome !== 'aborted')
        unpack(batch.packed, offset, records);
    }
    return { records, nextOffset, endOffset, wireBytes };
  }

  *records(isolation: Isolation): Generator<StoredRecord> {
    const limits = { isolation, endOffset: this.endOffset(isolation), maxBytes: 0, atLeastOneBatch: true };
    for (let offset = this.startOffset; offset < limits.endOffset; ) {
      const { records, nextOffset } = this.read(offset, limits);
      yield* records;
      offset = nextOffset;
    }
  }

  offsetAt(timestampMs: number, endOffset: number): number {
    for (const { timestamp, offset } of this.records('uncommitted')) {
      if (timestamp >= timestampMs) return Math.min(offset, endOffset);
    }
    return endOffset;
  }

  deleteBelow(offset: number): void {
    this.startOffset = Math.max(this.startOffset, offset);
    this.#batches.splice(0, this.#indexOf(this.startOffset));
  }

  /** Keeps each key's newest record below `below`, and returns the offsets of those that it removed. */
  compact(below: number): number[] {
    const limit = Math.min(below, this.endOffset('committed'));
    const newest = new Map<string, number>();
    for (const { key, offset } of this.records('committed')) {
      if (key && offset < limit) newest.set(key.toString('latin1'), offset);
    }
    const removed: number[] = [];
    for (const batch of this.#batches) {
      if (batch.firstOffset >= limit) break;
      const kept = unpack(batch.packed, this.startOffset).filter(({ key, offset }) => {
        const superseded = key !== null && offset < (newest.get(key.toString('latin1')) ?? 0);
        if (superseded) removed.push(offset);
        return !superseded;
      });
      batch.packed = pack(kept, ownOffset);
    }
    // As in Kafka, the last batch stays even when empty, so that a reader can reach the end.
    const last = this.#batches.at(-1);
    this.#batches = this.#batches.filter(
      (batch) => batch.packed.bytes.length > 0 || batch === last || batch.nextOffset >= limit,
    );
    return removed;
  }

  /** The first batch that ends after `offset`. */
  #indexOf(offset: number): number {
    let low = 0;
    let high = this.#batches.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#batches[middle].nextOffset <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
