import type { ArrivedJoin } from '../../../src/cluster/memory/index.js';
import type { KeylaneError } from '../../../src/errors.js';
import type { CommitAudit } from './commit-audit.js';
import { Member } from './member.js';
import { GROUP, RECORD_OVERHEAD_BYTES } from './scenario.js';
import { at, type World } from './world.js';

const wasFencedByLateJoin = (member: Member, error: KeylaneError): boolean =>
  member.isDisplaced && error.code === 'FENCED_INSTANCE_ID';

/** The group's processes, and the operator who looks after them. */
export class Fleet {
  /** Neither stopping nor dead. */
  readonly active: Member[] = [];
  readonly #alive = new Set<Member>();
  readonly #world: World;
  readonly #audit: CommitAudit;
  /** By `instanceId`: of the joins that asked for a new member id, the one sent last. */
  readonly #newestJoins = new Map<string, ArrivedJoin>();
  #started = 0;
  #holds = 0;

  constructor(world: World, audit: CommitAudit) {
    this.#world = world;
    this.#audit = audit;
    world.cluster.onJoin((join) => this.#joinArrived(join));
  }

  get alive(): Member[] {
    return [...this.#alive];
  }

  /** A static member takes the first id that no living process has. */
  start(): void {
    const world = this.#world;
    let slot = 0;
    while (this.alive.some(({ instanceId }) => instanceId === `pod-${slot}`)) slot++;
    const member = new Member(world, `m${++this.#started}`, world.scenario.isStatic ? `pod-${slot}` : undefined);
    const { consumer } = member;
    this.active.push(member);
    this.#alive.add(member);
    consumer.on('assigned', ({ partitions }) => {
      for (const { partition } of partitions) this.#assigned(member, partition);
    });
    consumer.on('revoked', ({ partitions, lost }) => {
      for (const { partition } of partitions) this.#revoked(member, partition, lost);
    });
    consumer.on('skipped', ({ at }) => this.#skipped(at.partition, at.offset));
    for (const event of ['parked', 'failed', 'deadLettered', 'skipped', 'outage'] as const) {
      consumer.on(event, () => world.count(event));
    }
    consumer.on('error', ({ error, fatal }) => this.#reported(member, error, fatal));
    // A start fails when the cluster is out of reach, and the process then exits.
    consumer.start().catch((error) => {
      if (wasFencedByLateJoin(member, error)) return;
      if (!error.retriable) world.violated(`${member.name} could not start: ${error.message}`);
      this.crash(member);
    });
  }

  async stop(member: Member): Promise<void> {
    this.#retire(member);
    await member.consumer.stop();
    const { bufferedBytes } = member.consumer.stats();
    if (bufferedBytes !== 0) this.#world.violated(`${member.name} stopped with ${bufferedBytes} bytes buffered`);
    this.crash(member);
  }

  crash(member: Member): void {
    this.#retire(member);
    this.#alive.delete(member);
    member.client.crash();
    for (const partition of member.holds.keys()) this.#revoked(member, partition, true);
  }

  checkBuffers(): void {
    const { settings, maxPadding } = this.#world.scenario;
    for (const { name, consumer } of this.#alive) {
      const { bufferedBytes } = consumer.stats();
      // A pass stops after the record that crosses the limit.
      const limit = settings.maxBufferedBytes + maxPadding + RECORD_OVERHEAD_BYTES;
      if (bufferedBytes < 0 || bufferedBytes > limit) this.#world.violated(`${name} buffers ${bufferedBytes} bytes`);
    }
  }

  #retire(member: Member): void {
    if (this.active.includes(member)) this.active.splice(this.active.indexOf(member), 1);
  }

  /**
   * Kafka gives an `instanceId` to the join that arrives last. One that the network held up, from an earlier process or
   * an earlier attempt, thus fences the rightful member, which cannot tell it from a twin and must stop.
   */
  #joinArrived(join: ArrivedJoin): void {
    const { instanceId, memberId } = join.request;
    if (instanceId === null || memberId !== '') return;
    const known = this.#newestJoins.get(instanceId) ?? join;
    const newest = join.sentAtMs < known.sentAtMs ? known : join;
    this.#newestJoins.set(instanceId, newest);
    const member = this.alive.find(({ name }) => name === newest.client);
    if (member) member.isDisplaced = newest !== join;
  }

  #assigned(member: Member, partition: number): void {
    const world = this.#world;
    const inGroup = world.cluster.members(GROUP);
    member.take(partition, `${member.name}#${++this.#holds}`, this.#audit.checkpoints.get(partition));
    world.count('assignments');
    const holders = this.alive.filter(({ holds }) => holds.get(partition)?.isSuperseded === false);
    const stale = holders.filter(({ name, isDisplaced }) => isDisplaced || !inGroup.includes(name));
    if (holders.length - stale.length > 1) world.violated(`two members own partition ${partition}`);
    for (const { holds } of holders.length > 1 ? stale : []) {
      const hold = holds.get(partition);
      if (!hold) continue;
      hold.isSuperseded = true;
      world.check.memberLost(hold.name);
      world.count('zombies');
    }
  }

  #revoked(member: Member, partition: number, lost: boolean): void {
    const hold = member.holds.get(partition);
    member.holds.delete(partition);
    // A handler that outlasts the drain has been aborted, and nothing more can be done about it.
    if (hold && (lost || hold.running > 0)) this.#world.check.memberLost(hold.name);
    if (hold?.running && !lost && this.#world.scenario.repeatsNothing) {
      this.#world.violated(`${hold.name} was released with a handler running`);
    }
  }

  #skipped(partition: number, offset: number): void {
    const { written, check } = this.#world;
    for (const record of written)
      if (record.partition === partition && record.offset === offset) check.excused(record.id);
  }

  #reported(member: Member, error: KeylaneError, fatal: boolean): void {
    const world = this.#world;
    if (wasFencedByLateJoin(member, error)) {
      world.count('fencedByLateJoins');
      // The process exits and is started again, unless it was being stopped anyway.
      if (!this.active.includes(member)) return;
      this.crash(member);
      this.start();
      return;
    }
    if (fatal || error.code === 'LOG_TRUNCATED') world.violated(`${member.name} gave up: ${error.message}`);
    if (error.code !== 'RECORDS_EXPIRED' || !error.at) return;
    const { partition } = error.at;
    // Only a loss that was reported is excused.
    const { start } = world.cluster.offsets(at(partition));
    for (const record of world.written)
      if (record.partition === partition && record.offset < start) world.check.excused(record.id);
    world.count('reportedLosses');
    member.client.clock.after(world.dice.between(0, 500), () => {
      // The partition may have moved meanwhile, and its next owner then reports the loss again.
      member.consumer.acceptLoss(at(partition)).catch(() => {});
    });
  }
}
