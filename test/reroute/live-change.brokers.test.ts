import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startKafka } from '../../scripts/kafka/local-kafka.js';
import { connect, streamStatus } from '../../src/index.js';
import { partitionsOf } from '../../src/reroute/cut.js';
import { startCli } from '../support/cli.js';
import { waitFor } from '../support/helpers.js';
import { describeJava, runJava } from '../support/kafka.js';
import { Workload } from './three-brokers/workload.js';

const PATIENCE = { timeout: 900_000 };
const MEMBERS = ['m0', 'm1', 'm2'];

describeJava('on three brokers, with three producer processes and a lagging group of three,', () => {
  let kafka;
  let cluster;
  beforeAll(async () => {
    kafka = await startKafka({ nodes: 3 });
    cluster = await connect({ brokers: kafka.brokers });
  });
  afterAll(async () => {
    await cluster?.close();
    await kafka?.stop();
  });

  function workloadOn(target) {
    const workload = new Workload(kafka.brokers, target);
    onTestFinished(() => workload.close());
    return workload;
  }

  async function startTraffic(workload, group) {
    await Promise.all(MEMBERS.map((name) => workload.startMember(group, name, true)));
    await workload.startProducers();
  }

  async function afterRecords(topic, count) {
    const written = async () => {
      const ends = await cluster.listOffsets(partitionsOf(await cluster.describeTopics([topic])), 'latest');
      return ends.reduce((sum, { offset }) => sum + offset, 0);
    };
    const goal = (await written()) + count;
    await waitFor(async () => (await written()) >= goal, 120_000);
  }

  test('a stream keeps order through changes, a frozen producer and three kills', PATIENCE, async () => {
    const workload = workloadOn({ stream: 'orders' });
    const file = join(workload.directory, 'orders.json');
    const apply = async (plan, whileHolding = undefined) => {
      writeFileSync(file, JSON.stringify({ stream: 'orders', ...plan }));
      const { child, output, finished } = startCli(['apply', file, '--yes', '--brokers', kafka.brokers.join()]);
      if (whileHolding) {
        await waitFor(() => output.stderr.includes('Holding') || child.exitCode !== null, 120_000);
        await whileHolding(child);
      }
      return finished;
    };
    const applied = async (plan) => expect(await apply(plan)).toMatchObject({ exitCode: 0 });
    const flow = () => afterRecords('orders', 5_000);

    await applied({ partitions: 6 });
    await startTraffic(workload, 'live');
    const startedMs = performance.now();
    await flow();

    workload.signal('p0', 'SIGSTOP');
    await applied({ partitions: 12 });
    workload.signal('p0', 'SIGCONT');
    await flow();

    await apply({ partitions: 16 }, (child) => child.kill('SIGKILL'));
    expect((await streamStatus(cluster, 'orders')).openChange.plan.partitions).toBe(16);
    await applied({ partitions: 16 });
    await flow();

    const [control] = await cluster.describeTopics(['orders.keylane-control']);
    const broker = kafka.nodes[control.partitions[0].leader - 1];
    // This run may give up; the next one then finishes the change, or makes it afresh.
    await apply({ partitions: 8 }, () => broker.kill());
    await applied({ partitions: 8 });
    await broker.start();
    await flow();

    await apply({ partitions: 8, tenants: { acme: { partitions: 3 } } }, () => workload.signal('m0', 'SIGKILL'));
    await workload.startMember('live', 'm3', true);
    await afterRecords('orders.tenant.acme', 1_000);
    await applied({ partitions: 8 });
    await flow();

    const { epoch, groups } = await streamStatus(cluster, 'orders');
    expect(epoch).toBe(5);
    expect(groups[0].passedEpoch).toBeLessThan(5);
    const seconds = Math.round((performance.now() - startedMs) / 1000);
    expect(await workload.endProducers()).toEqual([]);
    const live = await workload.judge('live');
    await workload.startMember('replay', 'r0', false);
    const replay = await workload.judge('replay');
    for (const report of [live, replay]) expect(report).toMatchObject({ examples: [], handled: report.sent });
    const late = await workload.end('r0');
    expect(late).toBeGreaterThan(0);
    console.log(
      `${live.sent} records in ${seconds} s, ${late} of them sent again; ${live.repeats} repeats after the kills`,
    );
  });

  test("a topic that is resized with Kafka's own tool does not", PATIENCE, async () => {
    await cluster.createTopic('plain', { partitions: 6 });
    const workload = workloadOn({ topic: 'plain' });
    await startTraffic(workload, 'plain');
    await afterRecords('plain', 20_000);
    const alter = ['--bootstrap-server', kafka.brokers.join(), '--alter', '--topic', 'plain', '--partitions', '12'];
    await runJava('org.apache.kafka.tools.TopicCommand', alter);
    await waitFor(
      async () => (await cluster.readCommits('plain')).some((at) => at.partition > 5 && at.offset > 0),
      180_000,
    );
    await workload.endProducers();
    const { outOfOrder, lost, sent } = await workload.judge('plain');
    expect(outOfOrder).toBeGreaterThan(0);
    expect(lost).toBe(0);
    console.log(`${outOfOrder} of ${sent} records out of order`);
  });
});
