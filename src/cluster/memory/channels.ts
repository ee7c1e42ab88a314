import type { GroupChannel } from '../group-port.js';
import type { Reader, WriteBatch, Writer } from '../port.js';
import { Connection, type Link, type Request } from './connection.js';
import { refusal } from './refusal.js';
import type { Servers } from './servers.js';

/** Stands for whichever broker coordinates or answers. */
const ANY_BROKER = Number.NaN;

/** The connections of one writer, reader or group channel. */
export class Connections {
  readonly #byBroker = new Map<number, Connection>();
  readonly #link: Link;
  readonly #brokers: readonly number[];
  readonly #onClose: () => void;
  #closed = false;

  constructor(link: Link, brokers: readonly number[], onClose: () => void) {
    this.#link = link;
    this.#brokers = brokers;
    this.#onClose = onClose;
  }

  send<T>(request: Request<T>, broker = ANY_BROKER): Promise<T> {
    if (this.#closed) return Promise.reject(refusal('CLUSTER_CLOSED', `The ${request.kind} request`));
    if (!Number.isNaN(broker) && !this.#brokers.includes(broker)) {
      return Promise.reject(refusal('NETWORK_EXCEPTION', `Broker ${broker}`));
    }
    const connection = this.#byBroker.get(broker) ?? new Connection(this.#link);
    this.#byBroker.set(broker, connection);
    return connection.send(request);
  }

  readonly close = (): void => {
    this.#closed = true;
    for (const connection of this.#byBroker.values()) connection.break(refusal('CLUSTER_CLOSED', 'The request'));
    this.#onClose();
  };
}

function payloadBytes(batches: readonly WriteBatch[]): number {
  let bytes = 0;
  for (const { records } of batches)
    for (const { key, value } of records) bytes += (key?.length ?? 0) + (value?.length ?? 0);
  return bytes;
}

export function writerOver(connections: Connections, { brokers }: Servers): Writer {
  return {
    newProducerIdentity: () =>
      connections.send({ kind: 'producerIdentity', serve: () => brokers.newProducerIdentity() }),
    write(broker, given) {
      // The caller may reuse its arrays while a request that it gave up on is still under way.
      const batches = given.map(({ topic, partition, producer, firstSequence, records }) => ({
        topic,
        partition,
        producer,
        firstSequence,
        records: [...records],
      }));
      return connections.send(
        {
          kind: 'write',
          about: batches,
          bytes: payloadBytes(batches),
          serve: () => batches.map((batch) => brokers.write(broker, batch)),
          refused: (error) => batches.map(() => ({ error })),
        },
        broker,
      );
    },
    close: connections.close,
  };
}

export function readerOver(connections: Connections, { brokers }: Servers): Reader {
  return {
    fetch: (broker, request) =>
      connections.send(
        {
          kind: 'fetch',
          about: request.partitions,
          waitMs: request.maxWaitMs,
          serve: () => brokers.fetch(broker, request),
          refused: (error) => request.partitions.map(() => ({ error })),
          replyBytes: (results) => results.reduce((sum, result) => sum + (result.error ? 0 : result.wireBytes), 0),
        },
        broker,
      ),
    close: connections.close,
  };
}

export function groupChannelOver(
  connections: Connections,
  { coordinator, clock }: Servers,
  group: string,
  client: string,
): GroupChannel {
  let waitMs = 0;
  return {
    join(request) {
      waitMs = request.rebalanceTimeoutMs;
      const sent = { group, client, request: structuredClone(request), sentAtMs: clock.monotonicMs() };
      return connections.send({ kind: 'join', waitMs, serve: () => coordinator.join(sent) });
    },
    sync: (member, assignments) =>
      connections.send({ kind: 'sync', waitMs, serve: () => coordinator.group(group).sync(member, assignments) }),
    heartbeat: (member) =>
      connections.send({ kind: 'heartbeat', serve: () => coordinator.group(group).heartbeat(member) }),
    commit: (member, commits) =>
      connections.send({
        kind: 'commit',
        about: commits,
        serve: () => coordinator.commit(group, client, member, commits),
        refused: (error) => commits.map(({ topic, partition }) => ({ topic, partition, error })),
      }),
    leave: (member) => connections.send({ kind: 'leave', serve: () => coordinator.group(group).leave(member) }),
    close: connections.close,
  };
}
