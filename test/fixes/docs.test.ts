import { testDocExamples } from '../support/doc-examples.js';
import { describeWithPostgres } from './postgres.js';

const prelude = `
import pg from 'pg';
import { memoryCluster } from 'keylane/testing';
import { runUntilHandled } from '../../examples/setting.js';
const cluster = memoryCluster();
const pool = new pg.Pool({ allowExitOnIdle: true });
`;

describeWithPostgres('the page on hot keys', (database) => {
  testDocExamples('docs/hot-keys.md', {
    prelude,
    get env() {
      return database.env;
    },
  });
});
