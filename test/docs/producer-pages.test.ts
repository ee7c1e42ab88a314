import { testDocExamples } from '../support/doc-examples.js';

for (const page of ['producer', 'partitioning', 'serializers', 'audit']) testDocExamples(`docs/${page}.md`);
