import { expect, it } from 'vitest';
import { sleep } from '../../src/clock.js';
import { applyPlan, createProducer } from '../../src/index.js';
import { simulate, valuesOf } from './helpers.js';

it('routes no send of a stream before its serializer has answered, even as the plan is read', () =>
  simulate(async ({ clock, cluster }) => {
    await applyPlan(cluster, { stream: 's', partitions: 1 });
    const serialize = (text) =>
      text === 'slow' ? sleep(clock, 5000).then(() => Buffer.from(text)) : Buffer.from(text);
    const producer = createProducer<string, string>(cluster, { stream: 's', valueSerializer: { serialize } });
    const values = ['first', 'slow', 'last'];
    await Promise.all(values.map((value) => producer.send({ key: 'k', value })));
    await producer.close();
    expect(valuesOf(cluster.records({ topic: 's', partition: 0 }))).toEqual(values);
  }));
