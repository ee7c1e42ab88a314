import fc from 'fast-check';
import { spellPlanKey } from '../../src/partitioning/plan/index.js';

// A failure prints its seed and path; FAST_CHECK_SEED tries another.
fc.configureGlobal({ seed: Number(process.env.FAST_CHECK_SEED ?? 1) });

const AWKWARD = [
  '',
  '007',
  '1e3',
  'no',
  'null',
  '~',
  'a|b',
  'a\\',
  'key:3',
  'hex:00',
  '__proto__',
  '<<',
  ' x ',
  '# x',
  '*a',
  'partitions',
];

export const keyBytes = fc.oneof(
  fc.constantFrom(...AWKWARD).map((text) => Buffer.from(text)),
  fc.string({ unit: 'binary', maxLength: 8 }).map((text) => Buffer.from(text)),
  fc.string({ maxLength: 8 }).map((text) => Buffer.from(text)),
  fc.uint8Array({ maxLength: 8 }).map((bytes) => Buffer.from(bytes)),
);

const named = (values) =>
  fc.array(fc.tuple(keyBytes.map(spellPlanKey), values), { maxLength: 3 }).map(Object.fromEntries);

export const plans = fc.record({
  stream: fc.constant('orders'),
  partitions: fc.integer({ min: 4, max: 30 }),
  partitioner: fc.constantFrom('java', 'librdkafka-consistent', 'sarama', 'kafkajs-legacy', 'kafka-node-keyed'),
  tenants: named(fc.record({ partitions: fc.integer({ min: 4, max: 9 }) })),
  salt: named(fc.integer({ min: 2, max: 4 })),
});
