import fc from 'fast-check';
import { expect, it } from 'vitest';
import { connect } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { seededRandom } from '../../src/random.js';
import { memoryCluster, sleep, virtualClock } from '../../src/testing/index.js';
import { describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import '../plan/arbitraries.js';

export { range } from '../consumer/support.js';

/** A restart under the same instanceId takes over at once, without waiting for the session to time out. */
export const member = (group) => ({ group, instanceId: 'one', commitIntervalMs: 20, logger: silentLogger });

/** Runs a scenario on virtual time, with uneven latency. */
export async function simulate(scenario, seed = 1) {
  const clock = virtualClock();
  const cluster = memoryCluster({ clock, seed, latencyMs: [0.2, 15] });
  const world = {
    cluster,
    random: seededRandom(seed),
    name: (prefix) => prefix,
    wait: (ms) => sleep(clock, ms),
    async until(check, limitMs = 600_000) {
      const endMs = clock.monotonicMs() + limitMs;
      while (!(await check())) {
        if (clock.monotonicMs() > endMs) throw new Error(`Still false after ${limitMs} ms: ${check}`);
        await sleep(clock, 10);
      }
    },
    async spawn() {
      const client = cluster.client();
      return { cluster: client, crash: async () => client.crash() };
    },
  };
  await clock.run(async () => {
    await scenario(world);
    await cluster.close();
  });
}

/** A crash closes the process's connections, so nothing more is written, committed or said to the group. */
export function kafkaWorld(context) {
  return {
    cluster: context.cluster,
    random: seededRandom(1),
    name: context.name,
    wait: (ms) => sleep(context.cluster.clock, ms),
    until: waitFor,
    async spawn() {
      const cluster = await connect({ brokers: context.brokers });
      return { cluster, crash: () => cluster.close() };
    },
  };
}

/** One scenario, as a property over random cases with lost replies, and once on real Kafka. */
export function provenBy(title, { cases, onKafka, runs = 25 }, scenario) {
  it(`${title} (property)`, async () => {
    const property = fc.asyncProperty(cases, fc.nat(), (given, seed) =>
      simulate(async (world) => {
        world.cluster.inject({ on: ['write', 'commit'], effect: 'loseReply', probability: 0.02 });
        await scenario(world, given);
      }, seed),
    );
    await fc.assert(property, { numRuns: Number(process.env.FAST_CHECK_RUNS ?? runs), endOnFailure: true });
  });
  describeOnKafka(title, (context) => it('holds', () => scenario(kafkaWorld(context), onKafka)));
}

export function groupBy(items, nameOf) {
  const groups = new Map();
  for (const item of items) groups.get(nameOf(item))?.push(item) ?? groups.set(nameOf(item), [item]);
  return groups;
}

/** Each group's numbers first appear in rising order. Repeats after a crash are allowed. */
export function expectInOrder(items, nameOf, numberOf) {
  for (const [name, group] of groupBy(items, nameOf)) {
    const firstSeen = [...new Set(group.map(numberOf))];
    expect(firstSeen, `the order of ${name}`).toEqual(firstSeen.toSorted((a, b) => a - b));
  }
}

export const countDistinct = (items, nameOf) => new Set(items.map(nameOf)).size;
