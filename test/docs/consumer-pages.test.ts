import { testDocExamples } from '../support/doc-examples.js';

testDocExamples('docs/consumer.md');
testDocExamples('docs/failures.md');
