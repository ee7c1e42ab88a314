import 'reflect-metadata';
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Ctx, EventPattern, MessagePattern, Payload, Transport } from '@nestjs/microservices';
import { EMPTY, map, timer } from 'rxjs';
import { afterEach, expect, it } from 'vitest';
import { applyPlan, createProducer, PermanentError, redrive } from '../../src/index.js';
import { KeylaneErrorInterceptor, KeylaneServer } from '../../src/nest/index.js';
import { committedOffset, produce } from '../consumer/support.js';
import { rollingDeploy } from '../operations/rolling-deploy.js';
import { describeOnBoth, describeOnKafka } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';

/** A module with one controller. The decorators are called by hand, as the tests are not compiled for them. */
function moduleWith(pattern, handler) {
  class Orders {
    handle(payload, context) {
      return handler(payload, context);
    }
  }
  Payload()(Orders.prototype, 'handle', 0);
  Ctx()(Orders.prototype, 'handle', 1);
  pattern(Orders.prototype, 'handle', Object.getOwnPropertyDescriptor(Orders.prototype, 'handle'));
  Controller()(Orders);
  class App {}
  Module({ controllers: [Orders] })(App);
  return App;
}

const createApp = (pattern, handler, options) =>
  NestFactory.createMicroservice(moduleWith(pattern, handler), { logger: false, ...options });

const nestsOwn = (brokers, groupId) => ({
  transport: Transport.KAFKA,
  options: {
    client: { brokers, logLevel: 0 },
    consumer: { groupId, heartbeatInterval: 300, maxWaitTimeInMs: 100 },
    subscribe: { fromBeginning: true },
  },
});

describeOnBoth('KeylaneServer', (context) => {
  const apps = [];
  afterEach(() => Promise.all(apps.splice(0).map((app) => app.close())));

  async function listen(pattern, handler, options = {}, prepare = (_app) => {}) {
    const strategy = new KeylaneServer({
      cluster: context.cluster,
      groupId: context.name(),
      retryDelayMs: 5,
      ...options,
    });
    const app = await createApp(pattern, handler, { strategy });
    apps.push(app);
    prepare(app);
    await app.listen();
    return { app, strategy };
  }

  it('retries what fails, and waits for an observable before the key goes on', async () => {
    const topic = await context.topic();
    await produce(
      context.cluster,
      topic,
      [1, 2, 3].map((n) => ({ key: 'a', value: JSON.stringify({ n }) })),
    );
    const done = [];
    const { app, strategy } = await listen(EventPattern(topic, Transport.KAFKA), ({ n }, { attempt }) => {
      if (n === 1 && attempt === 1) throw new Error('once');
      if (n === 3) return done.push(n) && EMPTY;
      return timer(20).pipe(map(() => (attempt === 1 ? JSON.parse('once') : done.push(n))));
    });
    await waitFor(() => strategy.unwrap().stats().handled === 3);
    expect(done).toEqual([1, 2, 3]);
    expect(strategy.health().ready).toBe(true);
    await app.close();
    expect(strategy.group).toMatch(/-server$/);
    expect(await committedOffset(context.cluster, strategy.group, topic)).toBe(3);
  });

  it('sees a permanent error and its cause through the interceptor', async () => {
    const [topic, dead] = [await context.topic(), context.name('dead')];
    await produce(context.cluster, topic, [{ key: 'a' }]);
    const { strategy } = await listen(
      EventPattern(topic),
      () => Promise.reject(new PermanentError('no such account')),
      { deadLetter: { topic: dead } },
      (app) => app.useGlobalInterceptors(new KeylaneErrorInterceptor()),
    );
    await waitFor(() => strategy.unwrap().stats().deadLettered === 1);
    expect(strategy.unwrap().stats().failed).toBe(1);
    const { first } = await redrive(context.cluster, { group: strategy.group, topic: dead, dryRun: true });
    expect(first[0].cause).toBe('no such account');
  });

  it("gives a stream's topics to one pattern, with what a serializer decoded", async () => {
    const stream = context.name('stream');
    await applyPlan(context.cluster, { stream, partitions: 1, tenants: { acme: { partitions: 1 } } });
    const producer = createProducer(context.cluster, { stream });
    await producer.send({ key: 'acme|1', value: '7' });
    await producer.close();
    const seen = [];
    const valueSerializer = { deserialize: async (bytes) => ({ amount: Number(bytes) }) };
    await listen(EventPattern(stream), (payload, ctx) => seen.push([payload, ctx.getTopic()]), {
      stream,
      valueSerializer,
    });
    expect(await waitFor(() => seen[0])).toEqual([{ amount: 7 }, `${stream}.tenant.acme`]);
  });

  it('refuses at start what it cannot serve', async () => {
    const topic = await context.topic();
    await expect(listen(MessagePattern(topic), () => {})).rejects.toThrow('sends no replies');
    await expect(listen(EventPattern(`${topic}x`), () => {})).rejects.toThrow(`Did you mean ${topic}?`);
    await expect(listen(EventPattern(topic), () => {}, { concurency: 2 })).rejects.toThrow('Did you mean concurrency?');
  });
});

describeOnKafka("in place of Nest's own transport", (context) => {
  const keylane = (groupId) => ({
    strategy: new KeylaneServer({ cluster: { brokers: context.brokers }, groupId, sessionTimeoutMs: 6000 }),
  });

  it('gives handlers the same payload and message', async () => {
    const topic = await context.topic();
    const headers = [
      ['a', '{"x":1}'],
      ['b', 'one'],
      ['b', 'two'],
    ];
    const values = ['{"n":1}', 'text', '12', '{broken', Buffer.from([0, 1, 255]), null, ''];
    await produce(
      context.cluster,
      topic,
      values.map((value) => ({ key: 'k', value, headers })),
    );
    const seenBy = async (options) => {
      const seen = [];
      const fields = ({ topic, partition, offset, timestamp, key, value, headers }) => [
        topic,
        partition,
        offset,
        timestamp,
        key,
        value,
        headers,
      ];
      const handler = (payload, ctx) => {
        seen.push([
          payload === ctx.getMessage() ? 'the message' : payload,
          fields(ctx.getMessage()),
          ctx.getPartition(),
        ]);
      };
      const app = await createApp(EventPattern(topic), handler, options);
      await app.listen();
      await waitFor(() => seen.length === values.length).finally(() => app.close());
      return seen;
    };
    expect(await seenBy(keylane(context.name()))).toEqual(await seenBy(nestsOwn(context.brokers, context.name())));
  });

  it('is swapped in and back under load, in the same group', { timeout: 300_000 }, async () => {
    const [topic, groupId] = [await context.topic(8), context.name()];
    const own = async (work) => {
      const app = await createApp(
        EventPattern(topic),
        (value) => work.handle(value),
        nestsOwn(context.brokers, groupId),
      );
      await app.listen();
      const [, consumer] = app.unwrap();
      consumer.on(consumer.events.GROUP_JOIN, work.assigned);
      return { stop: () => app.close() };
    };
    const ours = async (work) => {
      const app = await createApp(EventPattern(topic), (value) => work.handle(value, 150), keylane(groupId));
      app.on('assigned', work.assigned);
      await app.listen();
      return { stop: () => app.close() };
    };
    const report = await rollingDeploy(context.cluster, topic, `${groupId}-server`, [own, ours, own]);
    expect(report).toMatchObject({ lost: 0, outOfOrder: 0, examples: [], handled: report.sent });
  });
});
