import { expect, it } from 'vitest';
import { createConsumer } from '../../src/consumer/index.js';
import { memoryCluster } from '../../src/testing/index.js';

const consumerWith = (options) =>
  createConsumer(memoryCluster(), { topic: 't', group: 'g', eachRecord() {}, ...options });

it.each([
  [{ deadLetter: { topic: 'dead', attempts: 3 } }, 'deadLetter must be { topic, afterAttempts }'],
  [{ orderBy: async () => 'order' }, 'a function that is not async'],
  [{ stopOnSignals: ['sigterm'] }, "such as ['SIGTERM']"],
])('refuses the option %j, which would do nothing', (options, message) => {
  expect(() => consumerWith(options)).toThrow(message);
});

it("refuses partitions and offsets in KafkaJS's shapes", async () => {
  const consumer = consumerWith();
  expect(() => consumer.pause([{ topic: 't' }])).toThrow('partitions[0].partition must be a whole number');
  expect(() => consumer.resume({ topic: 't', partition: 0 })).toThrow('a list of { topic, partition }');
  await expect(consumer.skip({ topic: 't', partition: 0, offset: '41' })).rejects.toThrow('at.offset must be');
});
