import { expect, it } from 'vitest';
import { startProcess } from '../support/cli.js';
import { describeOnBoth } from '../support/clusters.js';

it('type-checks the examples against the built package', async () => {
  const result = await startProcess('node_modules/.bin/tsc', ['-p', 'examples']).finished;
  expect(result).toMatchObject({ exitCode: 0, stdout: '' });
});

describeOnBoth('examples', (context) => {
  async function run(name) {
    const env = { KAFKA_BROKERS: context.brokers.join(',') || undefined };
    const result = await startProcess(process.execPath, ['--import', 'tsx', `examples/${name}.ts`], { env }).finished;
    expect(result.exitCode, result.stderr).toBe(0);
    return result.stdout;
  }

  it('spreads the 30% customer and keeps each order in order', async () => {
    const output = await run('orders');
    const [before, after] = output.match(/\d+(?=%)/g).map(Number);
    expect(before).toBeGreaterThan(30);
    expect(after).toBeLessThan(12);
    expect(output).toContain('2000 of 2000 orders');
  });

  it('coalesces pings and re-keys whole rides by city', async () => {
    const output = await run('rides');
    const [events, records] = output.match(/\d+/g).map(Number);
    expect(records).toBeLessThan(events / 2);
    expect(output.match(/: 10 rides started/g)).toHaveLength(3);
  });

  it("keeps order across a customer's accounts", async () => {
    const output = await run('bank');
    expect(output).toContain('Partition 0 holds only: clearing.');
    expect(output).toContain('50 of 50 balances are right, with 0 overdrafts');
  });
});
