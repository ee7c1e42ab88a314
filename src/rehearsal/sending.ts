import { sleep } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import type { RecordCoordinate } from '../errors.js';
import { silentLogger } from '../logger.js';
import { createProducer } from '../producer/index.js';
import type { Destination } from './trials.js';
import type { RehearsalSettings } from './types.js';

const ID_BYTES = 4;
/** Below the largest record that brokers take by default. */
const MAX_VALUE_BYTES = 900_000;
/** Large records shrink to this much in all. */
const MAX_TOTAL_BYTES = 512 * 2 ** 20;
const SENDS_PER_ROUND = 4_096;

export const idOf = (value: Buffer | null): number => (value as Buffer).readUInt32BE(0);

export interface Sending {
  readonly cluster: Cluster;
  readonly name: string;
  readonly destination: Destination;
  readonly settings: RehearsalSettings;
  readonly sizes: readonly number[];
  onSent(id: number): void;
  onConfirmed(id: number, at: RecordCoordinate): void;
  readonly signal: AbortSignal;
}

/** Sends a record of the same key and size for each one of the workload. Its value is its id, then zeros. */
export async function sendWorkload(sending: Sending): Promise<void> {
  const { cluster, name, destination, settings, sizes, onSent, onConfirmed, signal } = sending;
  const { clock } = cluster;
  const target = destination.kind === 'topic' ? { topic: name, partitioner: settings.partitioner } : { stream: name };
  const open = () => createProducer(cluster, { ...target, logger: silentLogger });
  const scale = Math.min(1, MAX_TOTAL_BYTES / sizes.reduce((sum, size) => sum + size, 0));
  const failures: unknown[] = [];
  const fail = (error: unknown): number => failures.push(error);
  let producer = open();

  const send = (id: number): void => {
    const size = Math.max(ID_BYTES, Math.min(MAX_VALUE_BYTES, Math.floor(sizes[id] * scale)));
    const value = Buffer.allocUnsafe(size).fill(0);
    value.writeUInt32BE(id);
    onSent(id);
    producer.send({ key: destination.keys[id], value }).then((at) => onConfirmed(id, at), fail);
  };

  const sendRange = async (from: number, to: number): Promise<void> => {
    const { rate } = settings;
    const startMs = clock.monotonicMs();
    for (let id = from; id < to && failures.length === 0 && !signal.aborted; ) {
      const due = rate === undefined ? to : from + 1 + ((clock.monotonicMs() - startMs) * rate) / 1_000;
      for (const end = Math.min(to, Math.floor(due), id + SENDS_PER_ROUND); id < end; id++) send(id);
      await producer.ready();
      if (rate === undefined) await producer.flush();
      else await sleep(clock, Math.max(1, startMs + ((id - from) * 1_000) / rate - clock.monotonicMs()), signal);
    }
    await producer.flush();
    if (failures.length > 0) throw failures[0];
  };

  try {
    const half = destination.midway ? sizes.length >> 1 : 0;
    await sendRange(0, half);
    const changing = signal.aborted ? undefined : destination.midway?.(cluster, name).catch(fail);
    // Live records go on while a stream changes. A backlog would be sent in full before the change took effect.
    if (destination.kind === 'topic' || settings.rate === undefined) await changing;
    if (changing && destination.kind === 'topic') {
      // A plain producer learns the new count only at its next metadata refresh.
      await producer.close();
      producer = open();
    }
    await sendRange(half, sizes.length).finally(() => changing);
    if (failures.length > 0) throw failures[0];
  } finally {
    await producer.close();
  }
}
