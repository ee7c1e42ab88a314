import type { KeylaneError } from '../../../src/errors.js';
import type { CommitAudit } from './commit-audit.js';
import { Member } from './member.js';
import { GROUP, RECORD_OVERHEAD_BYTES } from './scenario.js';
import { at, type World } from './world.js';

/** The group's processes, and the operator who looks after them. */
export class Fleet {
  /** Neither stopping nor dead. */
  readonly active: Member[] = [];
  readonly #alive = new Set<Member>();
  readonly #world: World;
  readonly #audit: CommitAudit;
  #started = 0;
  #holds = 0;

  constructor(world: World, audit: CommitAudit) {
    this.#world = world;
    this.#audit = audit;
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

  #assigned(member: Member, partition: number): void {
    const world = this.#world;
    const inGroup = world.cluster.members(GROUP);
    member.take(partition, `${member.name}#${++this.#holds}`, this.#audit.checkpoints.get(partition));
    world.count('assignments');
    const holders = this.alive.filter(({ holds }) => holds.get(partition)?.isSuperseded === false);
    const stale = holders.filter(({ name }) => !inGroup.includes(name));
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
