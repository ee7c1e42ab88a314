import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { testDocExamples } from '../support/doc-examples.js';

describeOnKafka('the README', (kafka) => {
  const name = kafka.name();
  testDocExamples('README.md', {
    prepare: (directory) => symlinkSync(join(PROJECT_ROOT, 'examples'), join(directory, 'examples')),
    rewrite: (code) =>
      code
        .replace("['localhost:9092']", JSON.stringify(kafka.brokers))
        .replaceAll(/'orders'|'billing'/g, `'${name}'`)
        .replace(/console\.log\(.*/, "$& process.kill(process.pid, 'SIGTERM');"),
  });
});
