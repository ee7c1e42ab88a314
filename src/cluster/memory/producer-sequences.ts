import { formatPartition } from '../../errors.js';
import type { WriteBatch } from '../port.js';
import { refusal } from './refusal.js';

const REMEMBERED_BATCHES = 5;
const SEQUENCE_RANGE = 2 ** 31;

interface WrittenBatch {
  readonly firstSequence: number;
  readonly count: number;
  readonly firstOffset: number;
}

/** One partition's memory of idempotent producers. */
export class ProducerSequences {
  readonly #producers = new Map<bigint, { readonly epoch: number; readonly recent: WrittenBatch[] }>();

  /** The batch's first offset: where it already is if it is a repeat, or else where `append` puts it. */
  admit(batch: WriteBatch, append: () => number): number {
    const { producer, firstSequence } = batch;
    const count = batch.records.length;
    const known = this.#producers.get(producer.id);
    if (known && producer.epoch < known.epoch) throw refusal('INVALID_PRODUCER_EPOCH', formatPartition(batch));
    const recent = known?.epoch === producer.epoch ? known.recent : [];
    const repeated = recent.find((written) => written.firstSequence === firstSequence && written.count === count);
    if (repeated) return repeated.firstOffset;

    const last = recent.at(-1);
    const expected = last ? (last.firstSequence + last.count) % SEQUENCE_RANGE : 0;
    // A broker takes any sequence from a producer that it does not know, since it may have forgotten that producer.
    if (known && firstSequence !== expected) throw refusal('OUT_OF_ORDER_SEQUENCE_NUMBER', formatPartition(batch));
    const firstOffset = append();
    if (recent.push({ firstSequence, count, firstOffset }) > REMEMBERED_BATCHES) recent.shift();
    this.#producers.set(producer.id, { epoch: producer.epoch, recent });
    return firstOffset;
  }

  forget(): void {
    this.#producers.clear();
  }
}
