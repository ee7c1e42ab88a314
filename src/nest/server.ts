import { Logger as NestLogger } from '@nestjs/common';
import {
  type CustomTransportStrategy,
  type Deserializer,
  KafkaParser,
  type MessageHandler,
  Server,
  Transport,
} from '@nestjs/microservices';
import { isObservable, lastValueFrom } from 'rxjs';
import { type ConnectOptions, connect } from '../cluster/kafka/index.js';
import type { Cluster, Header } from '../cluster/port.js';
import { createConsumer } from '../consumer/index.js';
import { housekeeping } from '../consumer/reporter.js';
import type {
  ConsumedRecord,
  Consumer,
  ConsumerEvents,
  ConsumerHealth,
  ConsumerOptions,
  HandlerContext,
} from '../consumer/types.js';
import { KeylaneError } from '../errors.js';
import type { Logger } from '../logger.js';
import { checkText } from '../option-checks.js';
import { KeylaneContext } from './context.js';
import { causeOf } from './errors.js';

type AnyRecord = ConsumedRecord<unknown, unknown>;
type SetByTransport = 'topic' | 'group' | 'eachRecord' | 'eachKeyBatch' | 'maxBatch';
type Listeners = { [E in keyof ConsumerEvents]: (details: ConsumerEvents[E]) => void };

export interface KeylaneServerOptions<K = Buffer, V = Buffer> extends Omit<ConsumerOptions<K, V>, SetByTransport> {
  /** Settings for `connect`, or a cluster that the caller closes. */
  readonly cluster: ConnectOptions | Cluster;
  /** As in Nest's Kafka transport: the group is `groupId` followed by `postfixId`. */
  readonly groupId: string;
  /** Default `-server`, as in Nest. */
  readonly postfixId?: string;
  /** As in Nest's Kafka transport. */
  readonly parser?: { readonly keepBinary?: boolean };
  readonly deserializer?: Deserializer;
}

const NOT_STARTED: ConsumerHealth = { live: true, ready: false, problems: ['The transport has not started.'] };

function refusal(message: string): KeylaneError {
  return new KeylaneError(message, { code: 'INVALID_OPTION' });
}

/** KafkaJS gives a repeated header as a list. */
function kafkaJsHeaders(list: readonly Header[]): Record<string, unknown> {
  const headers = new Map<string, unknown>();
  for (const [name, value] of list) headers.set(name, headers.has(name) ? [headers.get(name), value].flat() : value);
  return Object.fromEntries(headers);
}

function nestLogger(): Logger {
  const logger = new NestLogger('keylane');
  return { info: (line) => logger.log(line), warn: (line) => logger.warn(line), error: (line) => logger.error(line) };
}

/** A Nest transport that runs `@EventPattern` handlers on keylane's consumer. Each pattern is a topic. */
export class KeylaneServer<K = Buffer, V = Buffer> extends Server<Listeners> implements CustomTransportStrategy {
  /** So that handlers marked with `Transport.KAFKA` are bound. */
  override transportId = Transport.KAFKA;
  readonly group: string;

  readonly #options: KeylaneServerOptions<K, V>;
  readonly #parser: KafkaParser;
  readonly #subscriptions: ((consumer: Consumer) => unknown)[] = [];
  #consumer: Consumer | undefined;
  #ownCluster: Cluster | undefined;
  #isClosed = false;

  constructor(options: KeylaneServerOptions<K, V>) {
    super();
    if (!options?.cluster) {
      throw refusal("KeylaneServer needs cluster, such as { brokers: ['localhost:9092'] }, and groupId.");
    }
    if ('group' in options) throw refusal("KeylaneServer takes groupId. Add postfixId: '' to use that name as it is.");
    this.#options = options;
    this.group = checkText('groupId', options.groupId) + (options.postfixId ?? '-server');
    this.#parser = new KafkaParser(options.parser);
  }

  async listen(callback: (error?: unknown) => void): Promise<void> {
    try {
      await this.#start();
    } catch (error) {
      await this.close();
      return callback(error);
    }
    callback();
  }

  /** Lets running handlers end, commits and leaves the group. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#consumer?.stop();
    await this.#ownCluster?.close();
  }

  health(): ConsumerHealth {
    return this.#consumer?.health() ?? NOT_STARTED;
  }

  /** The consumer's events. Listeners may be added before the application starts. */
  on<E extends keyof Listeners, Listener extends Listeners[E]>(event: E, listener: Listener): void {
    const subscribe = (consumer: Consumer): unknown => consumer.on(event, listener);
    if (this.#consumer) subscribe(this.#consumer);
    else this.#subscriptions.push(subscribe);
  }

  /** The consumer, for `stats`, `pause` and the levers. */
  unwrap<T = Consumer>(): T {
    if (this.#consumer) return this.#consumer as T;
    throw new KeylaneError('The transport has not started. Await listen() or startAllMicroservices() first.', {
      code: 'NOT_STARTED',
    });
  }

  async #start(): Promise<void> {
    const { cluster: given, groupId, postfixId, parser, deserializer, ...options } = this.#options;
    const topics = this.#patterns();
    if (!('openGroup' in given)) this.#ownCluster = await connect(given);
    if (this.#isClosed) return this.close();
    const consumer = createConsumer<K, V>(this.#ownCluster ?? (given as Cluster), {
      logger: nestLogger(),
      ...options,
      topic: options.stream === undefined ? topics : undefined,
      group: this.group,
      eachRecord: (record, context) => this.#handle(record, context),
    });
    this.#consumer = consumer;
    for (const subscribe of this.#subscriptions) subscribe(consumer);
    // Nest 10 has neither a status nor hooks.
    consumer.on(
      'stopped',
      housekeeping(() => this._status$?.next('stopped')),
    );
    await consumer.start();
    if (!this.#isClosed) this._status$?.next('connected');
  }

  #patterns(): string[] {
    const { stream } = this.#options;
    const handlers = [...this.messageHandlers].filter(([pattern]) => (stream ?? pattern) === pattern);
    if (handlers.length === 0) {
      throw refusal(`No controller has an @EventPattern handler${stream === undefined ? '' : ` for "${stream}"`}.`);
    }
    const request = handlers.find(([, handler]) => !handler.isEventHandler);
    if (!request) return handlers.map(([pattern]) => pattern);
    throw refusal(
      `The handler for "${request[0]}" is a @MessagePattern, and this transport sends no replies. ` +
        'Make it an @EventPattern, or name its own transport in the decorator.',
    );
  }

  /** The message that Nest's own transport would give, except for what a serializer has decoded. */
  #messageOf(record: AnyRecord): { readonly value: unknown } {
    const { keySerializer, valueSerializer } = this.#options;
    const { topic, partition, offset, timestamp, key, value, headerList } = record;
    const message = this.#parser.parse<{ key: unknown; value: unknown }>({
      topic,
      partition,
      offset: String(offset),
      timestamp: String(timestamp),
      key: keySerializer ? null : key,
      value: valueSerializer ? null : value,
      headers: kafkaJsHeaders(headerList),
    });
    if (keySerializer) message.key = key;
    if (valueSerializer) message.value = value;
    return message;
  }

  async #handle(record: AnyRecord, call: HandlerContext): Promise<void> {
    const { stream, deserializer } = this.#options;
    const channel = stream ?? record.topic;
    const message = this.#messageOf(record);
    // Nest hands over the whole message for a tombstone.
    const { pattern = channel, data } = deserializer
      ? await deserializer.deserialize(message, { channel })
      : { data: message.value ?? message };
    const handler: MessageHandler | null | undefined =
      this.messageHandlers.get(pattern) ?? this.getHandlerByPattern(pattern);
    if (!handler)
      throw new KeylaneError('the deserializer named a pattern that has no handler', { code: 'NO_HANDLER' });
    const context = new KeylaneContext(message, record, call);
    const run = async (): Promise<void> => {
      const result = await handler(data, context);
      if (isObservable(result)) await lastValueFrom(result, { defaultValue: undefined });
    };
    // A tracing hook need not return what it runs, and the record must not count as finished before that has ended.
    await new Promise<void>((resolve, reject) => {
      const done = (): Promise<void> => run().then(resolve, reject);
      const hooked = this.onProcessingStartHook ? this.onProcessingStartHook(this.transportId, context, done) : done();
      Promise.resolve(hooked).catch(reject);
    })
      .catch((filtered) => Promise.reject(causeOf(context, filtered)))
      .finally(() => this.onProcessingEndHook?.(this.transportId, context));
  }
}
