import type { Fault, MemoryClient } from '../../../src/testing/index.js';
import type { Readers } from './readers.js';
import { CONTROL, type TroubleName } from './scenario.js';
import { Sender } from './senders.js';
import type { World } from './world.js';

export interface Stage {
  readonly world: World;
  readonly senders: Sender[];
  readonly readers: Readers;
  readonly ongoing: Promise<unknown>[];
}

const aWhile = (world: World) => world.sleep(world.leases(world.dice.pick([2, 6])));

async function inject(world: World, fault: Fault): Promise<void> {
  world.log(() => JSON.stringify(fault));
  const remove = world.cluster.inject(fault);
  await aWhile(world);
  remove();
}

/** The process goes on with its work, and hears of changes late or not at all. */
function blind(world: World, { name }: MemoryClient): Promise<void> {
  const effect = world.dice.pick(['stall', 'loseRequest', { delayReplyMs: world.leases(2) }] as const);
  return inject(world, { client: name, topic: CONTROL.topic, on: 'listOffsets', effect });
}

const frozen = new WeakSet<MemoryClient>();

/** `alter` may change the process meanwhile, and returns what to do as it wakes. */
async function freeze(world: World, client: MemoryClient, alter = (_ms: number) => () => {}): Promise<void> {
  if (frozen.has(client)) return;
  const ms = world.leases(8);
  world.log(() => `${client.name} is frozen for ${ms} ms`);
  frozen.add(client);
  client.freeze();
  const wake = alter(ms);
  await world.sleep(ms);
  wake();
  client.thaw();
  frozen.delete(client);
}

const anySender = ({ world, senders }: Stage) => world.dice.pick(senders);
const anyMember = ({ world, readers }: Stage) => world.dice.pick(readers.members);

/** Each settles once its trouble is over. They are started around a change, where they do most harm. */
export const TROUBLES: Record<TroubleName, (stage: Stage) => unknown> = {
  freezeProducer: (stage) => freeze(stage.world, anySender(stage).client),
  freezeMember: (stage) => freeze(stage.world, anyMember(stage).client),
  blindMember: (stage) => blind(stage.world, anyMember(stage).client),

  /** It also sends in a rush as its lease ends, when a millisecond decides. */
  blindProducer(stage) {
    const sender = anySender(stage);
    const { leaseMs } = stage.world.scenario;
    sender.client.clock.after(0.9 * leaseMs, () => sender.rush(0.3 * leaseMs));
    return blind(stage.world, sender.client);
  },

  /** As when a machine sleeps: its monotonic clock stands still, and its wall clock is set right afterwards. */
  suspendProducer(stage) {
    const { client, rate } = anySender(stage);
    return freeze(stage.world, client, (sleptMs) => {
      client.setClockRate(1e-9);
      return () => {
        client.setClockRate(rate);
        client.shiftWallTime(sleptMs);
      };
    });
  },

  crashProducer(stage) {
    const { world, senders } = stage;
    const sender = anySender(stage);
    sender.crash();
    senders[senders.indexOf(sender)] = new Sender(world);
  },

  troubleWrites({ world }) {
    const ms = world.leases(3);
    const effect = world.dice.pick([
      'loseRequest',
      'loseReply',
      'stall',
      { delayMs: ms },
      { delayReplyMs: ms },
      { landAfterMs: ms },
    ] as const);
    return inject(world, { on: 'write', effect, probability: world.dice.pick([0.1, 0.5]) });
  },

  troubleCommits({ world }) {
    const effect = world.dice.pick(['loseRequest', 'loseReply', { refuse: 'NOT_COORDINATOR' }] as const);
    return inject(world, { on: world.dice.pick(['commit', 'readCommits'] as const), effect, probability: 0.7 });
  },

  crashMember(stage) {
    const member = anyMember(stage);
    stage.readers.crash(member);
    stage.readers.start(member.group);
  },

  async restartMember(stage) {
    const member = anyMember(stage);
    stage.readers.start(member.group);
    await stage.readers.stop(member);
  },

  async pauseMember(stage) {
    const { world } = stage;
    const partitions = world.dice.some(await world.dataPartitions());
    const { consumer } = anyMember(stage);
    consumer.pause(partitions);
    await world.sleep(world.leases(12));
    consumer.resume(partitions);
  },

  async otherOrderBy(stage) {
    const member = stage.readers.start(anyMember(stage).group, true);
    await stage.world.sleep(stage.world.leases(8));
    if (stage.readers.members.includes(member)) await stage.readers.stop(member);
  },

  async staleLeader({ world }) {
    for (const at of world.dice.some(await world.dataPartitions())) {
      world.cluster.moveLeader(at, { leaderlessMs: world.dice.pick([0, 0, 200]), staleMs: world.leases(5) });
    }
  },

  staleControlLeader({ world }) {
    world.cluster.moveLeader(CONTROL, { leaderlessMs: world.dice.pick([0, 0, 200]), staleMs: world.leases(8) });
  },

  /** It keeps the last stable offset behind the high watermark. */
  async openTransaction({ world }) {
    const transaction = world.cluster.beginTransaction();
    for (const at of world.dice.some(await world.dataPartitions())) transaction.append(at, [{ value: 'aborted' }]);
    await aWhile(world);
    transaction.abort();
  },

  async expire({ world }) {
    await aWhile(world);
    const at = world.dice.pick(await world.dataPartitions());
    const { start, end } = world.cluster.offsets(at);
    const offset = world.dice.pick([end, world.dice.between(start, end)]);
    world.log(() => `retention removes ${at.topic}[${at.partition}] below ${offset}`);
    world.cluster.expire({ ...at, offset });
  },
};
