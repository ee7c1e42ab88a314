import { expect, it } from 'vitest';
import { runCampaign } from '../../scripts/faults/campaign.js';
import { FAULTS } from '../../scripts/faults/faults.js';
import { describeJava } from '../support/kafka.js';

describeJava('the fault campaign', () => {
  it('keeps every guarantee through each kind of fault', { timeout: 900_000 }, async () => {
    const { problems, directory, rounds, report } = await runCampaign({
      faults: 0,
      records: 20_000,
      minutes: 0,
      recordsPerSecond: 1000,
      seed: 1,
      kafkaVersion: process.env.KAFKA_VERSION,
    });
    expect(problems, `npm run faults -- --seed 1; see ${directory}`).toEqual([]);
    const kinds = new Set(rounds.flatMap(({ faults }) => faults));
    expect(kinds).toEqual(new Set(Object.keys(FAULTS)));
    expect(report.handled).toBeGreaterThanOrEqual(20_000);
  });
});
