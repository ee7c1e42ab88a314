import { type Checkpoint, finishedBelow } from '../../../src/consumer/checkpoint/checkpoint.js';
import {
  type ConsumedRecord,
  type Consumer,
  createConsumer,
  type HandlerContext,
} from '../../../src/consumer/index.js';
import { Ordering } from '../../../src/consumer/ordering.js';
import { sleep } from '../../../src/testing/index.js';
import { GROUP, ORDER_BYS, type OrderByName, RECORD_OVERHEAD_BYTES, TOPIC } from './scenario.js';
import { ABORTED, laneOf } from './traffic.js';
import { describeRecord, type World } from './world.js';

/** One spell of owning a partition, which is what the checker calls a member. */
export interface Hold {
  readonly name: string;
  readonly resumedFrom: Checkpoint | undefined;
  running: number;
  /** The group has given the partition to another, and this process has not heard. */
  isSuperseded: boolean;
}

export const idOf = ({ headers }: Pick<ConsumedRecord, 'headers'>): number => Number(String(headers.id));

/** One process, with the real consumer and a handler that reports to the checker. */
export class Member {
  readonly client;
  readonly consumer: Consumer;
  readonly holds = new Map<number, Hold>();
  /** Ended by the coordinator ahead of its session time-out, so its lease promises nothing. */
  wasEvicted = false;
  /** An older join under its `instanceId` arrived after its own. That too ends it ahead of its session time-out. */
  isDisplaced = false;
  readonly #world: World;
  readonly #orderBy: OrderByName;
  readonly #runningLanes = new Set<string>();
  #running = 0;
  #hanging = 0;

  constructor(
    world: World,
    readonly name: string,
    readonly instanceId: string | undefined,
  ) {
    const { scenario, dice, cluster } = world;
    const { maxBatch, conflate, settings } = scenario;
    const log = (message: string): void => world.log(() => `${name}: ${message}`);
    this.#world = world;
    this.#orderBy = dice.pick(scenario.orderBys);
    this.client = cluster.client(name);
    this.consumer = createConsumer(this.client, {
      topic: TOPIC,
      group: GROUP,
      instanceId,
      orderBy: ORDER_BYS[this.#orderBy],
      conflate,
      valueSerializer: scenario.decodesSlowly ? { deserialize: (bytes) => this.#decode(bytes) } : undefined,
      logger: { info: log, warn: log, error: log },
      ...settings,
      ...(maxBatch
        ? { maxBatch, eachKeyBatch: (records, context) => this.#handle(records, context) }
        : { eachRecord: (record, context) => this.#handle([record], context) }),
    });
    log(`starts with orderBy ${this.#orderBy}`);
  }

  take(partition: number, name: string, checkpoint: Checkpoint | undefined): void {
    const isUsable =
      checkpoint?.identity === new Ordering(ORDER_BYS[this.#orderBy], this.#world.scenario.decodesSlowly).identity;
    if (checkpoint?.cursors.size) this.#world.count(isUsable ? 'restoredCheckpoints' : 'orderByChanges');
    this.holds.set(partition, {
      name,
      resumedFrom: isUsable ? checkpoint : undefined,
      running: 0,
      isSuperseded: false,
    });
  }

  #decode(bytes: Buffer): Buffer | Promise<Buffer> {
    const { dice } = this.#world;
    return dice.chance(0.03) ? sleep(this.client.clock, dice.between(1, 30)).then(() => bytes) : bytes;
  }

  async #work(isStuck: boolean, signal: AbortSignal | undefined): Promise<void> {
    const world = this.#world;
    const { dice, scenario } = world;
    const { concurrency, maxBufferedBytes } = scenario.settings;
    // A record stays in the buffer while its handler runs.
    const maxHanging = Math.min(
      concurrency - 1,
      Math.floor(maxBufferedBytes / 4 / (scenario.maxPadding + RECORD_OVERHEAD_BYTES)),
    );
    if (isStuck && scenario.stuckHangs && this.#hanging < maxHanging) {
      world.count('hungHandlers');
      this.#hanging++;
      while (world.isStuck && !signal?.aborted) await sleep(this.client.clock, 1_000, signal);
      this.#hanging--;
    }
    const delayMs = dice.chance(scenario.slowShare)
      ? dice.between(200, 3_000)
      : dice.between(0, 2 * scenario.handlerMs);
    if (delayMs > 0) await sleep(this.client.clock, delayMs, signal);
  }

  #objection(hold: Hold, ids: readonly number[], lane: string | null): string | undefined {
    const { scenario, written } = this.#world;
    const { resumedFrom } = hold;
    const first = written[ids[0]];
    if (hold.isSuperseded && !this.wasEvicted && !this.isDisplaced) return 'after its session had ended';
    if (this.#running >= scenario.settings.concurrency) return 'with no slot free';
    if (ids.length > (scenario.maxBatch ?? 1)) return 'in too large a batch';
    if (ids.some((id) => laneOf([this.#orderBy], written[id]) !== lane)) return 'in a batch with another lane';
    if (lane !== null && this.#runningLanes.has(lane)) return 'beside its own handler for that lane';
    const wasFinished = resumedFrom && first.offset < finishedBelow(resumedFrom, first.hash(resumedFrom.identity));
    return wasFinished ? 'though its checkpoint has it finished' : undefined;
  }

  async #handle(records: readonly ConsumedRecord[], { signal }: HandlerContext): Promise<void> {
    const world = this.#world;
    const { check, dice, scenario, written } = world;
    const ids = records.map(idOf);
    const hold = this.holds.get(records[0].partition);
    if (ids.includes(ABORTED)) return world.violated(`${this.name} got a record of an aborted transaction`);
    if (!hold) return world.violated(`${this.name} started ${describeRecord(written[ids[0]])} without its partition`);
    const lane = laneOf([this.#orderBy], written[ids[0]]);
    const objection = this.#objection(hold, ids, lane);
    if (objection) world.violated(`${this.name} started ${describeRecord(written[ids[0]])} ${objection}`);

    // The checker follows one lane a call, and a batch may span several of its lanes.
    const leaders = new Map(ids.map((id) => [laneOf(scenario.orderBys, written[id]), id]));
    for (const id of leaders.values()) check.started(id, hold.name);
    world.log(() => `${hold.name} starts ${ids.map((id) => describeRecord(written[id])).join(', ')}`);
    hold.running++;
    this.#running++;
    if (lane !== null) this.#runningLanes.add(lane);
    const hasStuck = ids.some((id) => written[id].isStuck);
    await this.#work(world.isStuck && hasStuck, scenario.ignoresSignal ? undefined : signal);
    hold.running--;
    this.#running--;
    if (lane !== null) this.#runningLanes.delete(lane);
    for (const id of leaders.values()) check.failed(id, hold.name);

    const fails =
      dice.chance(scenario.failureShare) ||
      world.clock.monotonicMs() < world.outageEndMs ||
      (world.isStuck && hasStuck);
    world.log(() => `${hold.name} ${signal.aborted ? 'gives up' : fails ? 'fails' : 'finishes'} ${ids}`);
    // It returns as if all were well, with its work undone.
    if (signal.aborted) return world.count('abortedHandlers');
    if (fails) throw 'The service refused.';
    check.finished(ids, hold.name);
  }
}
