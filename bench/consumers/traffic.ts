import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, type Compression, connect, createProducer, type Producer } from 'keylane';
import { seededRandom } from '../../src/random.js';
import { jsonLikeText } from '../values.js';
import { wallMs } from './job.js';

export type Keys = readonly (string | null)[];

/** A scratch topic. A record's id is its index in `keys`. */
export interface Traffic {
  readonly cluster: Cluster;
  readonly topic: string;
  readonly partitions: number;
  readonly keys: Keys;
}

export const brokers = process.env.KAFKA_BROKERS as string;

function draw(count: number, pick: (random: () => number) => string): string[] {
  const random = seededRandom(1);
  return Array.from({ length: count }, () => pick(random));
}

/** The key of rank r is drawn in proportion to 1/r. */
export function zipfKeys(count: number, distinct: number): string[] {
  let total = 0;
  const bounds = Array.from({ length: distinct }, (_, rank) => {
    total += 1 / (rank + 1);
    return total;
  });
  return draw(count, (random) => {
    const point = random() * total;
    return `key-${bounds.findIndex((bound) => point < bound)}`;
  });
}

export const HOT_KEY = 'hot';

export function keysWithHotOne(count: number, hotShare: number, others: number): string[] {
  return draw(count, (random) => (random() < hotShare ? HOT_KEY : `key-${Math.floor(random() * others)}`));
}

export async function withTopic<T>(partitions: number, keys: Keys, use: (traffic: Traffic) => Promise<T>): Promise<T> {
  const cluster = await connect({ brokers: brokers.split(',') });
  const topic = `bench-${randomUUID()}`;
  await cluster.createTopic(topic, { partitions });
  try {
    return await use({ cluster, topic, partitions, keys });
  } finally {
    await cluster.deleteTopic(topic);
    await cluster.close();
  }
}

/** Values that shrank to nothing would fit one fetch, which a client can unpack before its first call starts the clock. */
const TEXT = jsonLikeText();

function send(producer: Producer, keys: Keys, from: number, to: number, valueBytes: number): Promise<unknown> {
  const records = keys.slice(from, to).map((key, index) => {
    const start = ((from + index) * valueBytes) % (TEXT.length - valueBytes);
    const value = Buffer.from(TEXT.subarray(start, start + valueBytes));
    value.writeUInt32BE(from + index);
    return { key, value };
  });
  return producer.sendBatch(records);
}

export interface Backlog {
  readonly partitions: number;
  readonly keys: Keys;
  readonly valueBytes?: number;
  readonly compression?: Compression;
}

export function withBacklog<T>(backlog: Backlog, use: (traffic: Traffic) => Promise<T>): Promise<T> {
  const { partitions, keys, valueBytes = 100, compression } = backlog;
  return withTopic(partitions, keys, async (traffic) => {
    const producer = createProducer(traffic.cluster, { topic: traffic.topic, compression });
    // Batches of about 16 KiB, as Java's producer writes by default.
    const step = Math.ceil(Math.min(partitions * 2 ** 14, 2 ** 23) / (valueBytes + 16));
    for (let from = 0; from < keys.length; from += step) await send(producer, keys, from, from + step, valueBytes);
    await producer.close();
    return use(traffic);
  });
}

/** Sends at a steady rate, and returns when each record was handed to the producer. */
export async function sendLive(traffic: Traffic, perSecond: number, valueBytes: number): Promise<Float64Array> {
  const { cluster, topic, keys } = traffic;
  const producer = createProducer(cluster, { topic });
  const sentMs = new Float64Array(keys.length);
  const sends: Promise<unknown>[] = [];
  const startMs = wallMs();
  for (let from = 0; from < keys.length; ) {
    await sleep(5);
    const to = Math.min(keys.length, Math.floor(((wallMs() - startMs) * perSecond) / 1000));
    sentMs.fill(wallMs(), from, to);
    sends.push(send(producer, keys, from, to, valueBytes));
    from = to;
  }
  await Promise.all(sends);
  await producer.close();
  return sentMs;
}
