import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { applyPlan, connect, createConsumer, createProducer } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { PROJECT_ROOT, runCli } from '../support/cli.js';
import { uniqueName, waitFor } from '../support/helpers.js';
import { type SecureKafka, tokenFor } from './secure-kafka.js';

const page = readFileSync(`${PROJECT_ROOT}docs/connecting.md`, 'utf8');

/** Does each task of the manual's table of rights, as a user with only the rights in its row. */
export function testLeastRights(setting: () => { kafka: SecureKafka; admin }): void {
  const names = () => ({ topic: uniqueName('t'), group: uniqueName('g') });

  async function userFor(task: string, { topic, group }) {
    const { kafka } = setting();
    const row = page.split('\n').find((line) => line.split('|')[1]?.trim() === task);
    const rights = [...row.matchAll(/`(\w+ (?:topic|group) \S+)`/g)].map((found) =>
      found[1].replace('orders', topic).replace('billing', group),
    );
    const user = uniqueName();
    // Rights take effect in order, and this last one shows when.
    await kafka.allow(user, ...rights, `Describe topic ${user}`);
    const [brokers, token] = [kafka.addresses.sasl, tokenFor(user)];
    const cluster = await connect({ brokers, sasl: { mechanism: 'oauthbearer', token }, connectTimeoutMs: 30_000 });
    onTestFinished(() => cluster.close());
    await waitFor(() => cluster.describeTopics([user]).catch(() => false));
    const run = async (...args) => {
      const result = await runCli(args, { env: { KAFKA_BROKERS: brokers, KAFKA_SASL_TOKEN: token } });
      expect(result, result.stderr).toMatchObject({ exitCode: 0 });
      return result.stdout;
    };
    return { cluster, run };
  }

  async function send(cluster, source) {
    const producer = createProducer(cluster, source);
    await producer.send({ key: 'k', value: 'v' }).finally(() => producer.close());
  }

  async function start(cluster, options) {
    const consumer = createConsumer(cluster, { logger: silentLogger, eachRecord() {}, ...options });
    onTestFinished(() => consumer.stop({ timeoutMs: 1000 }));
    await consumer.start();
    return consumer;
  }

  const failing = () => Promise.reject(new Error('bad record'));

  it('lets a user with the least rights produce, consume, see the lag and reset', async () => {
    const { admin } = setting();
    const { topic, group } = names();
    await admin.createTopic(topic, { partitions: 1 });
    await send((await userFor('Produce', { topic, group })).cluster, { topic });
    const consumer = await start((await userFor('Consume', { topic, group })).cluster, { topic, group });
    await waitFor(() => consumer.stats().handled);
    await consumer.stop();
    expect(await admin.readCommits(group)).toMatchObject([{ offset: 1 }]);
    await (await userFor('`reset`', { topic, group })).run('reset', '--group', group, '--to', 'earliest', '--yes');
    expect(await admin.readCommits(group)).toMatchObject([{ offset: 0 }]);
    expect(await (await userFor('`lag`', { topic, group })).run('lag', '--group', group, '--sample', '0s')).toContain(
      topic,
    );
  });

  it('lets a user with the least rights write dead letters', async () => {
    const { admin } = setting();
    const { topic, group } = names();
    for (const name of [topic, `${topic}-dead`]) await admin.createTopic(name, { partitions: 1 });
    await send(admin, { topic });
    const { cluster } = await userFor('Consume, with dead letters', { topic, group });
    const deadLetter = { topic: `${topic}-dead`, afterAttempts: 1 };
    const consumer = await start(cluster, { topic, group, deadLetter, eachRecord: failing });
    expect(await waitFor(() => consumer.stats().deadLettered)).toBe(1);
  });

  it('lets users with the least rights pull a lever and obey it', async () => {
    const { admin } = setting();
    const { topic, group } = names();
    await admin.createTopic(topic, { partitions: 1 });
    await send(admin, { topic });
    const { cluster } = await userFor('Consume, and obey `skip` and the other levers', { topic, group });
    const consumer = await start(cluster, { topic, group, eachRecord: failing });
    await waitFor(async () => consumer.stats().failed && (await admin.readCommits(group)).length);
    const operator = await userFor('`skip`, `retry`, `dead-letter`, `accept-loss`', { topic, group });
    await operator.run('skip', `${topic}:0:0`, '--group', group, '--yes');
    expect(consumer.stats().skipped).toBe(1);
  });

  it('lets users with the least rights make, feed, read and change a stream', async () => {
    const { topic: stream, group } = names();
    const [operator, writer, reader] = await Promise.all(
      ['`apply`, `resize`, `status`', 'Produce to a stream', 'Consume a stream'].map((task) =>
        userFor(task, { topic: stream, group }),
      ),
    );
    await applyPlan(operator.cluster, { stream, partitions: 2 }, { leaseMs: 300 });
    await send(writer.cluster, { stream });
    const consumer = await start(reader.cluster, { stream, group });
    await applyPlan(operator.cluster, { stream, partitions: 3, tenants: { acme: { partitions: 1 } } });
    await send(writer.cluster, { stream });
    await waitFor(() => consumer.stats().handled === 2);
    expect(await operator.run('status', stream)).toContain(group);
  });
}
