import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from '../support/cli.js';
import { testDocExamples } from '../support/doc-examples.js';

testDocExamples('docs/rehearse.md', {
  prepare: (directory) => symlinkSync(join(PROJECT_ROOT, 'examples'), join(directory, 'examples')),
});
testDocExamples('docs/testing.md');
