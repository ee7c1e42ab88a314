import type { Cluster } from '../cluster/port.js';
import { createConsumer } from '../consumer/consumer.js';
import { PermanentError } from '../consumer/handling/permanent-error.js';
import { housekeeping } from '../consumer/reporter.js';
import { type AnySelector, selectDecoded } from '../consumer/selectors.js';
import type { ConsumedRecord, Consumer, ConsumerOptions, HandlerContext } from '../consumer/types.js';
import { hasCode, messageOf } from '../errors.js';
import { invalidOption } from '../option-checks.js';
import { createProducer } from '../producer/create-producer.js';
import { BatchSendError } from '../producer/send-errors.js';
import type { Bytes, ProducerOptions, ProducerRecord } from '../producer/types.js';
import { UnavailableError } from '../serialization/serializer.js';
import { checkFunction, refuseOptions } from './options.js';
import { sourceHeaders } from './source-header.js';

const NOT_FOR_REKEYING = ['eachRecord', 'eachKeyBatch', 'keySerializer', 'valueSerializer'] as const;
/** Each call only waits for an acknowledgement, so many at once make full batches. */
const DEFAULT_CONCURRENCY = 1024;
/** Any other failure, such as a missing topic or right, says nothing against the record and must not dead-letter it. */
const RECORD_FAULTS = [
  'INVALID_RECORD',
  'INVALID_TIMESTAMP',
  'INVALID_KEY',
  'MESSAGE_TOO_LARGE',
  'RECORD_LIST_TOO_LARGE',
  'INVALID_PARTITION',
  'NO_FIXED_PARTITION',
  'PARTITIONER_FAILED',
];

type NewKey = Bytes | number | bigint | null | undefined;
type Eventually<T> = T | Promise<T>;

export interface RekeyerOptions extends Omit<ConsumerOptions, (typeof NOT_FOR_REKEYING)[number]> {
  /** The producer's options: a topic or a stream, and any others. */
  readonly to: Omit<ProducerOptions, 'keySerializer' | 'valueSerializer'>;
  /** The new key. A record without one blocks its source key, since it would have no order. */
  readonly key:
    | { readonly header: string }
    | { readonly field: string }
    | ((record: ConsumedRecord) => Eventually<NewKey>);
  /** Default: the source's bytes. */
  readonly value?: (record: ConsumedRecord) => Eventually<Bytes | null>;
  /** Records for which it gives false are left out. */
  readonly filter?: (record: ConsumedRecord) => Eventually<boolean>;
}

function select(selector: AnySelector, record: ConsumedRecord): Buffer | undefined {
  const bytes = selectDecoded(selector, record);
  const isRounded =
    'field' in selector &&
    bytes &&
    /^-?\d{16,}$|^-?[\d.]+e\+\d+$/.test(bytes.toString()) &&
    !record.value?.includes(bytes);
  if (!isRounded) return bytes;
  throw new PermanentError(`field ${selector.field} is a number too large to read exactly; select it with a function`);
}

async function rekey(record: ConsumedRecord, options: RekeyerOptions): Promise<ProducerRecord> {
  const { key, value, businessId } = options;
  const chosen = typeof key === 'function' ? await key(record) : undefined;
  const newKey = select(typeof key === 'function' ? () => chosen : key, record);
  if (newKey === undefined) throw new PermanentError('it has no new key; give it one, or leave it out with filter');
  // keylane's own headers describe the record's place in the source, and would mislead a reader of the destination.
  const headers = record.headerList.filter(([name]) => !name.startsWith('keylane-'));
  headers.push(...sourceHeaders(record, businessId && select(businessId as AnySelector, record)?.toString()));
  const timestamp = record.timestamp < 0 ? undefined : record.timestamp;
  return { key: newKey, value: value ? await value(record) : record.value, headers, timestamp };
}

function checkOptions(options: RekeyerOptions): void {
  refuseOptions('createRekeyer', options, NOT_FOR_REKEYING);
  const { to, key, value, filter, topic, stream } = options;
  const isSelector = Object.entries(key ?? {}).some(
    ([kind, name]) => (kind === 'header' || kind === 'field') && typeof name === 'string',
  );
  if (typeof key !== 'function' && !isSelector) {
    throw invalidOption('key', "{ header: 'name' }, { field: 'a.path' } or a function", key);
  }
  if (value !== undefined) checkFunction('value', value);
  if (filter !== undefined) checkFunction('filter', filter);
  const target = to?.topic ?? to?.stream;
  if (typeof target !== 'string') throw invalidOption('to', "{ topic: 'name' } or { stream: 'name' }", to);
  const isSource = topic instanceof RegExp ? target.search(topic) >= 0 : [topic, stream].flat().includes(target);
  if (isSource) throw invalidOption('to', 'another topic than those that the rekeyer reads', target);
}

/**
 * A consumer that writes each record again under a new key, and finishes it only once that write is acknowledged.
 * Each source key keeps its order within each new key. After a crash records can repeat; `sourceOf` tells which.
 */
export function createRekeyer(cluster: Cluster, options: RekeyerOptions): Consumer {
  checkOptions(options);
  const { to, key: _key, value: _value, filter, ...reading } = options;
  const producer = createProducer(cluster, { logger: reading.logger, ...to });

  async function forward(records: ConsumedRecord[], context: HandlerContext): Promise<void> {
    const outgoing: ProducerRecord[] = [];
    for (const record of records) if (!filter || (await filter(record))) outgoing.push(await rekey(record, options));
    context.signal.throwIfAborted();
    await producer.sendBatch(outgoing).catch((error) => {
      const cause = error instanceof BatchSendError ? error.cause : error;
      throw hasCode(cause, ...RECORD_FAULTS) ? cause : new UnavailableError(messageOf(cause), { cause });
    });
  }

  const consumer = createConsumer(cluster, {
    ...reading,
    concurrency: reading.concurrency ?? DEFAULT_CONCURRENCY,
    ...(reading.conflate ? { eachRecord: (record, context) => forward([record], context) } : { eachKeyBatch: forward }),
  });
  // What is still unsent by then was not committed, and the next owner sends it.
  consumer.on(
    'stopped',
    housekeeping(() => void producer.close({ timeoutMs: 0 })),
  );
  return consumer;
}
