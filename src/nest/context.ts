import { KafkaContext } from '@nestjs/microservices';
import type { ConsumedRecord, HandlerContext } from '../consumer/types.js';
import { KeylaneError } from '../errors.js';

type AnyRecord = ConsumedRecord<unknown, unknown>;
type KafkaArguments = ConstructorParameters<typeof KafkaContext>[0];

const heartbeat = async (): Promise<void> => {};

function noKafkaJs(method: string, instead: string): KeylaneError {
  return new KeylaneError(`${method}() returns a KafkaJS object, and this transport has none. ${instead}`, {
    code: 'NOT_KAFKAJS',
  });
}

/** What `@Ctx()` gives. Handlers that were written for Nest's KafkaContext go on working. */
export class KeylaneContext extends KafkaContext {
  readonly record: AnyRecord;
  /** Aborts at `handlerTimeoutMs`, at the end of a drain, and when the partition is lost. */
  readonly signal: AbortSignal;
  readonly attempt: number;

  constructor(message: object, record: AnyRecord, { signal, attempt }: HandlerContext) {
    super([message, record.partition, record.topic, undefined, heartbeat, undefined] as unknown as KafkaArguments);
    this.record = record;
    this.signal = signal;
    this.attempt = attempt;
  }

  override getConsumer(): never {
    throw noKafkaJs('getConsumer', 'Remove manual commits: a record is committed once its handler has ended.');
  }

  override getProducer(): never {
    throw noKafkaJs('getProducer', 'Inject a producer instead.');
  }
}
