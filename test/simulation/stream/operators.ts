import { abortChange, applyPlan, type Plan } from '../../../src/index.js';
import { ControlLog } from '../../../src/reroute/control/control-log.js';
import { drawPlan, STREAM } from './scenario.js';
import type { World } from './world.js';

/** What rivals and faults may cause. Any other refusal would leave a user without a way forward. */
const EXPECTED = ['CHANGE_OPEN', 'CONCURRENT_CHANGE', 'CHANGE_ABORTED', 'LEADER_IN_DOUBT'];

async function operate(world: World, work: (client) => Promise<unknown>, diesAfterMs?: number): Promise<void> {
  const { client } = world.process('operator');
  const working = work(client).then(
    (result) => world.log(() => `${client.name} ends with ${JSON.stringify(result)}`),
    (error) => {
      world.log(() => `${client.name} fails: ${error.message}`);
      world.count(error.code);
      const isPassing = error.retriable || error.cause?.retriable;
      if (!isPassing && !EXPECTED.includes(error.code)) world.violated(`${client.name} failed: ${error.stack}`);
    },
  );
  await Promise.race([working, ...(diesAfterMs === undefined ? [] : [world.sleep(diesAfterMs)])]);
  client.crash();
}

function apply(world: World, plan: Plan, diesAfterMs?: number): Promise<void> {
  const options = { leaseMs: world.scenario.leaseMs };
  return operate(world, (client) => applyPlan(client, plan, options), diesAfterMs);
}

const abort = (world: World) => operate(world, (client) => abortChange(client, STREAM));

export const createStream = (world: World) => apply(world, drawPlan(world.dice, world.scenario, true));

/** An operator freezes with its cut in hand. Its change is undone, and it wakes while another one is open. */
async function sleepThroughNextChange(world: World, plan: Plan): Promise<void> {
  let overtaking: Promise<void> | undefined;
  const overtake = async (client): Promise<void> => {
    client.freeze();
    await abort(world);
    const next = apply(world, drawPlan(world.dice, world.scenario));
    await Promise.race([next, world.nextPrepare()]);
    client.thaw();
    await next;
  };
  await operate(world, (client) =>
    applyPlan(client, plan, {
      onProgress({ step }) {
        if (step === 'committing') overtaking = overtake(client);
      },
    }),
  );
  await overtaking;
}

/** One attempt at a change. It may leave the change open. */
export async function attemptChange(world: World): Promise<void> {
  const { dice, scenario } = world;
  const plan = drawPlan(dice, scenario);
  const trouble = dice.chance(scenario.operatorTrouble)
    ? dice.pick(['dies', 'rival', 'twin', 'overruled', 'sleeps'])
    : 'alone';
  const later = (work: () => Promise<void>, leases: number) => world.sleep(world.leases(leases)).then(work);
  world.log(() => `CHANGE (${trouble}) to ${JSON.stringify(plan)}`);
  world.count(`operator ${trouble}`);
  if (trouble === 'sleeps') return sleepThroughNextChange(world, plan);
  await Promise.all([
    apply(world, plan, trouble === 'dies' ? world.leases(1.5) : undefined),
    trouble === 'rival' && later(() => apply(world, drawPlan(dice, scenario)), dice.pick([0, 1.5])),
    trouble === 'twin' && later(() => apply(world, plan), dice.pick([0, 1.5])),
    trouble === 'overruled' && later(() => abort(world), 1.5),
  ]);
}

/** Finishes or undoes whatever is open, and returns the epoch. */
export async function settleChange(world: World): Promise<number> {
  const log = new ControlLog(world.cluster, STREAM);
  for (;;) {
    world.judge();
    const { open, current } = await log.readExisting();
    if (!open) return current.number;
    await world.sleep(world.leases(2));
    world.count('leftOpen');
    await (world.dice.chance(0.6) ? apply(world, open.router.plan) : abort(world));
  }
}
