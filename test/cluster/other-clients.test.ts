import { execFileSync, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import zlib from 'node:zlib';
import { Kafka, logLevel } from 'kafkajs';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { describeOnKafka } from '../support/clusters.js';
import { uniqueName, waitFor } from '../support/helpers.js';
import { describeJava, describeKcat, javaArguments, runJava } from '../support/kafka.js';
import { bytes, fetchOne, keysOf, rawMember, record, writeBatches } from './port-helpers.js';

const JAVA_CLIENT = fileURLToPath(new URL('fixtures/JavaClient.java', import.meta.url));
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
const onKafka3 = process.env.KAFKA_VERSION?.startsWith('3.');

describeOnKafka('beside other clients', (t) => {
  /** Returns the lines that a reader should print. */
  async function writeEveryCodec(topic) {
    const lines = [];
    for (const compression of CODECS.filter((codec) => codec !== 'zstd' || 'zstdCompressSync' in zlib)) {
      const more = (n) => ({ timestamp: Date.now() - (n % 7) * 2 ** 37, headers: [['codec', bytes(compression)]] });
      const records = Array.from({ length: 500 }, (_, n) => record(`k${n}`, `${n}-`.repeat(100), more(n + 3)));
      await writeBatches(t.cluster, topic, [records], 0, { compression });
      lines.push(...records.map(({ key, value, timestamp }) => `${key} ${value} ${timestamp} codec=${compression}\n`));
    }
    return lines;
  }

  describeJava("Java's", () => {
    let compressed;
    let transactional;
    beforeAll(async () => {
      [compressed, transactional] = [await t.topic(), await t.topic()];
      await runJava(JAVA_CLIENT, [t.brokers.join(), 'write', compressed, transactional]);
      const at = [{ topic: transactional, partition: 0 }];
      await waitFor(async () => (await t.cluster.listOffsets(at, 'latest', 'uncommitted'))[0].offset === 8);
    });

    async function javaMember(topic, ...settings) {
      const args = [t.brokers.join(), 'member', topic, ...settings];
      const child = spawn('java', await javaArguments(JAVA_CLIENT, args), { stdio: ['pipe', 'pipe', 'ignore'] });
      onTestFinished(() => child.kill('SIGKILL'));
      let output = '';
      child.stdout.on('data', (data) => {
        output += data;
      });
      return { until: (partitions) => waitFor(() => output.endsWith(`${partitions}\n`)) };
    }

    it('reads every codec that Java writes', async () => {
      const { records, wireBytes } = await fetchOne(t.cluster, { topic: compressed });
      const expected = CODECS.flatMap((codec) => Array.from({ length: 500 }, (_, n) => codec + `${n} `.repeat(100)));
      expect(records.map(({ key, value }) => `${key}${value}`)).toEqual(expected);
      expect(wireBytes).toBeLessThan(expected.join('').length / 2);
    });

    it('writes every codec so that Java reads it', async () => {
      const topic = await t.topic();
      const lines = await writeEveryCodec(topic);
      expect(await runJava(JAVA_CLIENT, [t.brokers.join(), 'read', topic, `${lines.length}`])).toBe(lines.join(''));
    });

    it('leaves out markers, aborted transactions and open ones, in one fetch or batch by batch', async () => {
      const whole = await fetchOne(t.cluster, { topic: transactional });
      expect(keysOf(whole)).toEqual(['committed-1', 'committed-2']);
      expect(whole.nextOffset).toBe(whole.endOffset);
      expect(whole.endOffset).toBeLessThan(8);
      const keys = [];
      for (let offset = 0; offset < whole.endOffset; ) {
        const step = await fetchOne(t.cluster, { topic: transactional, offset, maxBytes: 1 });
        keys.push(...keysOf(step));
        expect(step.nextOffset).toBe(++offset);
      }
      expect(keys).toEqual(keysOf(whole));
    });

    it('leaves out only markers when reading uncommitted', async () => {
      const result = await fetchOne(t.cluster, { topic: transactional }, { isolation: 'uncommitted' });
      expect(keysOf(result)).toEqual(['aborted-1', 'committed-1', 'aborted-2', 'committed-2', 'open']);
      expect(result).toMatchObject({ nextOffset: 8, endOffset: 8 });
    });

    it('shares a cooperative group with Java, whichever leads', async () => {
      const [topic, group] = [await t.topic(4), uniqueName()];
      const partitions = (...numbers) => numbers.map((partition) => ({ topic, partition }));
      const ours = rawMember(t.cluster, group, [topic], { sessionTimeoutMs: 90_000 });
      await ours.joinAlone();
      const assignor = 'partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor';
      const java = await javaMember(topic, `group.id=${group}`, assignor, 'heartbeat.interval.ms=200');
      await ours.untilRebalancing();
      const theirId = (await ours.join()).members.find(({ memberId }) => memberId !== ours.identity.memberId).memberId;
      await ours.sync([[theirId, partitions(1)]]);
      await java.until('[1]');

      const { generation } = ours.identity;
      const { members } = await ours.join();
      expect(members.find(({ memberId }) => memberId === theirId).subscription).toEqual({
        topics: [topic],
        owned: partitions(1),
        generation,
      });
      await ours.sync([[theirId, partitions(1)]]);

      // Java now leads, and leaves us what we say we own only if it can read that.
      await ours.channel.leave(ours.identity);
      ours.identity.memberId = '';
      ours.identity.generation += 5;
      await java.until('[0, 1, 2, 3]');
      expect((await ours.join(partitions(0, 3))).members).toEqual([]);
      expect((await ours.sync()).partitions).toEqual(partitions(0, 3));
    });

    it.skipIf(onKafka3)('describes a group whose broker makes the assignment', async () => {
      const [topic, group] = [await t.topic(1), uniqueName()];
      await (await javaMember(topic, `group.id=${group}`, 'group.protocol=consumer')).until('[0]');
      const { members } = await t.cluster.describeGroup(group);
      expect(members).toMatchObject([{ topics: [topic], partitions: [{ topic, partition: 0 }] }]);
    });
  });

  describeKcat("librdkafka's", () => {
    const kcat = (args, input = '') => String(execFileSync('kcat', ['-b', t.brokers.join(), '-q', ...args], { input }));

    it.each(CODECS)('reads what kcat writes with %s', async (codec) => {
      const topic = await t.topic();
      const values = Array.from({ length: 500 }, (_, n) => `${n} `.repeat(100));
      kcat(['-P', '-t', topic, '-z', codec], values.join('\n'));
      expect((await fetchOne(t.cluster, { topic })).records.map(({ value }) => String(value))).toEqual(values);
    });

    it('writes every codec so that kcat reads it', async () => {
      const topic = await t.topic();
      const lines = await writeEveryCodec(topic);
      expect(kcat(['-C', '-t', topic, '-e', '-X', 'check.crcs=true', '-f', '%k %s %T %h\n'])).toBe(lines.join(''));
    });
  });

  it('shares a group with KafkaJS, whichever leads', async () => {
    const [topic, group] = [await t.topic(2), uniqueName()];
    const ours = rawMember(t.cluster, group, [topic], { protocols: ['RoundRobinAssigner'] });
    await ours.joinAlone();
    const theirs = new Kafka({ brokers: t.brokers, logLevel: logLevel.NOTHING }).consumer({
      groupId: group,
      heartbeatInterval: 100,
      maxWaitTimeInMs: 100,
    });
    onTestFinished(() => theirs.disconnect());
    let assigned;
    theirs.on(theirs.events.GROUP_JOIN, ({ payload }) => {
      assigned = payload.memberAssignment[topic];
    });
    await theirs.subscribe({ topic });
    const running = theirs.run({ eachMessage: async () => {} });
    await ours.untilRebalancing();
    const other = (await ours.join()).members.find(({ memberId }) => memberId !== ours.identity.memberId);
    expect(other.subscription).toEqual({ topics: [topic], owned: [], generation: -1 });
    await ours.sync([[other.memberId, [{ topic, partition: 1 }]]]);
    await running;
    expect(assigned).toEqual([1]);

    await ours.channel.leave(ours.identity);
    await waitFor(() => assigned.length === 2);
    ours.identity.memberId = '';
    expect((await ours.join()).members).toEqual([]);
    expect((await ours.sync()).partitions).toMatchObject([{ topic }]);
  });

  it("gives the broker's time where the topic asks for it", async () => {
    const topic = await t.topic(1, { 'message.timestamp.type': 'LogAppendTime' });
    const before = Date.now();
    await writeBatches(t.cluster, topic, [[1, 2].map((timestamp) => record('k', 'v', { timestamp }))]);
    const { records } = await fetchOne(t.cluster, { topic });
    expect(records.map(({ timestamp }) => timestamp >= before)).toEqual([true, true]);
  });

  it('passes the gaps that compaction leaves', async () => {
    const config = { 'cleanup.policy': 'compact', 'segment.ms': '1', 'min.cleanable.dirty.ratio': '0' };
    const topic = await t.topic(1, config);
    for (const [index, keys] of [['a', 'b', 'c'], ['c'], ['b', 'c'], ['end']].entries()) {
      const timestamp = Date.now() - 10_000 + index * 1000;
      await writeBatches(t.cluster, topic, [keys.map((key) => record(key, key, { timestamp }))]);
    }
    expect(await waitFor(async () => (await readAll()).length === 4 && readAll())).toEqual([0, 4, 5, 6]);

    async function readAll() {
      const offsets = [];
      for (let offset = 0; offset < 7; ) {
        const { records, nextOffset } = await fetchOne(t.cluster, { topic, offset, maxBytes: 1 });
        expect(nextOffset).toBeGreaterThan(offset);
        offsets.push(...records.map((found) => found.offset));
        offset = nextOffset;
      }
      return offsets;
    }
  });
});
