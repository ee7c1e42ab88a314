import { connect, createServer, type Server, type Socket } from 'node:net';
import { LOOPBACK } from '../kafka/ports.js';

interface Pair {
  readonly client: Socket;
  readonly broker: Socket;
}

/** Stands between the clients and one broker, as the network does. */
export class Relay {
  readonly #server: Server;
  readonly #pairs = new Set<Pair>();
  #isStalled = false;

  constructor(port: number, brokerPort: number) {
    this.#server = createServer({ noDelay: true }, (client) => {
      const pair = { client, broker: connect({ port: brokerPort, host: LOOPBACK, noDelay: true }) };
      this.#pairs.add(pair);
      for (const [from, to] of [
        [client, pair.broker],
        [pair.broker, client],
      ]) {
        from.on('data', (bytes) => to.write(bytes));
        from.on('error', () => {});
        from.on('close', () => {
          this.#pairs.delete(pair);
          to.destroySoon();
        });
        if (this.#isStalled) from.pause();
      }
    }).listen(port, LOOPBACK);
  }

  cut(): void {
    for (const { client, broker } of this.#pairs) {
      client.destroy();
      broker.destroy();
    }
  }

  /** Holds back all bytes, on new connections too. They arrive late, even from a client that has given up. */
  setStalled(isStalled: boolean): void {
    this.#isStalled = isStalled;
    for (const { client, broker } of this.#pairs) {
      for (const socket of [client, broker]) isStalled ? socket.pause() : socket.resume();
    }
  }

  /** On the connections that are open now, the broker goes on working and no reply arrives ever again. */
  dropReplies(): void {
    for (const { broker } of this.#pairs) broker.removeAllListeners('data').on('data', () => {});
  }

  close(): void {
    this.#server.close();
    this.cut();
  }
}
