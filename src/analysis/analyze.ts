import { KeylaneError } from '../errors.js';
import { schemeNamed } from '../partitioning/schemes.js';
import type { Traffic } from '../traffic/types.js';
import { fallbackKeys } from './choice.js';
import { countTraffic, discoverCandidates } from './counting/index.js';
import { EvictedLoads } from './hashed-keys.js';
import { type Analysis, judge } from './judge.js';
import { type AnalyzeOptions, settleAssumptions } from './options.js';
import { PlanLoad } from './plan-load.js';

export type { Analysis };

/** The keys to report on. A plan's key is among them, after the key that it replaces. */
function givenKeys(traffic: Traffic, { keys = [], orderBy, withPlan }: AnalyzeOptions): string[] {
  const planned = withPlan?.key;
  if (withPlan && !planned && keys.length === 0 && !traffic.hasOwnKeys) {
    throw new KeylaneError(
      'The plan does not say which field is the key. Name it with --key, or add "key" to the plan.',
      {
        code: 'NO_KEY',
      },
    );
  }
  const replaced = traffic.hasOwnKeys ? '@key' : planned?.[0];
  const unnamed = () => (withPlan && replaced ? [replaced] : discoverCandidates(traffic, orderBy));
  return [...new Set([...(keys.length > 0 ? keys : unnamed()), ...(planned ? [planned.join('+')] : [])])];
}

/** Reads the traffic once, and judges each candidate key. */
export async function analyze(traffic: Traffic, options: AnalyzeOptions): Promise<Analysis> {
  const { orderBy, time, withPlan, maxKeys, maxSampledRows, onProgress } = options;
  const keys = givenKeys(traffic, options);
  const candidates = [...keys, ...fallbackKeys(keys, orderBy, traffic)];
  const expected = settleAssumptions(options, { partitions: traffic.partitions });
  const evicted = candidates.map(
    () => new EvictedLoads(schemeNamed(expected.partitioner.value), expected.partitions.value, options.resizeTo),
  );
  const planLoad = withPlan && new PlanLoad(withPlan);
  const planIndex = withPlan?.key ? keys.indexOf(withPlan.key.join('+')) : 0;

  const counts = await countTraffic(traffic, {
    ...{ candidates, orderBy, time, maxKeys, maxSampledRows, onProgress },
    onEvicted(candidate, lost) {
      evicted[candidate].add(lost);
      if (candidate === planIndex) planLoad?.add(lost);
    },
  });
  if (counts.records === 0) {
    throw new KeylaneError(`There are no records in ${traffic.name}, so there is nothing to analyze.`, {
      code: 'NO_RECORDS',
    });
  }
  if (counts.orderBy?.entities === 0) {
    throw new KeylaneError(
      `No record has a value for ${orderBy}, so its order cannot be checked. Name another field with --order-by.`,
      {
        code: 'NO_ENTITY',
      },
    );
  }
  planLoad?.add(counts.candidates[planIndex].keys);
  const planned = planLoad && { load: planLoad, candidate: planIndex };
  return judge({ counts, reported: keys.length, evicted, planned }, options);
}
