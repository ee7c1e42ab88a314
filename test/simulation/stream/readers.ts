import { formatPartition } from '../../../src/errors.js';
import { type ConsumedRecord, type Consumer, createConsumer, type KeylaneError } from '../../../src/index.js';
import { resetGroup } from '../../../src/operations/reset.js';
import { type MemoryClient, sleep } from '../../../src/testing/index.js';
import { Reading } from './reading.js';
import { STREAM } from './scenario.js';
import { describeSent, type World } from './world.js';

export interface Member {
  readonly group: string;
  readonly client: MemoryClient;
  readonly consumer: Consumer;
}

/** The processes that read the whole stream between them: one group, or one for a tenant and one for the rest. */
export class Readers {
  readonly members: Member[] = [];
  reading: Reading;
  /** A member has refused a checkpoint below a cut, which only a reset is sure to cure. */
  needsReset = false;
  readonly #world: World;
  readonly #name: string;
  readonly #groups: Record<string, object>;
  readonly #past: Reading[] = [];

  constructor(world: World, name: string) {
    const { scenario, dice } = world;
    const lanes = () => (scenario.splitsLanes && dice.chance(0.8) ? { orderBy: { header: 'part' } } : {});
    this.#world = world;
    this.#name = name;
    this.reading = new Reading(world, name);
    this.#groups = scenario.hasTenantGroups
      ? {
          [`${name}-rest`]: { exceptTenants: ['acme'], follows: `${name}-acme`, ...lanes() },
          [`${name}-acme`]: { tenant: 'acme', follows: `${name}-rest`, ...lanes() },
        }
      : { [name]: lanes() };
  }

  startAll(): void {
    for (const group of Object.keys(this.#groups)) {
      for (let count = 0; count < this.#world.scenario.members; count++) this.start(group);
    }
  }

  start(group: string, hasOtherOrderBy = false): Member {
    const world = this.#world;
    const { maxBatch, maxBufferedBytes, concurrency, commitIntervalMs } = world.scenario;
    const { client, logger } = world.process('member');
    const { reading } = this;
    const handle = (records: readonly ConsumedRecord[], { signal }) => this.#handle(reading, client, records, signal);
    const consumer = createConsumer(client, {
      stream: STREAM,
      group,
      logger,
      ...{ maxBufferedBytes, concurrency, commitIntervalMs },
      ...{
        sessionTimeoutMs: 2_000,
        drainTimeoutMs: 5_000,
        retryDelayMs: 200,
        maxRetryDelayMs: 2_000,
        outageKeys: false,
      },
      ...this.#groups[group],
      // Every record lacks this header, so the lanes are the keys under another name.
      ...(hasOtherOrderBy && { orderBy: { header: 'absent' } }),
      ...(maxBatch
        ? { maxBatch, eachKeyBatch: handle }
        : { eachRecord: (record, context) => handle([record], context) }),
    });
    const member = { group, client, consumer };
    this.members.push(member);
    for (const event of ['late', 'parked'] as const) consumer.on(event, () => world.count(event));
    consumer.on('late', ({ at }) => {
      const confirmed = world.sent.find(
        (each) => each.at?.offset === at.offset && formatPartition(each.at) === formatPartition(at),
      );
      if (confirmed) world.violated(`${client.name} set aside ${describeSent(confirmed)}, which was confirmed`);
    });
    consumer.on('error', ({ error, fatal }) => this.#reported(member, error, fatal));
    consumer.start().catch((error) => {
      if (!this.members.includes(member)) return;
      if (!error.retriable) world.violated(`${client.name} could not start: ${error.message}`);
      this.crash(member);
      this.start(group);
    });
    return member;
  }

  async stop(member: Member): Promise<void> {
    this.#retire(member);
    await member.consumer.stop();
    member.client.crash();
  }

  crash(member: Member): void {
    this.#retire(member);
    member.client.crash();
  }

  async stopAll(): Promise<void> {
    const { cluster } = this.#world;
    await Promise.all([...this.members].map((member) => this.stop(member)));
    const busy = () => Object.keys(this.#groups).find((group) => cluster.members(group).length > 0);
    await this.#world.eventually(60_000, busy);
  }

  /** Starts a new reading, from wherever the reset has put the groups. */
  async reset(to: 'earliest' | Date): Promise<void> {
    const world = this.#world;
    await this.stopAll();
    const moves = await this.#moveGroups(to);
    if (moves) {
      const starts = new Map(moves.map((move) => [formatPartition(move), move.to]));
      this.#past.push(this.reading);
      const isSkipped = ({ at }) => at.offset < (starts.get(formatPartition(at)) ?? 0);
      this.reading = new Reading(world, `${this.#name} after reset ${this.#past.length}`, isSkipped);
      this.needsReset = false;
      world.count(moves.some(({ loweredToCut }) => loweredToCut) ? 'resetsAcrossCuts' : 'resets');
    }
    this.startAll();
  }

  /** Undefined if the reset was refused. */
  async #moveGroups(to: 'earliest' | Date) {
    const { cluster } = this.#world;
    const group = Object.keys(this.#groups);
    try {
      return (await resetGroup(cluster, group.length > 1 ? { group, to } : { group, to, stream: STREAM })).moves;
    } catch (error) {
      // A group that has yet to commit on a topic cannot be reset with the others, but all can start afresh.
      if (!['UNSAFE_RESET', 'UNKNOWN_GROUP'].includes(error.code)) throw error;
      this.#world.log(() => error.message);
      if (to !== 'earliest') return undefined;
      for (const name of await cluster.listGroups()) if (group.includes(name)) await cluster.deleteGroup(name);
      return [];
    }
  }

  judge(): void {
    for (const reading of [...this.#past, this.reading]) reading.judge();
    this.#world.judge();
  }

  #retire(member: Member): void {
    if (this.members.includes(member)) this.members.splice(this.members.indexOf(member), 1);
  }

  async #handle(reading: Reading, client: MemoryClient, records: readonly ConsumedRecord[], signal: AbortSignal) {
    const world = this.#world;
    const { dice, scenario } = world;
    const ids = records.map(({ value }) => JSON.parse(String(value)).id);
    for (const [index, id] of ids.entries()) reading.started(id, records[index], ids.slice(0, index));
    world.log(() => `${client.name} starts ${ids.join(' ')} from ${formatPartition(records[0])}`);
    const delayMs = dice.chance(scenario.slowShare)
      ? dice.between(200, 3_000)
      : dice.between(0, 2 * scenario.handlerMs);
    if (delayMs > 0) await sleep(client.clock, delayMs, signal);
    if (signal.aborted || (world.isStuck && ids.some((id) => world.sent[id].isStuck))) throw 'The service refused.';
    world.log(() => `${client.name} finishes ${ids.join(' ')}`);
    world.count('handled', ids.length);
    reading.finished(ids);
  }

  #reported({ client, consumer }: Member, error: KeylaneError, fatal: boolean): void {
    const world = this.#world;
    const { code, at, message } = error;
    if (fatal || code === 'LOG_TRUNCATED') world.violated(`${client.name} gave up: ${message}`);
    if (code === 'UNSAFE_REPLAY' || code === 'RECORDS_EXPIRED') world.count(code);
    if (code === 'UNSAFE_REPLAY') {
      this.needsReset = true;
      if (!world.scenario.troubles.includes('otherOrderBy')) world.violated(`${client.name}: ${message}`);
    }
    // The partition may have moved meanwhile, and its next owner then reports the loss again.
    if (code === 'RECORDS_EXPIRED' && at)
      client.clock.after(world.leases(1), () => consumer.acceptLoss(at).catch(() => {}));
  }
}
