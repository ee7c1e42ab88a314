import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Kafka, logLevel } from 'kafkajs';
import { expect, it } from 'vitest';
import { createConsumer } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { committedOffset, latch, produce, range } from '../consumer/support.js';
import { describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { describeJava, describeKcat, javaArguments } from '../support/kafka.js';
import { rollingDeploy } from './rolling-deploy.js';
import { cliOn, squeezed, useGroups } from './support.js';

const JAVA_MEMBER = fileURLToPath(new URL('fixtures/JavaMember.java', import.meta.url));
const CLEAN = { lost: 0, outOfOrder: 0, examples: [] };

describeOnKafka('a group shared with other clients', (context) => {
  const startGroup = useGroups(context);

  /** `leaders` collects who assigned while both clients were in the group. */
  function fleets(topic, group) {
    const rounds = new Map();
    const watched = new Proxy(context.cluster, {
      get(cluster, name) {
        if (name !== 'openGroup')
          return typeof cluster[name] === 'function' ? cluster[name].bind(cluster) : cluster[name];
        return () => {
          const channel = cluster.openGroup(group);
          const join = channel.join.bind(channel);
          channel.join = async (request) => {
            const result = await join(request);
            if (result.kind === 'joined' && !request.protocols.slice(0, 1).includes(result.protocol)) {
              rounds.set(result.generation, rounds.get(result.generation) || result.members.length > 0);
            }
            return result;
          };
          return channel;
        };
      },
    });
    return {
      leaders: () => new Set([...rounds.values()].map((led) => (led ? 'keylane' : 'other'))),
      async keylane(work) {
        const eachRecord = ({ value }) => work.handle(value, 150);
        const consumer = createConsumer(watched, {
          topic,
          group,
          eachRecord,
          logger: silentLogger,
          sessionTimeoutMs: 6000,
        });
        consumer.on('assigned', work.assigned);
        await consumer.start();
        return { stop: () => consumer.stop() };
      },
      async kafkaJs(work) {
        const kafka = new Kafka({ brokers: context.brokers, logLevel: logLevel.NOTHING });
        const consumer = kafka.consumer({ groupId: group, heartbeatInterval: 300, maxWaitTimeInMs: 100 });
        consumer.on(consumer.events.GROUP_JOIN, work.assigned);
        await consumer.subscribe({ topic, fromBeginning: true });
        await consumer.run({ eachMessage: ({ message }) => work.handle(message.value) });
        return { stop: () => consumer.disconnect() };
      },
      async librdkafka(work, assignor) {
        const settings = [
          `partition.assignment.strategy=${assignor}`,
          'auto.offset.reset=earliest',
          'heartbeat.interval.ms=300',
          'session.timeout.ms=6000',
        ];
        const args = [
          '-b',
          context.brokers.join(),
          '-u',
          '-f',
          'value %s\n',
          ...settings.flatMap((each) => ['-X', each]),
        ];
        // One pipe keeps the rebalances in order with the records.
        const child = spawn('sh', ['-c', 'exec kcat "$@" 2>&1', 'kcat', ...args, '-G', group, topic]);
        const exited = once(child, 'close');
        createInterface(child.stdout).on('line', (line) => {
          if (/rebalanced.*assign/.test(line)) work.assigned();
          if (line.startsWith('value ')) work.handle(line.slice('value '.length), 0);
        });
        return {
          stop() {
            // After SIGTERM, kcat commits the record that it was waiting for and does not print it.
            child.kill('SIGKILL');
            return exited;
          },
        };
      },
      async java(work) {
        const args = await javaArguments(JAVA_MEMBER, [context.brokers.join(','), topic, group]);
        const child = spawn('java', args, { stdio: ['pipe', 'pipe', 'ignore'] });
        const exited = once(child, 'exit');
        child.stdin.on('error', () => {});
        createInterface(child.stdout).on('line', (line) => {
          if (line === 'assigned') work.assigned();
          if (line.startsWith('value '))
            work.handle(line.slice('value '.length)).then(() => child.stdin.write('done\n'));
        });
        return {
          stop() {
            child.stdin.write('stop\n');
            return exited;
          },
        };
      },
    };
  }

  async function swapInAndBack(client, assignor = undefined) {
    const [topic, group] = [await context.topic(8), context.name()];
    const { leaders, keylane, [client]: start } = fleets(topic, group);
    const old = (work) => start(work, assignor);
    const report = await rollingDeploy(context.cluster, topic, group, [old, keylane, old]);
    expect(report).toMatchObject({ ...CLEAN, handled: report.sent });
    expect(leaders()).toEqual(new Set(['keylane', 'other']));
  }

  it('replaces three KafkaJS members one by one and puts them back', { timeout: 300_000 }, () =>
    swapInAndBack('kafkaJs'),
  );

  it('has lag name a 30% key behind a KafkaJS group', async () => {
    const [topic, group] = [await context.topic(3), context.name()];
    await produce(
      context.cluster,
      topic,
      range(6000).map((index) => ({ key: index % 10 < 3 ? 'whale' : `k${index}` })),
    );
    const { opened, open } = latch();
    const member = await fleets(topic, group).kafkaJs({ assigned() {}, handle: () => opened });
    const { stdout } = await cliOn(context)('lag', '--group', group, '--sample', '200ms');
    open();
    await member.stop();
    expect(squeezed(stdout)).toMatch(/Key whale is 30\.0% of the backlog and 5\d\.\d% of \S+ \(1,800 records\)/);
    expect(stdout).not.toContain('keylane skip');
  });

  describeKcat('with librdkafka', () => {
    it.each(['range,roundrobin', 'cooperative-sticky'])(
      'replaces three members that offer %s one by one and puts them back',
      { timeout: 300_000 },
      (assignor) => swapInAndBack('librdkafka', assignor),
    );
  });

  describeJava("with Apache's consumer", () => {
    it('replaces three members one by one and puts them back', { timeout: 400_000 }, () => swapInAndBack('java'));

    it('misses nothing when it takes over a checkpoint', async () => {
      const topic = await context.topic();
      await produce(
        context.cluster,
        topic,
        range(200).map((index) => ({ key: `k${index % 10}`, value: String(index) })),
      );
      const first = await startGroup({ topic, bad: ['53'] });
      await waitFor(() => first.handled.length === 185);
      await first.consumer.stop();
      const seen = [];
      const java = await fleets(topic, first.group).java({
        assigned() {},
        handle: async (value) => seen.push(Number(value)),
      });
      await waitFor(() => seen.includes(199)).finally(java.stop);
      expect(seen).toEqual(range(147, 53));
      expect(await committedOffset(context.cluster, first.group, topic)).toBe(200);
    });
  });
});
