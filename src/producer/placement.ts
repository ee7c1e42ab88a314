import { KeylaneError, messageOf } from '../errors.js';
import { formatKey } from '../partitioning/key-text.js';
import { type CustomPartitioner, checkPartition, noFixedPartition, placeKey } from '../partitioning/partition-for.js';
import { DEFAULT_SCHEME, type Scheme, type SchemeName, schemeNamed } from '../partitioning/schemes.js';
import type { DeliveryCore } from './delivery-core.js';
import type { PendingSend } from './pending-sends.js';
import { recordBytes } from './record-size.js';

/** Records without a key move on after this much even if their batch has not left, so that a burst is spread too. */
const STICKY_BYTES = 64 * 1024;

/** Chooses partitions within one topic. */
export class Placement {
  readonly #core: DeliveryCore;
  readonly #topic: string;
  readonly #partitioner: Scheme | CustomPartitioner;
  #sticky: number;
  #stickyBytes = 0;

  constructor(core: DeliveryCore, topic: string, partitioner: SchemeName | CustomPartitioner = DEFAULT_SCHEME) {
    this.#core = core;
    this.#topic = topic;
    this.#partitioner = typeof partitioner === 'function' ? partitioner : schemeNamed(partitioner);
    // Short-lived producers must not all begin on the same partition.
    this.#sticky = Math.floor(core.clock.nowMs());
  }

  /** Throws for a partition outside the topic. */
  partitionOf(send: PendingSend, partitions: number): number {
    const { key } = send;
    const partitioner = this.#partitioner;
    if (send.partition !== undefined) return checkPartition(send.partition, partitions, key, 'The call of send');
    if (typeof partitioner === 'function') return this.#askCustom(partitioner, send, partitions);
    const partition = key === null ? -1 : placeKey(partitioner, key, partitions);
    if (partition >= 0) return partition;
    // librdkafka would scatter an empty key, which cannot keep that key's order.
    if (key !== null) throw noFixedPartition(partitioner, key);
    return this.#stickyPartition(send, partitions);
  }

  #askCustom(partitioner: CustomPartitioner, send: PendingSend, partitions: number): number {
    const { given = send, key: keyBytes, value: valueBytes } = send;
    const input = { topic: this.#topic, key: given.key ?? null, value: given.value, keyBytes, valueBytes };
    let chosen: unknown;
    try {
      chosen = partitioner(input, partitions);
    } catch (cause) {
      throw new KeylaneError(`The custom partitioner threw for key ${formatKey(keyBytes)}: ${messageOf(cause)}`, {
        code: 'PARTITIONER_FAILED',
        cause,
      });
    }
    return checkPartition(chosen, partitions, keyBytes, 'The custom partitioner');
  }

  #stickyPartition(send: PendingSend, partitions: number): number {
    const topic = this.#topic;
    if (this.#sticky >= partitions || this.#stickyBytes >= STICKY_BYTES || !this.#core.isFilling(topic, this.#sticky)) {
      this.#stickyBytes = 0;
      for (let tried = 0; tried < partitions; tried++) {
        this.#sticky = (this.#sticky + 1) % partitions;
        if (this.#core.directory.partition({ topic, partition: this.#sticky })?.leader !== -1) break;
      }
    }
    this.#stickyBytes += recordBytes(send);
    return this.#sticky;
  }
}
