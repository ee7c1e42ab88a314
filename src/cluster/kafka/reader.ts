import { formatCoordinate } from '../../errors.js';
import type { ClusterError, FetchRequest, FetchResult, PartitionFetch, Reader } from '../port.js';
import { type AbortedTransaction, decodeBatches } from './batch-decoder.js';
import { brokerError, errorIn, succeeded } from './broker-errors.js';
import type { Brokers } from './brokers.js';
import { entryFinder } from './by-topic.js';
import { createAPI, fetchV11, type Reader as WireReader } from './library.js';
import type { LinkPool } from './link-pool.js';
import { ISOLATION_LEVELS } from './offsets.js';

interface PartitionReply {
  readonly partitionIndex: number;
  readonly errorCode: number;
  readonly highWatermark: bigint;
  readonly lastStableOffset: bigint;
  readonly logStartOffset: bigint;
  readonly aborted: readonly AbortedTransaction[];
  readonly preferredReplica: number;
  readonly batches: Buffer;
}

interface FetchReply {
  readonly throttleTimeMs: number;
  readonly errorCode: number;
  readonly sessionId: number;
  readonly topics: readonly { readonly name: string; readonly partitions: readonly PartitionReply[] }[];
}

const NO_SESSION = [0, -1] as const;
/** Batches that would take a reply past both of these are left for the next fetch. */
const MIN_PLAIN_BYTES = 16 * 2 ** 20;
const MAX_EXPANSION = 8;
const MAX_INT32 = 2 ** 31 - 1;

const int32 = (value: number): number => Math.min(MAX_INT32, Math.ceil(value));

/** As the library's parser for this version, but it leaves the record batches as bytes. */
function parseReply(_correlationId: number, _key: number, _version: number, wire: WireReader): FetchReply {
  const list = <T>(read: () => T): T[] => wire.readArray(read, false, false);
  return {
    throttleTimeMs: wire.readInt32(),
    errorCode: wire.readInt16(),
    sessionId: wire.readInt32(),
    topics: list(() => ({
      name: wire.readString(false),
      partitions: list(() => ({
        partitionIndex: wire.readInt32(),
        errorCode: wire.readInt16(),
        highWatermark: wire.readInt64(),
        lastStableOffset: wire.readInt64(),
        logStartOffset: wire.readInt64(),
        aborted: list(() => ({ producerId: wire.readInt64(), firstOffset: wire.readInt64() })),
        preferredReplica: wire.readInt32(),
        batches: wire.readBytes(false),
      })),
    })),
  };
}

const fetchApi = createAPI<fetchV11.FetchRequest, FetchReply>(
  fetchV11.api.key,
  fetchV11.api.version,
  fetchV11.createRequest,
  parseReply,
  false,
  false,
);

/** A broker fills its reply in the order of the request, so a topic is named again rather than the order changed. */
function inOrder(partitions: readonly PartitionFetch[]): fetchV11.FetchRequestTopic[] {
  const topics: fetchV11.FetchRequestTopic[] = [];
  for (const { topic, partition, offset, leaderEpoch, maxBytes } of partitions) {
    if (topics.at(-1)?.topicId !== topic) topics.push({ topicId: topic, partitions: [] });
    topics[topics.length - 1].partitions.push({
      partition,
      currentLeaderEpoch: leaderEpoch,
      fetchOffset: BigInt(offset),
      lastFetchedEpoch: -1,
      partitionMaxBytes: int32(maxBytes),
    });
  }
  return topics;
}

export class KafkaReader implements Reader {
  readonly #brokers: Brokers;
  readonly #pool: LinkPool;

  constructor(brokers: Brokers) {
    this.#brokers = brokers;
    this.#pool = brokers.openPool();
  }

  async fetch(broker: number, { partitions, maxBytes, maxWaitMs, isolation }: FetchRequest): Promise<FetchResult[]> {
    const limits = [int32(maxWaitMs), 1, int32(maxBytes), ISOLATION_LEVELS[isolation]] as const;
    const topics = inOrder(partitions);
    const reply = await this.#pool.call<FetchReply>(
      this.#brokers.addressOf(broker),
      (connection, done) => fetchApi(connection, ...limits, ...NO_SESSION, topics, [], '', done),
      maxWaitMs + this.#brokers.settings.requestTimeoutMs,
    );
    const find = entryFinder(succeeded(reply, { to: `read from broker ${broker}`, needs: 'Read' }).topics);
    const allowance = { plainBytes: Math.max(MIN_PLAIN_BYTES, MAX_EXPANSION * maxBytes) };
    return partitions.map((from) => {
      const entry = find(from);
      // Over a quota, the reply is empty. That must not pass for the end of the log.
      if (!entry && reply.throttleTimeMs > 0) return throttled(from, reply.throttleTimeMs);
      try {
        if (entry?.errorCode !== 0) throw errorIn(entry, { to: `read ${formatCoordinate(from)}`, needs: 'Read' });
        const { records, nextOffset, wireBytes } = decodeBatches(entry.batches, from, entry.aborted, allowance);
        const endOffset = Number(isolation === 'committed' ? entry.lastStableOffset : entry.highWatermark);
        return { records, nextOffset, endOffset, wireBytes };
      } catch (error) {
        this.#brokers.noteRefusal(error as ClusterError);
        return { error: error as ClusterError };
      }
    });
  }

  close(): void {
    this.#pool.close();
  }
}

function throttled(from: PartitionFetch, throttleMs: number): FetchResult {
  const detail = `This client is over its quota, and must wait ${throttleMs} ms`;
  return { error: brokerError('THROTTLING_QUOTA_EXCEEDED', { to: `read ${formatCoordinate(from)}` }, detail) };
}
