import { afterAll, describe } from 'vitest';
import { produce, range, startConsumer } from '../consumer/support.js';
import { describeOnKafka } from '../support/clusters.js';
import { testDocExamples } from '../support/doc-examples.js';
import { waitFor } from '../support/helpers.js';

describeOnKafka('the pages on operating', (context) => {
  function withOwnNames() {
    const [topic, group] = [context.name('orders'), context.name('billing')];
    return {
      topic,
      group,
      rewrite: (text) => text.replaceAll('orders', topic).replaceAll('billing', group),
      env: () => ({ KAFKA_BROKERS: context.brokers.join(',') }),
    };
  }

  describe('in an incident', () => {
    const { topic, group, rewrite, env } = withOwnNames();
    let consumer;
    afterAll(() => consumer?.stop());
    testDocExamples('docs/runbook.md', {
      rewrite: (text) => rewrite(text).replace(/^keylane lag .*/, `$& | sed 's/${topic}/orders/; s/${group}/billing/'`),
      get env() {
        return env();
      },
      async prepare() {
        await context.cluster.createTopic(topic, { partitions: 1 });
        await produce(
          context.cluster,
          topic,
          range(1000).map((i) => ({ key: i % 400 === 41 ? 'cus-7' : `k${i}` })),
        );
        consumer = await startConsumer(context.cluster, {
          topic,
          group,
          deadLetter: { topic: `${topic}-dead`, afterAttempts: 1000 },
          eachRecord: ({ version }) => version.offset === 41 && Promise.reject(new Error('card declined')),
        });
        await waitFor(() => consumer.stats().handled === 997);
      },
    });
  });

  for (const page of ['moving-from-kafkajs', 'nest']) {
    const { topic, group, rewrite, env } = withOwnNames();
    const nestApp = `
      import { Controller, Module } from '@nestjs/common';
      import { EventPattern } from '@nestjs/microservices';
      class Orders { handle() {} }
      EventPattern('${topic}')(Orders.prototype, 'handle', Object.getOwnPropertyDescriptor(Orders.prototype, 'handle')!);
      Controller()(Orders);
      class AppModule {}
      Module({ controllers: [Orders] })(AppModule);`;
    testDocExamples(`docs/${page}.md`, {
      prelude: page === 'nest' ? nestApp : 'const charge = (key: Buffer | null, value: Buffer | null) => {};',
      rewrite: (text) =>
        rewrite(text).replace(
          /strategy\.group(.*)/,
          `strategy.group.replace('${group}', 'billing')$1\nawait app.close();`,
        ),
      get env() {
        return env();
      },
      prepare: () => context.cluster.createTopic(topic, { partitions: 1 }),
    });
  }
});
