import type { Header } from '../../cluster/port.js';
import { parseJson } from '../../consumer/selectors.js';
import { KeylaneError } from '../../errors.js';
import { formatKey } from '../../partitioning/key-text.js';
import { type CheckedPlan, isSaltHeader, type PlanTopic, type Salter } from '../../partitioning/plan/index.js';
import { Placement } from '../../producer/placement.js';
import type { RouterContext } from '../../producer/routing.js';
import { epochHeader } from '../epoch-header.js';
import type { Epoch, StreamHistory } from '../history.js';
import { EPOCH_HEADER, UNVERIFIED_PARTITIONER } from '../names.js';
import { countKeyParts, keyFromFields } from '../record-key.js';
import { SaltedRecord, type StreamSend } from './stream-send.js';

const isStreamHeader = ([name]: Header): boolean => name === EPOCH_HEADER || isSaltHeader(name);

/** A function other than the one that wrote the topic would move keys without a cut. */
function refuseUnverified({ stream, partitioner }: CheckedPlan): void {
  if (typeof partitioner === 'string' || partitioner.custom !== UNVERIFIED_PARTITIONER) return;
  throw new KeylaneError(
    `The record was not written: the adoption of stream "${stream}" is not finished, and nothing says where its keys ` +
      'are. Apply its plan again.',
    { code: 'UNSAFE_CHANGE' },
  );
}

/** Gives sends their key, headers, topic and partition under the plan of one epoch. */
export class StreamPlacer {
  readonly epoch: Epoch;
  readonly #context: RouterContext;
  readonly #salter: Salter;
  readonly #headers: readonly Header[];
  readonly #hasChangedKey: boolean;
  readonly #placements = new Map<PlanTopic, Placement>();

  constructor(context: RouterContext, history: StreamHistory, salter: Salter) {
    this.epoch = history.current;
    this.#context = context;
    this.#salter = salter;
    this.#headers = [epochHeader(this.epoch.number)];
    this.#hasChangedKey = history.epochs.some(({ changesKey }) => changesKey);
  }

  /** Makes the key from the plan's fields where the caller gave none, or gave one in the shape of an earlier plan. */
  settleKey(send: StreamSend): void {
    const { key: fields, stream } = this.epoch.router.plan;
    if (!fields) return;
    const { key } = send;
    if (!send.keyOmitted && !(this.#hasChangedKey && key && countKeyParts(key) !== fields.length)) return;
    const value = send.given?.value;
    const isDecoded = typeof value === 'object' && !(value instanceof Uint8Array);
    try {
      send.key = keyFromFields(fields, isDecoded ? value : parseJson(send.value));
    } catch (cause) {
      if (send.keyOmitted) throw cause;
      throw new KeylaneError(
        `The record was not written: stream "${stream}" is now keyed by ${fields.join('+')}, and key ${formatKey(key)} ` +
          'has another number of parts. Pass the new key, or a value with those fields.',
        { code: 'INVALID_KEY', cause },
      );
    }
  }

  /** Hands the send to the delivery core, or throws. */
  place(send: StreamSend): void {
    const { key, headers } = send;
    const { router, number } = this.epoch;
    if (send.partition !== undefined && key !== null && router.scheme) {
      throw new KeylaneError(
        `The record was not written: the plan of stream "${router.plan.stream}" places key ${formatKey(key)}, so send ` +
          'takes no partition for it.',
        { code: 'INVALID_PARTITION' },
      );
    }
    if (!router.scheme && key !== null) refuseUnverified(router.plan);
    send.epoch = number;
    // A forwarded record brings the headers of the stream that it came from, and a late one those of its last epoch.
    send.headers =
      headers.length === 0 ? this.#headers : [...headers.filter((header) => !isStreamHeader(header)), this.#headers[0]];
    const buckets = key && router.bucketsOf(key);
    if (!buckets) {
      const home = router.topicOf(key);
      this.#context.core.enqueue(home.topic, this.#placementIn(home).partitionOf(send, home.partitions), send);
      return;
    }
    if (send.saltSequence < 0) send.saltSequence = this.#salter.take(key);
    const salted = this.#salter.place(key, send.saltSequence, buckets);
    const record = new SaltedRecord(send, salted.key, send.headers.concat(salted.headers));
    this.#context.core.enqueue(salted.topic, salted.partition, record);
  }

  #placementIn(home: PlanTopic): Placement {
    const known = this.#placements.get(home);
    if (known) return known;
    const { core, partitioner: given } = this.#context;
    const { partitioner, stream } = this.epoch.router.plan;
    if (typeof partitioner !== 'string' && typeof given !== 'function') {
      throw new KeylaneError(
        `The record was not written: stream "${stream}" uses the custom partitioner "${partitioner.custom}". ` +
          'Pass that function as the partitioner option of createProducer.',
        { code: 'INVALID_OPTION' },
      );
    }
    const placement = new Placement(core, home.topic, typeof partitioner === 'string' ? partitioner : given);
    this.#placements.set(home, placement);
    return placement;
  }
}
