import type { Commit } from '../../../src/cluster/group-port.js';
import { encodeCheckpoint, readCheckpoint } from '../../../src/consumer/checkpoint/format.js';
import type { Fault, RequestKind } from '../../../src/testing/index.js';
import type { Fleet } from './fleet.js';
import type { Member } from './member.js';
import { type EventName, GROUP } from './scenario.js';
import { at, type World } from './world.js';

/** It settles once its trouble is over. Others start meanwhile. */
type Event = (world: World, fleet: Fleet, member: Member) => unknown;

const REQUESTS: readonly RequestKind[] = [
  'fetch',
  'commit',
  'heartbeat',
  'join',
  'sync',
  'leave',
  'readCommits',
  'listOffsets',
  'metadata',
  'write',
];
const MAX_MEMBERS = 4;

const anyPartition = ({ dice, scenario }: World) => at(dice.between(0, scenario.partitions - 1));
const aWhile = (world: World) => world.sleep(world.dice.between(10, world.dice.pick([300, 5_000])));

async function injectForAWhile(world: World, fault: Fault): Promise<void> {
  world.log(() => JSON.stringify(fault));
  const remove = world.cluster.inject({ probability: world.dice.pick([0.2, 1]), ...fault });
  await aWhile(world);
  remove();
}

/** What another client, a later version, a bad disk or a careless tool leaves of a commit. */
function rewritten({ dice, cluster }: World, commit: Commit): Commit {
  const { offset, metadata } = commit;
  const { start, end } = cluster.offsets(commit);
  const identity = readCheckpoint(commit)?.identity ?? 'key';
  const allFinished = encodeCheckpoint({ offset, end, cursors: new Map(), identity });
  const kind = dice.pick(['foreign', 'newer', 'damaged', 'rewound']);
  if (kind === 'rewound' && start < offset) return { ...commit, offset: dice.between(start, offset - 1) };
  if (kind === 'newer') return { ...commit, metadata: allFinished.replace(':1:', ':2:') };
  if (kind !== 'damaged' || !readCheckpoint(commit)) return { ...commit, metadata: 'bgAJEg==' };
  const [, prefix, text] = /^(.*:)(.*)\.$/.exec(metadata) as string[];
  const payload = Buffer.from(text, 'base64url');
  payload[dice.between(4, payload.length - 1)] ^= 1 << dice.between(0, 6);
  return { ...commit, metadata: `${prefix}${payload.toString('base64url')}.` };
}

export const EVENTS: Record<EventName, Event> = {
  join: (_, fleet) => fleet.active.length < MAX_MEMBERS && fleet.start(),
  leave: (_, fleet, member) => fleet.stop(member),
  restart: (_, fleet, member) => fleet.stop(member).then(() => fleet.start()),
  rebalance: ({ cluster }) => cluster.rebalance(GROUP),
  outage: (world) => (world.outageEndMs = world.clock.monotonicMs() + world.dice.between(50, 2_000)),

  async pause(world, _, { consumer }) {
    const partitions = world.dice.chance(0.5) ? undefined : [anyPartition(world)];
    consumer.pause(partitions);
    await aWhile(world);
    consumer.resume(partitions);
  },

  moveLeader(world) {
    const { dice, cluster } = world;
    cluster.moveLeader(anyPartition(world), { leaderlessMs: dice.pick([0, 300]), staleMs: dice.pick([0, 1_000]) });
  },

  async crash(world, fleet, member) {
    fleet.crash(member);
    await world.sleep(world.dice.between(0, 500));
    fleet.start();
  },

  async freeze(world, _, { client }) {
    client.freeze();
    await aWhile(world);
    client.thaw();
  },

  async cutOff(world, _, { client }) {
    client.cutOff();
    await aWhile(world);
    client.reconnect();
  },

  evict({ cluster }, _, member) {
    member.wasEvicted = true;
    cluster.evict(GROUP, member.name);
  },

  refuseCommits(world) {
    const refuse = world.dice.pick(['COORDINATOR_LOAD_IN_PROGRESS', 'NOT_COORDINATOR', 'REBALANCE_IN_PROGRESS']);
    return injectForAWhile(world, { on: 'commit', effect: { refuse } });
  },

  loseMessages(world) {
    const effect = world.dice.pick(['loseRequest', 'loseReply', 'stall'] as const);
    return injectForAWhile(world, { on: world.dice.some(REQUESTS), effect });
  },

  delayMessages(world) {
    const ms = world.dice.between(20, 1_500);
    const effect = world.dice.pick([{ delayMs: ms }, { delayReplyMs: ms }, { landAfterMs: ms }]);
    return injectForAWhile(world, { on: world.dice.some(REQUESTS), effect });
  },

  compact(world) {
    const { cluster, dice, written, check } = world;
    const place = anyPartition(world);
    const removed = new Set(cluster.compact(place, dice.between(0, cluster.offsets(place).end)));
    for (const { id, partition, offset } of written)
      if (partition === place.partition && removed.has(offset)) check.excused(id);
  },

  expire(world) {
    const { cluster, dice } = world;
    const place = anyPartition(world);
    const commit = cluster.committed(GROUP, place);
    // A group without a commit starts at whatever is earliest, and has lost nothing.
    if (!commit) return;
    const offset = Math.min(commit.offset + dice.between(-5, 40), cluster.offsets(place).end);
    cluster.expire({ ...place, offset: Math.max(0, offset) });
  },

  async skip(_, __, { consumer }) {
    const { partition, holder } = consumer.stats().partitions.find((each) => each.holder) ?? {};
    // The consumer refuses a record that is not next in its lane.
    if (partition !== undefined && holder)
      await consumer.skip({ ...at(partition), offset: holder.offset }).catch(() => {});
  },

  async rewriteCommit(world, fleet) {
    const { cluster, check } = world;
    await Promise.all(fleet.alive.map((member) => fleet.stop(member)));
    while (cluster.members(GROUP).length > 0) await world.sleep(100);
    const commit = cluster.committed(GROUP, anyPartition(world));
    if (commit) {
      const replacement = rewritten(world, commit);
      world.log(() => `the commit becomes ${JSON.stringify(replacement)}`);
      // A join that was still on its way makes the coordinator refuse.
      const [{ error }] = await cluster.writeCommits(GROUP, [replacement]);
      if (!error) check.reset(replacement);
    }
    fleet.start();
  },
};
