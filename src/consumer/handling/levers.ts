import { sleep } from '../../clock.js';
import { formatPartition, type RecordCoordinate } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import { checkCoordinate, refusal } from '../coordinates.js';
import type { Entry, Lane } from '../lanes/lane.js';
import { partitionId } from '../owned-partition.js';
import type { RecordEvent } from '../types.js';
import type { Dispatcher } from './dispatcher.js';
import { formatRecord } from './record-decoder.js';

const REREAD_POLL_MS = 20;
const REREAD_POLLS = 250;

/** What an operator can do to one record. No other lane is touched. */
export class Levers {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;

  constructor(context: ConsumerContext, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
  }

  skip(at: RecordCoordinate): Promise<void> {
    return this.#withRecord(at, (lane, record) => {
      const { reporter } = this.#context;
      lane.partition.lanes.finishHead(lane);
      reporter.counts.skipped++;
      reporter.logger.warn(`${formatRecord(record)}: skipped by an operator, without being handled.`);
      reporter.emit('skipped', record);
      this.#dispatcher.flow.release(lane);
    });
  }

  async deadLetter(at: RecordCoordinate): Promise<void> {
    if (!this.#context.settings.deadLetter) {
      throw refusal(at, 'NO_DEAD_LETTER_TOPIC', 'this consumer has no deadLetter option. Set one, or skip the record.');
    }
    await this.#withRecord(at, (lane, record) =>
      this.#dispatcher.failures.sendDeadLetter(lane, record, lane.failure?.cause ?? 'sent by an operator'),
    );
  }

  async retry(at: RecordCoordinate): Promise<void> {
    const lane = this.#laneAt(at);
    if (lane.state !== 'failing') return;
    this.#dispatcher.flow.withdraw(lane);
    this.#dispatcher.flow.release(lane);
    this.#dispatcher.fill();
  }

  #laneAt(at: RecordCoordinate): Lane {
    const partition = this.#context.partitions.get(partitionId(checkCoordinate('at', at)));
    if (!partition) throw refusal(at, 'NOT_ASSIGNED', `this member does not own ${formatPartition(at)}.`);
    for (const lane of partition.lanes.open.values()) if (lane.firstUnfinished === at.offset) return lane;
    throw refusal(
      at,
      'NOT_NEXT_IN_LANE',
      'the record is finished, not read yet, or behind an earlier record of its key. `keylane lag` names the record that holds the commit.',
    );
  }

  async #withRecord(at: RecordCoordinate, act: (lane: Lane, record: RecordEvent) => unknown): Promise<void> {
    const dispatcher = this.#dispatcher;
    let lane = this.#laneAt(at);
    for (let polls = 0; !lane.head; polls++) {
      if (polls === REREAD_POLLS)
        throw refusal(at, 'RECORD_PARKED', 'the record could not be read again in time. Try again.');
      dispatcher.flow.withdraw(lane);
      dispatcher.flow.release(lane);
      dispatcher.fill();
      await sleep(this.#context.clock, REREAD_POLL_MS);
      lane = this.#laneAt(at);
    }
    const reason = refusal(at, 'RECORD_TAKEN', 'an operator took the record from its handler.');
    if (lane.state === 'running' && !dispatcher.abandonLane(lane, reason)) {
      throw refusal(at, 'RECORD_BUSY', 'its dead letter is being written.');
    }
    dispatcher.flow.withdraw(lane);
    const outcome = act(lane, this.#context.decoder.describe(lane.partition, (lane.head as Entry).record));
    dispatcher.fill();
    await outcome;
  }
}
