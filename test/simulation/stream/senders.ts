import { createProducer, type Producer } from '../../../src/index.js';
import { keyFromFields } from '../../../src/reroute/record-key.js';
import { sleep } from '../../../src/testing/index.js';
import { STREAM, TENANTS } from './scenario.js';
import type { Sent, World } from './world.js';

const EXPECTED_FAILURES = ['OUTCOME_UNKNOWN', 'DELIVERY_TIMEOUT', 'EARLIER_SEND_FAILED'];

const customPartitioner = ({ keyBytes }, partitions) => (keyBytes?.at(-1) ?? 0) % partitions;

/** One process with the real producer, sending until it is told to end. */
export class Sender {
  readonly client;
  readonly rate: number;
  readonly #world: World;
  readonly #producer: Producer;
  readonly #isPlain: boolean;
  readonly #own: Sent[] = [];
  #isSending = true;

  /** A plain one writes the topic before it is adopted. */
  constructor(world: World, isPlain = false) {
    const { client, rate, logger } = world.process('producer');
    const { deliveryTimeoutMs, usesCustom } = world.scenario;
    this.client = client;
    this.rate = rate;
    this.#world = world;
    this.#isPlain = isPlain;
    this.#producer = createProducer(client, {
      logger,
      deliveryTimeoutMs,
      ...(isPlain
        ? { topic: STREAM, partitioner: world.dice.pick(['java', 'librdkafka', customPartitioner] as const) }
        : { stream: STREAM, partitioner: usesCustom ? customPartitioner : undefined }),
    });
    void this.#run();
  }

  async close(): Promise<void> {
    this.#isSending = false;
    await this.#producer.close({ timeoutMs: 60_000 });
  }

  async rush(forMs: number): Promise<void> {
    for (let count = 0; count < 20 && this.#isSending; count++) {
      this.#send();
      await sleep(this.client.clock, forMs / 20);
    }
  }

  crash(): void {
    this.client.crash();
    for (const record of this.#own) record.outcome ??= 'unknown';
  }

  async #run(): Promise<void> {
    const { dice, scenario } = this.#world;
    while (this.#isSending) {
      for (let burst = dice.pick([1, 1, 1, 4]); burst > 0; burst--) this.#send();
      await sleep(this.client.clock, dice.between(1, 2 * scenario.sendGapMs * scenario.producers));
    }
  }

  #send(): void {
    const world = this.#world;
    const { dice, scenario } = world;
    const number = dice.between(0, dice.pick([2, scenario.customers]));
    const customer = TENANTS[number] ?? `c${number}`;
    const value = { id: world.sent.length, customer, order: `${customer}-${dice.between(0, 1)}` };
    const part = dice.pick(['a', 'b']);
    const hasKey = dice.chance(0.97);
    const entity = scenario.keyChanges || scenario.firstKey.length > 1 ? value.order : customer;
    const record: Sent = {
      id: value.id,
      producer: this.client.name,
      lane: hasKey ? (scenario.splitsLanes ? `${entity}/${part}` : entity) : null,
      isStuck: dice.chance(scenario.stuckShare),
      sentTick: world.tick(),
    };
    world.sent.push(record);
    this.#own.push(record);
    const key = hasKey ? (this.#isPlain ? keyFromFields(scenario.firstKey, value) : undefined) : null;
    const forwarded = dice.chance(0.05) ? String(dice.between(0, 9)) : undefined;
    const headers = { part, 'keylane-epoch': forwarded };
    // Timestamps that are out of order make a reset to a time land on both sides of a cut.
    const timestamp = Math.floor(world.clock.nowMs()) - ((value.id * 7_919) % 3_000);
    this.#producer.send({ key, value: JSON.stringify(value), headers, timestamp }).then(
      (at) => {
        world.log(() => `${record.producer} has ${record.id} confirmed`);
        Object.assign(record, { outcome: 'confirmed', at, confirmedTick: world.tick() });
      },
      ({ code, message }) => {
        world.log(() => `${record.producer} has ${record.id} failed: ${message}`);
        world.count(code);
        record.outcome = code === 'OUTCOME_UNKNOWN' ? 'unknown' : 'notWritten';
        const mayTimeOut = scenario.deliveryTimeoutMs < 60_000;
        if (!mayTimeOut || !EXPECTED_FAILURES.includes(code)) world.violated(`record ${record.id} failed: ${message}`);
      },
    );
  }
}
