import { expect, it } from 'vitest';
import { startProcess } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { kafkaBrokers } from '../support/kafka.js';
import { committedOffset, keyed, produce } from './support.js';

describeOnKafka('a process with stopOnSignals', (t) => {
  it('commits and exits on SIGTERM, although nothing closes its cluster', async () => {
    const topic = await t.topic(1);
    const group = t.name('group');
    await produce(t.cluster, topic, keyed(1, 1));
    const program = `
      import { connect, createConsumer } from 'keylane';
      const cluster = await connect({ brokers: ${JSON.stringify(await kafkaBrokers())} });
      const options = { topic: '${topic}', group: '${group}', stopOnSignals: true, commitIntervalMs: 600_000 };
      await createConsumer(cluster, { ...options, eachRecord: () => console.log('handled') }).start();`;
    const { child, output, finished } = startProcess(process.execPath, ['--input-type=module', '-e', program], {
      timeoutMs: 60_000,
    });
    await waitFor(() => output.stdout.includes('handled'));
    child.kill('SIGTERM');
    expect(await finished).toMatchObject({ exitCode: 0 });
    expect(await committedOffset(t.cluster, group, topic)).toBe(1);
  });
});

it.each([
  ['nothing listens', '', 1],
  ['the application listens', "first.on('stopped', () => {});", 0],
])('exits after a fatal error when %s', async (_, listen, exitCode) => {
  const program = `
    import { createConsumer } from 'keylane';
    import { memoryCluster } from 'keylane/testing';
    const cluster = memoryCluster();
    await cluster.createTopic('t', { partitions: 1 });
    const options = { topic: 't', group: 'g', instanceId: 'twin', sessionTimeoutMs: 1000, eachRecord() {} };
    const [first, second] = [createConsumer(cluster, options), createConsumer(cluster, options)];
    ${listen}
    await first.start();
    await second.start();
    while (first.health().live) await new Promise((resolve) => setTimeout(resolve, 10));
    await second.stop();
    await cluster.close();`;
  const { finished } = startProcess(process.execPath, ['--input-type=module', '-e', program], { timeoutMs: 60_000 });
  expect(await finished).toMatchObject({ exitCode, stderr: expect.stringContaining('took the instanceId') });
});
