import { expect, it } from 'vitest';
import { runCliJson } from '../support/cli.js';
import { describeOnKafka } from '../support/clusters.js';
import { describeShared, sharedPath } from '../support/helpers.js';
import { scratchFiles } from '../traffic/support.js';

const save = scratchFiles();
const RECORDS = 20_000;

describeShared('the plan for the retail data', () => {
  describeOnKafka('applied and rehearsed', (context) => {
    it('is applied once, and loses and reorders nothing', { timeout: 400_000 }, async () => {
      const plan = save('', 'retail.yaml');
      const today = [
        sharedPath('data/online-retail.csv.gz'),
        '--key',
        'Country',
        '--order-by',
        'InvoiceNo',
        '--partitions',
        '12',
      ];
      const run = (...args) => runCliJson([...args, '--brokers', context.brokers.join(',')], { timeoutMs: 300_000 });
      await runCliJson(['analyze', ...today, '--plan', plan, '--stream', context.name('retail')]);
      expect(await run('apply', plan, '--yes')).toMatchObject({ action: 'create' });
      expect(await run('apply', plan, '--yes')).toMatchObject({ action: 'none' });
      const rehearsal = await run(
        'rehearse',
        ...today,
        '--with-plan',
        plan,
        '--limit',
        String(RECORDS),
        '--handler-ms',
        '1',
      );
      expect(rehearsal).toMatchObject({ sent: RECORDS, handled: RECORDS, lost: 0, outOfOrder: 0 });
    });
  });
});
