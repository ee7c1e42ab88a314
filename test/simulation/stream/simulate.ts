import type { Simulate } from '../harness/simulation.js';
import { attemptChange, createStream, settleChange } from './operators.js';
import { Readers } from './readers.js';
import { STREAM } from './scenario.js';
import { Sender } from './senders.js';
import { type Stage, TROUBLES } from './troubles.js';
import { World } from './world.js';

/** Once the faults are over, far more than any scenario needs. */
const RECOVERY_MS = 150_000;

async function writePlainTopic(world: World): Promise<void> {
  await world.cluster.createTopic(STREAM, { partitions: world.dice.between(1, 4) });
  const sender = new Sender(world, true);
  await world.sleep(1_000);
  await sender.close();
}

async function changeAmidTrouble(stage: Stage): Promise<void> {
  const { world } = stage;
  const { dice, scenario } = world;
  const troubles = Array.from({ length: scenario.troubles.length && scenario.troublesPerChange }, async () => {
    const name = dice.pick(scenario.troubles);
    await (dice.chance(0.5) ? world.sleep(world.leases(3)) : Promise.race([world.nextPrepare(), world.sleep(2_000)]));
    world.log(() => `TROUBLE ${name}`);
    world.count(name);
    await TROUBLES[name](stage);
  });
  await world.sleep(world.leases(1));
  await attemptChange(world);
  // Or the next change comes while this trouble lasts. A process that dies in the middle of a stop never ends it.
  stage.ongoing.push(Promise.race([Promise.all(troubles), world.sleep(30_000)]));
  await settleChange(world);
}

async function finishReading(world: World, readers: Readers): Promise<void> {
  for (let resets = 0; ; resets++) {
    await world.eventually(RECOVERY_MS, () => (readers.needsReset ? undefined : readers.reading.unfinished()));
    if (!readers.needsReset) break;
    if (resets === 3) world.violated('a reset does not cure the refusal to replay');
    world.judge();
    await readers.reset('earliest');
  }
  await readers.stopAll();
  readers.judge();
}

async function run(world: World): Promise<void> {
  const { dice, scenario, clock } = world;
  const startedMs = clock.nowMs();
  if (scenario.isAdopted) await writePlainTopic(world);
  await createStream(world);
  world.judge();
  const senders = Array.from({ length: scenario.producers }, () => new Sender(world));
  const readers = new Readers(world, 'live');
  const stage = { world, senders, readers, ongoing: [] };
  readers.startAll();
  await world.sleep(world.leases(2));
  for (let count = 0; count < scenario.changes; count++) {
    await changeAmidTrouble(stage);
    if (!dice.chance(scenario.resetShare)) continue;
    await Promise.all(stage.ongoing);
    await readers.reset(new Date(dice.between(startedMs, clock.nowMs())));
  }
  await Promise.all([...stage.ongoing, world.sleep(world.leases(3))]);

  world.log(() => 'PHASE the faults are over');
  // A write that the network held up may yet open a change.
  await world.sleep(3 * scenario.leaseMs);
  world.count('epochs', await settleChange(world));
  await Promise.all(senders.map((sender) => sender.close()));
  world.isStuck = false;
  await finishReading(world, readers);

  world.log(() => 'PHASE a new group replays every epoch');
  const replaying = new Readers(world, 'replay');
  replaying.startAll();
  await finishReading(world, replaying);
}

/** Real producers, consumers and operators take a stream through random changes amid random trouble. */
export const simulate: Simulate = async (seed, trace) => {
  const world = new World(seed, trace);
  await world.clock.run(() => run(world), { limitMs: 1_200_000 });
  return world.tally;
};
