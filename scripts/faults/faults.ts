import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../src/random.js';
import type { KafkaNode } from '../kafka/node.js';
import type { Fleet, Role, Worker } from './fleet.js';
import { OFFSETS_TOPIC, type Testbed } from './testbed.js';
import { SESSION_TIMEOUT_MS, TOPIC } from './workload.js';

export interface Scene {
  readonly testbed: Testbed;
  readonly fleet: Fleet;
  readonly random: Random;
}

/** Resolves once its cause is gone. Recovering from it is up to keylane. */
type Fault = (scene: Scene) => Promise<void>;

const pick = <T>(items: readonly T[], random: Random): T => items[Math.floor(random() * items.length)];
const pause = (random: Random, fromMs: number, toMs: number): Promise<void> =>
  sleep(fromMs + random() * (toMs - fromMs));

async function bounce({ testbed, random }: Scene, node: KafkaNode, how: 'stop' | 'kill'): Promise<void> {
  await node[how]();
  await pause(random, 0, 3000);
  testbed.restart(node);
}

async function freeze(target: { kill(signal: NodeJS.Signals): unknown }, frozen: Promise<void>): Promise<void> {
  target.kill('SIGSTOP');
  await frozen;
  target.kill('SIGCONT');
}

/** Slot 0 is never replaced, so that its memory can be followed through the whole run. */
async function replace({ fleet, random }: Scene, role: Role, how: 'stop' | 'kill'): Promise<void> {
  const replaceable = fleet.workers(role).filter(({ slot }) => slot > 0);
  const worker: Worker = pick(replaceable, random);
  await fleet[how](worker);
  fleet.start(role, worker.slot);
}

/** These wait until every broker is in sync, as losing a second one would stop all writes. */
export const BROKER_FAULTS: Readonly<Record<string, Fault>> = {
  'broker restarted': (scene) => bounce(scene, pick(scene.testbed.nodes, scene.random), 'stop'),
  'broker killed': (scene) => bounce(scene, pick(scene.testbed.nodes, scene.random), 'kill'),
  'broker frozen': ({ testbed, random }) => {
    const node = pick(testbed.nodes, random);
    return freeze({ kill: (signal) => node.signal(signal) }, pause(random, 5000, 8000));
  },
  'coordinator killed': async (scene) => bounce(scene, await scene.testbed.coordinator(), 'kill'),
  'coordinator moved': ({ testbed }) => testbed.moveLeaders(OFFSETS_TOPIC),
  'leaders moved': ({ testbed }) => testbed.moveLeaders(TOPIC),
};

export const NETWORK_FAULTS: Readonly<Record<string, Fault>> = {
  'connections cut': async ({ testbed, random }) => {
    for (let times = 0; times < 5; times++) {
      // Replies stop first, so that some writes and commits take effect unacknowledged.
      for (const relay of testbed.relays) relay.dropReplies();
      await pause(random, 0, 150);
      for (const relay of testbed.relays) relay.cut();
      await pause(random, 0, 400);
    }
  },
  'connections stalled': async ({ testbed, random }) => {
    const relay = pick(testbed.relays, random);
    relay.setStalled(true);
    await pause(random, 2000, 14_000);
    relay.setStalled(false);
  },
  'replies lost for good': async ({ testbed, random }) => pick(testbed.relays, random).dropReplies(),
};

export const WORKER_FAULTS: Readonly<Record<string, Fault>> = {
  'consumer killed': (scene) => replace(scene, 'consumer', 'kill'),
  'consumer restarted': (scene) => replace(scene, 'consumer', 'stop'),
  'consumer frozen past its session': ({ fleet, random }) =>
    freeze(pick(fleet.workers('consumer'), random).child, pause(random, SESSION_TIMEOUT_MS, SESSION_TIMEOUT_MS + 4000)),
  'consumer frozen briefly': ({ fleet, random }) =>
    freeze(pick(fleet.workers('consumer'), random).child, pause(random, 500, SESSION_TIMEOUT_MS)),
  'producer killed': (scene) => replace(scene, 'producer', 'kill'),
  'producer frozen': ({ fleet, random }) =>
    freeze(pick(fleet.workers('producer'), random).child, pause(random, 1000, 12_000)),
};

export const FAULTS = { ...BROKER_FAULTS, ...NETWORK_FAULTS, ...WORKER_FAULTS };

/** Deals every name once, in a random order, before it repeats one. */
export function* deck(faults: Readonly<Record<string, Fault>>, random: Random): Generator<string, never> {
  for (;;) {
    const names = Object.keys(faults);
    while (names.length > 0) yield* names.splice(Math.floor(random() * names.length), 1);
  }
}
