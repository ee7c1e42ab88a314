import { expect, it } from 'vitest';
import { createProducer } from '../../src/producer/index.js';
import { seededRandom } from '../../src/random.js';
import { describeOnKafka } from '../support/clusters.js';
import { describeJava } from '../support/kafka.js';
import { range } from './helpers.js';
import { sendWithJava } from './other-producers.js';

describeOnKafka('placement', (t) => {
  describeJava("beside Apache's producer", () => {
    it('picks the same partitions for 1,000 keys', async () => {
      const random = seededRandom(1);
      const randomBytes = () => Buffer.from(range(1 + Math.floor(random() * 40)).map(() => random() * 256));
      const keys = ['', 'café', '東京', '😀', ...range(496).map((n) => `order-${n}`), ...range(500).map(randomBytes)];
      const records = keys.map((key) => ({ key, value: 'v' }));
      const topic = await t.topic(12);
      const producer = createProducer(t.cluster, { topic });
      const ours = (await producer.sendBatch(records)).map((at) => at.partition);
      await producer.close();
      expect(ours).toEqual(await sendWithJava(t.brokers, topic, records));
      expect(new Set(ours).size).toBe(12);
    });
  });
});
