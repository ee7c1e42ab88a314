import { setTimeout as sleep } from 'node:timers/promises';
import { createProducer } from '../../src/index.js';
import { guaranteeChecker } from '../../src/testing/index.js';
import { waitFor } from '../support/helpers.js';

export interface Member {
  stop(): Promise<unknown>;
}

/** What a test gives one member. Call `assigned` whenever it gains partitions, since only then may it rewind a key. */
export interface Work {
  assigned(): void;
  handle(value: unknown, durationMs?: number): Promise<void>;
}

export type StartMember = (work: Work) => Promise<Member>;

const KEYS = 30;
const RECORDS_PER_STEP = 40;

/** Under steady load, replaces three members one by one, with each list in turn. Returns the checker's report. */
export async function rollingDeploy(cluster, topic: string, group: string, fleets: StartMember[]) {
  const check = guaranteeChecker();
  const producer = createProducer(cluster, { topic });
  let isLoaded = true;
  const load = (async () => {
    for (let index = 0; isLoaded; index++, await sleep(8)) {
      const key = `k${index % KEYS}`;
      const id = check.sent(key);
      producer.send({ key, value: String(id) }).then((at) => check.confirmed(id, at));
    }
  })();

  const members = [];
  let started = 0;
  async function add(start: StartMember) {
    const name = `member-${++started}`;
    const state = { handled: 0, spell: 0 };
    const work: Work = {
      assigned: () => void state.spell++,
      async handle(value, durationMs = 1) {
        const holder = `${name}.${state.spell}`;
        check.started(Number(value), holder);
        if (durationMs > 0) await sleep(durationMs);
        check.finished(Number(value), holder);
        state.handled++;
      },
    };
    members.push({ state, ...(await start(work)) });
  }
  async function settle() {
    await waitFor(async () => {
      const { state, members: present } = await cluster.describeGroup(group);
      return state === 'Stable' && present.length === members.length && present.every((m) => m.partitions.length > 0);
    });
    const before = members.map(({ state }) => state.handled);
    const gains = () => members.map(({ state }, index) => state.handled - before[index]);
    await waitFor(() => gains().every((gain) => gain > 0) && gains().reduce((a, b) => a + b) > RECORDS_PER_STEP);
  }

  try {
    await add(fleets[0]);
    await settle();
    await Promise.all([add(fleets[0]), add(fleets[0])]);
    await settle();
    for (const fleet of fleets.slice(1)) {
      // The newest goes first, so that the oldest, which as a rule leads, sees every mix.
      for (const old of members.toReversed()) {
        await add(fleet);
        await settle();
        await old.stop();
        members.splice(members.indexOf(old), 1);
        await settle();
      }
    }
    isLoaded = false;
    await load;
    await producer.flush();
    await waitFor(() => check.outstanding === 0).catch(() => {});
  } finally {
    isLoaded = false;
    await load;
    await Promise.all([producer.close(), ...members.map((member) => member.stop())]);
  }
  return check.report();
}
