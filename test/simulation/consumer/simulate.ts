import type { Simulate } from '../harness/simulation.js';
import { CommitAudit } from './commit-audit.js';
import { EVENTS } from './events.js';
import { Fleet } from './fleet.js';
import { idOf } from './member.js';
import { DEAD_LETTERS, GROUP, TOPIC } from './scenario.js';
import { laneOf, writeTraffic } from './traffic.js';
import { at, describeRecord, World, type Written } from './world.js';

/** Once the faults are over, far more than any scenario needs. */
const RECOVERY_MS = 600_000;

async function causeTrouble(world: World, fleet: Fleet): Promise<void> {
  const { dice, scenario } = world;
  const ongoing: unknown[] = [];
  // A process that dies in the middle of a stop never ends it.
  const settle = () => Promise.race([Promise.all(ongoing.splice(0)), world.sleep(60_000)]);
  for (let count = 0; count < scenario.eventCount; count++) {
    await world.sleep(dice.between(0, 2 * scenario.eventGapMs));
    const name = dice.pick(scenario.events);
    // Kafka takes a commit from outside only while the group is empty.
    if (name === 'rewriteCommit') await settle();
    if (fleet.active.length === 0) fleet.start();
    const member = dice.pick(fleet.active);
    world.log(() => `EVENT ${name} (${member.name})`);
    world.count(name);
    ongoing.push(EVENTS[name](world, fleet, member));
    if (name === 'rewriteCommit') await settle();
    fleet.checkBuffers();
  }
  await settle();
}

/** Records that no stuck one can hold up, under any `orderBy` of the run. */
function unaffected({ written, scenario }: World): Written[] {
  const lanesOf = (record: Written) => scenario.orderBys.map((name) => laneOf([name], record) ?? record.id);
  const blocked = new Set<string | number>();
  return written.filter((record) => {
    const isBlocked = record.isStuck || lanesOf(record).some((lane) => blocked.has(lane));
    if (isBlocked) for (const lane of lanesOf(record)) blocked.add(lane);
    return !isBlocked;
  });
}

function unfinished({ check }: World, records: readonly Written[]): string | undefined {
  const record = records.find(({ id }) => !check.isDone(id));
  return record && `${describeRecord(record)} is not handled`;
}

function uncommitted({ cluster, scenario }: World): string | undefined {
  for (let partition = 0; partition < scenario.partitions; partition++) {
    const offset = cluster.committed(GROUP, at(partition))?.offset;
    const { end } = cluster.offsets(at(partition));
    if (offset !== end) return `partition ${partition} ends at ${end} and is committed at ${offset}`;
  }
  return undefined;
}

async function run(world: World): Promise<void> {
  const { cluster, scenario, check } = world;
  const fleet = new Fleet(world, new CommitAudit(world));
  cluster.onAppend(({ topic, records }) => {
    if (topic !== DEAD_LETTERS) return;
    for (const { headers } of records) check.excused(idOf({ headers: Object.fromEntries(headers) }));
  });
  await cluster.createTopic(TOPIC, { partitions: scenario.partitions });
  const writing = writeTraffic(world, scenario.eventCount * scenario.eventGapMs);
  for (let count = 0; count < scenario.members; count++) fleet.start();
  await Promise.all([writing, causeTrouble(world, fleet)]);
  world.judge();

  world.log(() => 'PHASE the faults are over; only stuck records fail');
  fleet.start();
  const free = unaffected(world);
  await world.eventually(RECOVERY_MS, () => unfinished(world, free));
  fleet.checkBuffers();

  world.log(() => 'PHASE stuck records succeed');
  world.isStuck = false;
  await world.eventually(RECOVERY_MS, () => unfinished(world, world.written) ?? uncommitted(world));
  await Promise.all(fleet.alive.map((member) => fleet.stop(member)));
  const { handled, repeats } = check.assert();
  if (scenario.repeatsNothing && repeats > 0) world.violated(`${repeats} records were repeated by clean handovers`);
  world.judge();
  world.count('handled', handled);
  world.count('repeats', repeats);
}

/** A group of real consumers works through random traffic and random trouble. */
export const simulate: Simulate = async (seed, trace) => {
  const world = new World(seed, trace);
  await world.clock.run(() => run(world));
  return world.tally;
};
