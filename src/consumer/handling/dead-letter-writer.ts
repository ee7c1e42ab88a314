import type { StoredRecord, TopicPartition } from '../../cluster/port.js';
import { createProducer, type Producer } from '../../producer/index.js';
import type { ConsumerContext } from '../context.js';
import { oneLine } from '../reporter.js';
import { ensureLastingTopic } from '../topics.js';
import type { RecordEvent } from '../types.js';
import { DEAD_LETTER_HEADER, withNote } from './dead-letter-format.js';
import { formatRecord } from './record-decoder.js';

/** Copies records, byte for byte, to the dead-letter topic. */
export class DeadLetterWriter {
  readonly #context: ConsumerContext;
  #producer: Producer | undefined;

  constructor(context: ConsumerContext) {
    this.#context = context;
  }

  /** Makes the topic now, so that a missing right shows at start rather than in an incident. */
  async start(): Promise<void> {
    const { cluster, settings } = this.#context;
    if (settings.deadLetter) await ensureLastingTopic(cluster, settings.deadLetter.topic);
  }

  async write(
    from: TopicPartition,
    stored: StoredRecord,
    record: RecordEvent,
    attempts: number,
    cause: unknown,
  ): Promise<void> {
    const { cluster, settings, decoder, reporter } = this.#context;
    const { group, stream, logger, deadLetter } = settings;
    const { version } = decoder.raw(from, stored);
    const note = {
      ...record.at,
      stream,
      version,
      group,
      attempts,
      cause: oneLine(cause),
      businessId: record.businessId,
    };
    this.#producer ??= createProducer(cluster, { topic: deadLetter?.topic, logger });
    const to = await this.#producer.send({
      key: stored.key,
      value: stored.value,
      headers: withNote(stored.headers, DEAD_LETTER_HEADER, note),
    });
    reporter.counts.deadLettered++;
    reporter.warnOfRecord(`${formatRecord(record)}: now a dead letter in ${to.topic}. Its key goes on without it.`);
    reporter.emit('deadLettered', { ...record, to });
  }

  /** A dead letter still on its way belongs to a record that was not committed, so it need not arrive. */
  async close(): Promise<void> {
    await this.#producer?.close({ timeoutMs: 0 }).catch(() => {});
  }
}
