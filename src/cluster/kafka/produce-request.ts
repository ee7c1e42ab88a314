import { returnBlock, takeBlock } from '../../spare-blocks.js';
import type { WriteBatch } from '../port.js';
import { type Encoding, encodeBatch } from './batch-encoder.js';
import { byTopic } from './by-topic.js';
import type { Compressor } from './compression.js';
import { directBody } from './direct-body.js';
import type { Callback, produceV7, produceV8, Writer as WireWriter } from './library.js';
import type { Request } from './link.js';

export type ProduceVersion = typeof produceV7 | typeof produceV8;
type ProduceReply = produceV7.ProduceResponse;

interface TopicData {
  readonly name: string;
  readonly partitions: readonly { readonly partition: number; readonly batch: Encoding }[];
}

const NO_TRANSACTION = -1;
const ACKS_ALL = -1;
/** The bytes that `writeBody` adds around names and batches. */
const FRAMING = { request: 12, topic: 6, partition: 8 } as const;

async function encodeTopics(batches: readonly WriteBatch[], compressor: Compressor): Promise<TopicData[]> {
  const encoded = await Promise.all(batches.map((batch) => encodeBatch(batch, compressor)));
  const entries = batches.map(({ topic, partition }, index) => ({ topic, partition, batch: encoded[index] }));
  return byTopic(entries, (entry) => entry);
}

function bodyLength(topics: readonly TopicData[]): number {
  let length: number = FRAMING.request;
  for (const { name, partitions } of topics) {
    length += FRAMING.topic + Buffer.byteLength(name);
    for (const { batch } of partitions) length += FRAMING.partition + batch.length;
  }
  return length;
}

function writeBody(body: Buffer, topics: readonly TopicData[], timeoutMs: number): void {
  let at = body.writeInt16BE(NO_TRANSACTION);
  at = body.writeInt16BE(ACKS_ALL, at);
  at = body.writeInt32BE(timeoutMs, at);
  at = body.writeInt32BE(topics.length, at);
  for (const { name, partitions } of topics) {
    at = body.writeInt16BE(Buffer.byteLength(name), at);
    at += body.write(name, at);
    at = body.writeInt32BE(partitions.length, at);
    for (const { partition, batch } of partitions) {
      at = body.writeInt32BE(partition, at);
      at = body.writeInt32BE(batch.length, at);
      batch.writeTo(body.subarray(at, at + batch.length));
      at += batch.length;
    }
  }
}

/** As the library's request of these versions, but encoded straight into the block that the socket is given. */
export function produceRequest(
  { api, parseResponse }: ProduceVersion,
  batches: readonly WriteBatch[],
  compressor: Compressor,
  timeoutMs: number,
): Request<ProduceReply> {
  // The library asks for one body at a time. Starting now lets several requests compress side by side.
  const encoding = encodeTopics(batches, compressor);
  // A failure is reported when the body is asked for, which a connection that never opens does not do.
  encoding.catch(() => {});
  return (connection, done) => {
    let block: Buffer | undefined;
    const createBody = async (): Promise<WireWriter> => {
      const topics = await encoding;
      const length = bodyLength(topics);
      block = takeBlock(length);
      const body = block.subarray(0, length);
      writeBody(body, topics, timeoutMs);
      return directBody(connection.socket, api.key, body);
    };
    const answered: Callback<ProduceReply> = (error, reply) => {
      // A reply shows that the socket is done with the block. After a fault it may not be.
      if (block && !error) returnBlock(block);
      done(error, reply);
    };
    connection.send(api.key, api.version, createBody, parseResponse, false, false, answered);
  };
}
