import type { Header } from '../../../src/cluster/port.js';
import { identityHash } from '../../../src/consumer/ordering.js';
import { partitionFor } from '../../../src/partitioning/index.js';
import type { Transaction } from '../../../src/testing/index.js';
import type { OrderByName } from './scenario.js';
import { at, type World, type Written } from './world.js';

/** Each pair has one murmur2 hash. */
export const TWINS = [
  ['twin-1d8pm5u', 'twin-jg5wla'],
  ['twin-trdklg', 'twin-sbva3q'],
];
/** Its hash is 60, as is that of a record without a key at offset 60. */
export const TWIN_OF_OFFSET = 'low-bsmkwi';
/** The id in a record of an aborted transaction. */
export const ABORTED = -1;

/** The records that stay in order under every one of these. */
export function laneOf(
  orderBys: readonly OrderByName[],
  { key, a, b, partition }: Pick<Written, 'key' | 'a' | 'b' | 'partition'>,
): string | null {
  if (orderBys.every((name) => name === 'partition')) return `partition ${partition}`;
  const part = (suffix: string, value: number): string =>
    orderBys.some((name) => name.endsWith(suffix)) ? `/${suffix}${value}` : '';
  return key === null ? null : key + part('A', a) + part('B', b);
}

function drawKey({ dice, scenario }: World): string | null {
  if (dice.chance(scenario.keylessShare)) return null;
  if (dice.chance(scenario.hotShare)) return scenario.hasTwins ? TWINS[0][0] : 'hot';
  if (scenario.hasTwins && dice.chance(0.4)) return dice.pick([...TWINS.flat(), TWIN_OF_OFFSET]);
  return `key-${dice.between(1, scenario.keys)}`;
}

function drawRecord(world: World, isAborted: boolean) {
  const { dice, scenario, check } = world;
  const key = drawKey(world);
  const partition = key === null ? dice.between(0, scenario.partitions - 1) : partitionFor(key, scenario.partitions);
  const shape = { key, partition, a: dice.between(0, 2), b: dice.between(0, 1) };
  const id = isAborted ? ABORTED : check.sent(key, laneOf(scenario.orderBys, shape));
  const pad = ' '.repeat(dice.chance(0.1) ? dice.between(0, scenario.maxPadding) : 0);
  const headers = Object.entries({ id, a: shape.a, b: shape.b }).map(
    ([name, n]): Header => [name, Buffer.from(`${n}`)],
  );
  const data = { key: key === null ? null : Buffer.from(key), value: Buffer.from(`{"a":${shape.a}}${pad}`), headers };
  return { id, shape, data };
}

function writeRound(world: World, count: number, to: Pick<Transaction, 'append'>, isAborted: boolean): void {
  const { dice, scenario, check, written } = world;
  const drawn = Array.from({ length: count }, () => drawRecord(world, isAborted));
  for (let partition = 0; partition < scenario.partitions; partition++) {
    const batch = drawn.filter(({ shape }) => shape.partition === partition);
    if (batch.length === 0) continue;
    const firstOffset = to.append(
      at(partition),
      batch.map(({ data }) => data),
    );
    for (const [index, { id, shape, data }] of isAborted ? [] : batch.entries()) {
      const offset = firstOffset + index;
      const hashes: Record<string, number> = {};
      const hash = (identity: string) =>
        (hashes[identity] ??= identityHash(identity, { ...data, offset, timestamp: 0 }));
      written[id] = { id, ...shape, offset, isStuck: dice.chance(scenario.stuckShare), hash };
      check.confirmed(id, { ...at(partition), offset });
    }
  }
}

/** Writes the backlog at once, and the rest over about `durationMs`. */
export async function writeTraffic(world: World, durationMs: number): Promise<void> {
  const { dice, scenario, cluster, written } = world;
  const { records, backlogShare, hasTransactions } = scenario;
  let open: { transaction: Transaction; isAborted: boolean } | undefined;
  const endTransaction = (): void => {
    if (open) world.count(open.isAborted ? 'abortedTransactions' : 'committedTransactions');
    if (open?.isAborted) open.transaction.abort();
    else open?.transaction.commit();
    open = undefined;
  };
  while (written.length < records) {
    const count = dice.between(1, dice.pick([3, 30]));
    if (hasTransactions && dice.chance(0.3))
      open ??= { transaction: cluster.beginTransaction(), isAborted: dice.chance(0.4) };
    if (open && dice.chance(0.7)) writeRound(world, count, open.transaction, open.isAborted);
    else writeRound(world, count, cluster, false);
    if (dice.chance(0.4)) endTransaction();
    if (written.length > records * backlogShare) await world.sleep(dice.between(0, (2 * durationMs * count) / records));
  }
  endTransaction();
}
