import { realClock, type Timer } from '../../clock.js';
import type { ClusterError } from '../port.js';
import { connectionError, silenceError } from './connection-errors.js';
import { AuthenticationError, type Callback, Connection, ResponseError, type SASLOptions } from './library.js';
import type { Address, SaslOptions, Secret, Settings } from './options.js';

/** One of the library's request functions, with its arguments bound. */
export type Request<Reply> = (connection: Connection, done: Callback<Reply>) => void;

interface Pending {
  readonly send: () => void;
  readonly reject: (error: ClusterError) => void;
  readonly patienceMs: number;
}

const NEVER_MS = 2 ** 31 - 1;
const KEEP_ALIVE_MS = 30_000;

/** The library would turn anything else into text, such as `[object Object]`, and the broker would call that wrong. */
function checked(secret: Secret): Secret {
  if (typeof secret === 'string') return secret;
  return async () => {
    const value: unknown = await secret();
    if (typeof value === 'string' && value !== '') return value;
    throw new Error(
      `it must return the secret as text, and returned ${value === '' ? 'none' : `a value of type ${typeof value}`}`,
    );
  };
}

function librarySasl(sasl: SaslOptions): SASLOptions {
  // Logging in again on a timer would queue behind a waiting join; doing it before the next request does not.
  const common = { mechanism: sasl.mechanism.toUpperCase() as SASLOptions['mechanism'], lazyReauthentication: true };
  if (sasl.mechanism !== 'oauthbearer') return { ...common, username: sasl.username, password: checked(sasl.password) };
  return {
    ...common,
    token: checked(sasl.token),
    oauthBearerExtensions: sasl.extensions,
    // A broker refuses a token with a reply that has no error code and a reason in its body.
    authBytesValidator: (reason, done) =>
      done(reason.length > 0 ? new AuthenticationError(reason.toString()) : null, reason),
  };
}

/** One connection to one broker. Its first fault ends it, and rejects everything that it still owes. */
export class Link {
  readonly #address: Address;
  readonly #settings: Settings;
  readonly #connection: Connection;
  readonly #onEnd: (owedReplies: boolean) => void;
  readonly #pending: Pending[] = [];
  #open = false;
  #ended = false;
  #watch: Timer | undefined;
  #throttleMs = 0;

  constructor(address: Address, settings: Settings, onEnd: (owedReplies: boolean) => void) {
    this.#address = address;
    this.#settings = settings;
    this.#onEnd = onEnd;
    this.#connection = new Connection(settings.clientId, {
      connectTimeout: settings.connectTimeoutMs,
      // The library has one time-out for all requests. Ours depends on what each request waits for.
      requestTimeout: NEVER_MS,
      maxInflights: 1000,
      keepAlive: { initialDelay: KEEP_ALIVE_MS },
      tls: settings.tls,
      sasl: settings.sasl && librarySasl(settings.sasl),
    });
    this.#connection.on('error', (error) => this.#fail(error));
    // The library follows its `close` event with the better reason, if a request is waiting.
    this.#connection.on('close', () => queueMicrotask(() => this.#fail(new Error('Connection closed'))));
    queueMicrotask(() => this.#connect());
  }

  get isIdle(): boolean {
    return this.#pending.length === 0;
  }

  /** Resolves with the reply even if it holds error codes. `patienceMs` starts once earlier requests are answered. */
  call<Reply>(request: Request<Reply>, patienceMs: number): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const done: Callback<Reply> = (error, result) => {
        if (this.#ended) return;
        if (error && !(error instanceof ResponseError)) return this.#fail(error);
        const reply = error ? error.response : result;
        this.#pending.splice(this.#pending.indexOf(pending), 1);
        // A broker that enforces a quota reads nothing more from this connection for that long.
        this.#throttleMs = reply.throttleTimeMs ?? 0;
        this.#watchOldest();
        resolve(reply);
      };
      const pending: Pending = { send: () => request(this.#connection, done), reject, patienceMs };
      this.#pending.push(pending);
      if (!this.#open) return;
      if (this.#pending.length === 1) this.#watchOldest();
      pending.send();
    });
  }

  end(error: ClusterError): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#watch?.cancel();
    this.#onEnd(this.#pending.length > 0);
    for (const pending of this.#pending.splice(0)) pending.reject(error);
    this.#connection.close(() => {});
    this.#connection.socket?.destroy();
    // Releases the library's timer for a connection that is still opening.
    this.#connection.emit('close');
  }

  #fail(cause: unknown): void {
    if (!this.#ended) this.end(connectionError(cause, this.#address, this.#settings));
  }

  #connect(): void {
    if (this.#ended) return;
    try {
      this.#connection.connect(this.#address.host, this.#address.port, (error) => {
        if (error || this.#ended) return this.#fail(error);
        this.#open = true;
        // The watch on a pending request keeps the process alive. An idle connection must not.
        this.#connection.socket.unref();
        this.#watchOldest();
        for (const pending of [...this.#pending]) pending.send();
      });
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Silence ends the link, slowness does not: a large reply may take as long as it likes while bytes arrive. */
  #watchOldest(): void {
    this.#watch?.cancel();
    if (this.#pending.length === 0) return;
    const { socket } = this.#connection;
    const bytesRead = socket.bytesRead;
    const patienceMs = Math.min(NEVER_MS, this.#pending[0].patienceMs + this.#throttleMs);
    this.#watch = realClock.after(patienceMs, () => {
      // After a pause of this process, timers fire before the replies that came meanwhile are read.
      this.#watch = realClock.after(0, () => {
        if (socket.bytesRead > bytesRead) this.#watchOldest();
        else this.end(silenceError(this.#address, patienceMs));
      });
    });
  }
}
