import { expect, it } from 'vitest';
import { seededRandom } from '../../src/random.js';
import { UnavailableError } from '../../src/serialization/index.js';
import { sleep } from '../../src/testing/index.js';
import { range, simulate } from './helpers.js';

const SEEDS = process.env.SEED ? [Number(process.env.SEED)] : range(Number(process.env.SEEDS ?? 200));
const SENDS = 150;

const EFFECTS = [
  'loseRequest',
  'loseReply',
  'stall',
  { delayMs: 300 },
  { delayReplyMs: 300 },
  { landAfterMs: 40 },
  { landAfterMs: 2500 },
  { refuse: 'NOT_ENOUGH_REPLICAS' },
  { refuse: 'NOT_LEADER_OR_FOLLOWER' },
  { refuse: 'TOPIC_AUTHORIZATION_FAILED' },
];

/** Sends through random faults. Returns each send's fate, and what entered the logs in the order of entry. */
async function run(seed) {
  const random = seededRandom(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const sends = [];
  const appended = [];
  let clock;
  let serviceDownUntilMs = 0;
  const flaky = {
    async serialize(text) {
      await sleep(clock, random() * 20);
      if (clock.monotonicMs() < serviceDownUntilMs) throw new UnavailableError('down');
      if (random() < 0.01) throw new Error('bad data');
      return Buffer.from(text);
    },
  };
  let partitions = pick([1, 3]);
  const options = {
    partitions,
    config: { 'max.message.bytes': '2000' },
    brokers: { seed, latencyMs: [0.1, 8], requestTimeoutMs: 1000 },
    deliveryTimeoutMs: pick([400, 2000, 120_000]),
    maxBufferedBytes: pick([3000, 2 ** 24]),
    lingerMs: pick([0, 0, 15]),
    metadataMaxAgeMs: 200,
    keySerializer: pick([undefined, undefined, flaky]),
    valueSerializer: pick([undefined, flaky]),
  };
  await simulate(async ({ cluster, producer, ...world }) => {
    clock = world.clock;
    cluster.onAppend(({ partition, firstOffset, records }) => {
      records.forEach(({ value }, index) => {
        appended.push({ id: Number(String(value)), partition, offset: firstOffset + index });
      });
    });
    const somewhere = () => ({ topic: 't', partition: pick(range(options.partitions)) });
    const faults = [
      () => cluster.inject({ on: 'write', effect: pick(EFFECTS), times: pick([1, 3, 8]) }),
      () => cluster.inject({ on: 'write', effect: pick(EFFECTS), times: 1 }),
      () => cluster.inject({ on: pick(['metadata', 'producerIdentity']), effect: pick(EFFECTS), times: 2 }),
      () => cluster.moveLeader(somewhere(), pick([{}, { leaderlessMs: 600 }, { staleMs: 300 }])),
      () => void cluster.growTopic('t', ++partitions).catch(() => {}),
      () => {
        serviceDownUntilMs = clock.monotonicMs() + 500;
      },
    ];
    for (const id of range(SENDS)) {
      if (random() < 0.06) pick(faults)();
      const send: Record<string, unknown> = { id, key: pick(['a', 'a', 'b', 'c', 'd']) };
      sends.push(send);
      producer.send({ key: send.key, value: `${id}`.padEnd(random() < 0.01 ? 3000 : 100) }).then(
        (at) => Object.assign(send, { at }),
        (error) => Object.assign(send, { code: error.code, sentBeforeFailure: sends.length }),
      );
      if (random() < 0.5) await sleep(clock, random() ** 3 * 200);
    }
    await producer.flush();
    await sleep(clock, 5000);
    expect(producer.stats()).toMatchObject({ pending: 0, bufferedBytes: 0, waitingBytes: 0 });
  }, options);
  return { sends, appended };
}

function violations({ sends, appended }) {
  const found = [];
  for (const { id, key, at, code, sentBeforeFailure } of sends) {
    const copies = appended.filter((record) => record.id === id);
    if (copies.length > 1) found.push(`${id} was written twice`);
    if (!at && !code) found.push(`${id} never settled`);
    if (at && (copies[0]?.offset !== at.offset || copies[0].partition !== at.partition)) found.push(`${id} was lost`);
    if (code && code !== 'OUTCOME_UNKNOWN' && copies.length > 0) found.push(`${id} was written despite ${code}`);
    const passer = code && sends.slice(id + 1, sentBeforeFailure).find((later) => later.key === key && later.at);
    if (passer) found.push(`${passer.id} passed ${id}, which failed with ${code}`);
  }
  const newest = new Map();
  for (const { id, partition } of appended) {
    // A write that was given up on a partition which its key has since left cannot be fenced.
    const lane = sends[id].at ? sends[id].key : `${sends[id].key} ${partition}`;
    if (id < newest.get(lane)) found.push(`${id} was written after ${newest.get(lane)}`);
    newest.set(sends[id].key, Math.max(id, newest.get(sends[id].key) ?? 0));
    newest.set(`${sends[id].key} ${partition}`, id);
  }
  return found;
}

it('keeps send order, writes once and tells the truth about each send, through random faults', async () => {
  const codes = new Set();
  for (const seed of SEEDS) {
    const history = await run(seed).catch((cause) => Promise.reject(new Error(`SEED=${seed}`, { cause })));
    expect(violations(history), `SEED=${seed}`).toEqual([]);
    for (const { code } of history.sends) codes.add(code ?? 'written');
  }
  const reached = ['written', 'OUTCOME_UNKNOWN', 'DELIVERY_TIMEOUT', 'EARLIER_SEND_FAILED', 'MESSAGE_TOO_LARGE'];
  if (SEEDS.length > 1) expect([...codes]).toEqual(expect.arrayContaining(reached));
});
