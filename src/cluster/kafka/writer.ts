import { formatPartition } from '../../errors.js';
import type { Compression, ProducerIdentity, WriteBatch, WriteResult, Writer } from '../port.js';
import { encodeBatch } from './batch-encoder.js';
import { errorIn, succeeded } from './broker-errors.js';
import type { Brokers } from './brokers.js';
import { byTopic, entryFinder } from './by-topic.js';
import { type Compressor, compressorFor } from './compression.js';
import { createAPI, initProducerIdV1, type produceV7, type produceV8, Writer as WireWriter } from './library.js';
import type { LinkPool } from './link-pool.js';

const ACKS_ALL = -1;
/** The broker gives up on its replicas a little before we would give up on it, so that its reason reaches us. */
const REPLICATION_SHARE_OF_TIMEOUT = 0.8;

/** As the library's request of these versions, but with batches from our encoder. */
async function createRequest(
  batches: readonly WriteBatch[],
  compressor: Compressor,
  timeoutMs: number,
): Promise<WireWriter> {
  const encoded = await Promise.all(
    batches.map(async (batch) => ({ ...batch, bytes: await encodeBatch(batch, compressor) })),
  );
  const topics = byTopic(encoded, (batch) => batch);
  const wire = WireWriter.create().appendString(null, false).appendInt16(ACKS_ALL).appendInt32(timeoutMs);
  wire.appendInt32(topics.length);
  for (const { name, partitions } of topics) {
    wire.appendString(name, false).appendInt32(partitions.length);
    for (const { partition, bytes } of partitions) wire.appendInt32(partition).appendBytes(bytes, false);
  }
  return wire;
}

type ProduceVersion = typeof produceV7 | typeof produceV8;
type ProduceReply = produceV7.ProduceResponse;

const produceApi = ({ api, parseResponse }: ProduceVersion) =>
  createAPI<Parameters<typeof createRequest>, ProduceReply>(
    api.key,
    api.version,
    createRequest,
    parseResponse,
    false,
    false,
  );

export class KafkaWriter implements Writer {
  readonly #brokers: Brokers;
  readonly #compressor: Compressor;
  readonly #pool: LinkPool;
  readonly #produce: ReturnType<typeof produceApi>;

  constructor(brokers: Brokers, compression: Compression, version: ProduceVersion) {
    this.#produce = produceApi(version);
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
    const { responses } = await this.#pool.call<ProduceReply>(this.#brokers.addressOf(broker), (connection, done) =>
      this.#produce(connection, batches, this.#compressor, timeoutMs, done),
    );
    const find = entryFinder(
      responses.map(({ name, partitionResponses }) => ({
        name,
        partitions: partitionResponses.map((entry) => ({ ...entry, partitionIndex: entry.index })),
      })),
    );
    return batches.map((batch) => {
      const entry = find(batch);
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
