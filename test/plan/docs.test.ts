import { describeOnKafka } from '../support/clusters.js';
import { testDocExamples } from '../support/doc-examples.js';

describeOnKafka('the page on plans', (context) => {
  const stream = context.name('orders');
  testDocExamples('docs/plans.md', {
    rewrite: (code) => code.replace('stream: orders', `stream: ${stream}`),
    get env() {
      return { KAFKA_BROKERS: context.brokers.join(',') };
    },
  });
});
