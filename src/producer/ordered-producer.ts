import { settlesWithin } from '../clock.js';
import { KeylaneError, type RecordCoordinate } from '../errors.js';
import { checkDuration, invalidOption } from '../option-checks.js';
import type { DeliveryCore } from './delivery-core.js';
import type { Intake } from './intake.js';
import type { Settle } from './pending-sends.js';
import type { Router } from './routing.js';
import { BatchSendError, producerClosed } from './send-errors.js';
import type { Producer, ProducerRecord, ProducerStats } from './types.js';

/** Within the 30 s that Kubernetes gives a pod to stop. */
const DEFAULT_CLOSE_TIMEOUT_MS = 25_000;

/** A record goes from the intake (serializers, buffer) through the router (where to) to the core (ordered writes). */
export class OrderedProducer<K, V> implements Producer<K, V> {
  readonly #intake: Intake;
  readonly #router: Router;
  readonly #core: DeliveryCore;
  #isClosing = false;
  #isShutDown = false;

  constructor(intake: Intake, router: Router, core: DeliveryCore) {
    this.#intake = intake;
    this.#router = router;
    this.#core = core;
  }

  send(record: ProducerRecord<K, V>): Promise<RecordCoordinate> {
    if (this.#isClosing) return Promise.reject(producerClosed());
    const { clock } = this.#core;
    return new Promise((resolve, reject) => {
      const settle: Settle = (result) => (result instanceof KeylaneError ? reject(result) : resolve(result));
      this.#intake.accept(record, settle, 0, clock.nowMs(), clock.monotonicMs());
    });
  }

  sendBatch(records: readonly ProducerRecord<K, V>[]): Promise<RecordCoordinate[]> {
    if (this.#isClosing) return Promise.reject(producerClosed());
    if (!Array.isArray(records)) return Promise.reject(invalidOption('records', 'an array', typeof records));
    if (records.length === 0) return Promise.resolve([]);
    return new Promise((resolve, reject) => {
      const results = new Array<RecordCoordinate | KeylaneError>(records.length);
      let unsettled = records.length;
      let anyFailed = false;
      const settle: Settle = (result, index) => {
        results[index] = result;
        anyFailed ||= result instanceof KeylaneError;
        if (--unsettled > 0) return;
        if (anyFailed) reject(new BatchSendError(results));
        else resolve(results as RecordCoordinate[]);
      };
      const nowMs = this.#core.clock.nowMs();
      const monotonicMs = this.#core.clock.monotonicMs();
      for (let i = 0; i < results.length; i++) this.#intake.accept(records[i], settle, i, nowMs, monotonicMs);
    });
  }

  ready(): Promise<void> {
    return this.#intake.ready();
  }

  flush(): Promise<void> {
    return this.#intake.pending.flush();
  }

  async close({ timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS }: { readonly timeoutMs?: number } = {}): Promise<void> {
    checkDuration('timeoutMs', timeoutMs);
    this.#isClosing = true;
    if (this.#intake.pending.count > 0) await settlesWithin(this.#core.clock, timeoutMs, this.flush());
    if (this.#isShutDown) return;
    this.#isShutDown = true;
    const error = producerClosed();
    this.#core.close(error);
    this.#router.close(error);
    this.#intake.close(error);
  }

  stats(): ProducerStats {
    const { pending, bufferedBytes, waitingBytes } = this.#intake;
    const { delivered, failed, count } = pending;
    return { delivered, failed, pending: count, bufferedBytes, waitingBytes, retries: this.#core.retries };
  }
}
