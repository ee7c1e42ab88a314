import { setTimeout as sleep } from 'node:timers/promises';
import { JournalWriter } from '../../../scripts/faults/journal.js';
import { connect, createConsumer, createProducer } from '../../../src/index.js';
import { silentLogger } from '../../../src/logger.js';
import { keyOf } from './keys.js';
import type { Role } from './workload.js';

const role: Role = JSON.parse(process.argv[2]);
const { name, target } = role;
const cluster = await connect({ brokers: role.brokers });
const told = (word) => new Promise((resolve) => process.on('message', (message) => message === word && resolve(word)));
process.on('disconnect', () => process.exit());

async function produce(perSecond) {
  const producer = createProducer(cluster, { ...target, logger: silentLogger });
  const results = [];
  let lastMs = performance.now();
  let due = 0;
  const ticker = setInterval(() => {
    const nowMs = performance.now();
    // A machine that cannot keep up gets less traffic, rather than a backlog that times out.
    due = Math.min(perSecond, due + ((nowMs - lastMs) * perSecond) / 1000);
    lastMs = nowMs;
    for (; due >= 1 && producer.stats().pending < 3 * perSecond; due--) {
      const count = results.length;
      const sending = producer.send({ key: keyOf(name, count), value: `${name} ${count}` });
      results.push(sending.catch(({ message }) => message));
    }
  }, 10);
  process.send('ready');
  await told('end');
  clearInterval(ticker);
  return Promise.all(results);
}

async function consume(group, journalPath, isLagging) {
  const journal = new JournalWriter(journalPath, name);
  const holds = new Map();
  const placeOf = ({ topic, partition }) => `${topic}[${partition}]`;
  let handlerMs = isLagging ? 60 : 0;
  let assignments = 0;
  const consumer = createConsumer(cluster, {
    ...target,
    group,
    concurrency: isLagging ? 64 : 1000,
    sessionTimeoutMs: 10_000,
    logger: silentLogger,
    async eachRecord(record) {
      const hold = holds.get(placeOf(record));
      const [producer, count] = String(record.value).split(' ');
      if (handlerMs > 0) await sleep(handlerMs);
      await journal.add(['finished', hold, producer, Number(count)]);
    },
  });
  consumer.on('assigned', ({ partitions }) => {
    for (const at of partitions) holds.set(placeOf(at), `${name} ${++assignments}`);
  });
  consumer.on('revoked', ({ partitions, lost }) => {
    for (const at of lost ? partitions : []) void journal.add(['lost', holds.get(placeOf(at))]);
  });
  told('hurry').then(() => {
    handlerMs = 0;
  });
  await consumer.start();
  process.send('ready');
  await told('end');
  await consumer.stop();
  return consumer.stats().late;
}

process.send({
  result: await ('perSecond' in role ? produce(role.perSecond) : consume(role.group, role.journal, role.isLagging)),
});
