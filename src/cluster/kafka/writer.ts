import { formatPartition } from '../../errors.js';
import type { Compression, ProducerIdentity, WriteBatch, WriteResult, Writer } from '../port.js';
import { errorIn, succeeded } from './broker-errors.js';
import type { Brokers } from './brokers.js';
import { entryFinder } from './by-topic.js';
import { type Compressor, compressorFor } from './compression.js';
import { initProducerIdV1 } from './library.js';
import type { LinkPool } from './link-pool.js';
import { type ProduceVersion, produceRequest } from './produce-request.js';

/** The broker gives up on its replicas a little before we would give up on it, so that its reason reaches us. */
const REPLICATION_SHARE_OF_TIMEOUT = 0.8;

export class KafkaWriter implements Writer {
  readonly keepsNoValues = true;
  readonly #brokers: Brokers;
  readonly #compressor: Compressor;
  readonly #pool: LinkPool;
  readonly #version: ProduceVersion;

  constructor(brokers: Brokers, compression: Compression, version: ProduceVersion) {
    this.#version = version;
    this.#brokers = brokers;
    this.#compressor = compressorFor(compression);
    this.#pool = brokers.openPool();
  }

  async newProducerIdentity(): Promise<ProducerIdentity> {
    const reply = await this.#pool.call<initProducerIdV1.InitProducerIdResponse>(
      this.#brokers.any(),
      (connection, done) => initProducerIdV1.api(connection, null, 0, -1n, -1, done),
    );
    // A broker grants an id to whoever may write to some topic, and blames the cluster's rights when it refuses.
    const { producerId, producerEpoch } = succeeded(reply, { to: 'start a producer', needs: 'Write', on: 'topic' });
    return { id: producerId, epoch: producerEpoch };
  }

  async write(broker: number, batches: readonly WriteBatch[]): Promise<WriteResult[]> {
    const timeoutMs = Math.ceil(this.#brokers.settings.requestTimeoutMs * REPLICATION_SHARE_OF_TIMEOUT);
    const request = produceRequest(this.#version, batches, this.#compressor, timeoutMs);
    const { responses } = await this.#pool.call(this.#brokers.addressOf(broker), request);
    const find = entryFinder(
      responses.map(({ name, partitionResponses }) => ({
        name,
        partitions: partitionResponses.map((entry) => ({ partitionIndex: entry.index, entry })),
      })),
    );
    return batches.map((batch) => {
      const entry = find(batch)?.entry;
      const error = errorIn(entry, { to: `write to ${formatPartition(batch)}`, needs: 'Write' });
      if (!error) return { firstOffset: Number(entry?.baseOffset) };
      this.#brokers.noteRefusal(error);
      return { error };
    });
  }

  close(): void {
    this.#pool.close();
  }
}
