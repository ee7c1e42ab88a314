import { expect, test } from 'vitest';
import { startProcess } from '../support/cli.js';

test('npm start analyzes the example data and rehearses the verdict, with no broker', async () => {
  const env = { KAFKA_BROKERS: 'not a broker' };
  const { exitCode, stdout } = await startProcess('npm', ['start'], { env }).finished;
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(
    /nycflights13.*keylane analyze.*tailnum.*handled 20,000 records: none lost, none out of order/s,
  );
});
