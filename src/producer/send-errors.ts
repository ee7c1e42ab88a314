import { KeylaneError, messageOf, type RecordCoordinate } from '../errors.js';
import { formatKey } from '../partitioning/key-text.js';

const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);
const lastError = (cause: unknown): string => (cause ? ` The last error: ${sentence(messageOf(cause))}` : '');

/** `waitingFor` ends the sentence "It was waiting for …". */
export function timedOut(waitingFor: string, cause?: unknown): KeylaneError {
  return new KeylaneError(
    `The record was not written within deliveryTimeoutMs, and it is safe to send again. It was waiting for ${waitingFor}.` +
      lastError(cause),
    { code: 'DELIVERY_TIMEOUT', cause },
  );
}

export function outcomeUnknown(place: string, reason: string, cause?: unknown): KeylaneError {
  return new KeylaneError(
    `The record may or may not be in ${place}: ${reason}. Sending it again can write it twice.${lastError(cause)}`,
    { code: 'OUTCOME_UNKNOWN', cause },
  );
}

/** Keeps the code of an error from the cluster. */
export function refused(place: string, cause: unknown): KeylaneError {
  return new KeylaneError(`The record was not written to ${place}: ${sentence(messageOf(cause))}`, {
    code: cause instanceof KeylaneError ? cause.code : 'SEND_FAILED',
    cause,
  });
}

export function earlierSendFailed(key: Uint8Array | undefined, cause: KeylaneError): KeylaneError {
  const which = key ? `of key ${formatKey(key)}` : 'that may have the same key';
  return new KeylaneError(
    `The record was not written, because an earlier send ${which} failed and it must not overtake that one. ` +
      `Send them again in order. The earlier error: ${cause.message}`,
    { code: 'EARLIER_SEND_FAILED', cause },
  );
}

export function producerClosed(): KeylaneError {
  return new KeylaneError('The record was not written, because the producer is closed.', { code: 'PRODUCER_CLOSED' });
}

export function bufferFull(maxWaitingBytes: number): KeylaneError {
  return new KeylaneError(
    `The record was not written: the buffer is full, and more than maxWaitingBytes (${maxWaitingBytes}) would be waiting for it. ` +
      'Await producer.ready() between sends, or send smaller batches.',
    { code: 'BUFFER_FULL' },
  );
}

/** Some records of a `sendBatch` failed. Its `cause` is the first of their errors. */
export class BatchSendError extends KeylaneError {
  override readonly name: string = 'BatchSendError';
  /** For each record, in order: where it was written, or why it failed. */
  declare readonly results: readonly (RecordCoordinate | KeylaneError)[];

  constructor(results: readonly (RecordCoordinate | KeylaneError)[]) {
    const errors = results.filter((result) => result instanceof KeylaneError);
    super(
      `${errors.length} of ${results.length} records failed; see this error's results. ` +
        `The first is at index ${results.indexOf(errors[0])}. ${errors[0].message}`,
      { code: 'BATCH_SEND_FAILED', cause: errors[0] },
    );
    // Not enumerable, or logging the error would print a line for every record.
    Object.defineProperty(this, 'results', { value: results });
  }
}
