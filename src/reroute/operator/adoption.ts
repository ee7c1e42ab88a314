import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from '../../cluster/port.js';
import type { OffsetRange } from '../../cluster/read-ranges.js';
import { parseJson } from '../../consumer/selectors.js';
import { type CheckedPlan, checkPlan } from '../../partitioning/plan/index.js';
import { SCHEMES } from '../../partitioning/schemes.js';
import { UNKNOWN_PARTITIONER, UNVERIFIED_PARTITIONER } from '../names.js';
import { keyFromFields } from '../record-key.js';
import { edgesOf, visitRecords } from './topic-sample.js';

function isMadeFrom(fields: readonly string[], key: Buffer, value: Buffer | null): boolean {
  try {
    return keyFromFields(fields, parseJson(value)).equals(key);
  } catch {
    return false;
  }
}

/**
 * The plan that describes where an existing topic's records are. Whatever else the wanted plan says is then a change.
 * The oldest records are sampled too, since they show an earlier resize.
 */
export async function planOfTopic(
  cluster: Cluster,
  wanted: CheckedPlan,
  ranges: readonly OffsetRange[],
): Promise<CheckedPlan> {
  const partitions = ranges.length;
  if (partitions === wanted.partitions && ranges.every(({ to }) => to === 0)) return wanted;
  let schemes = SCHEMES;
  let fields = wanted.key;
  let hasKeys = false;
  for (const edge of ['first', 'last'] as const) {
    await visitRecords(cluster, edgesOf(ranges, edge), ({ key, value }, { partition }) => {
      if (key === null) return;
      hasKeys = true;
      schemes = schemes.filter(
        ({ places, hash, reduce }) => !places(key) || reduce(hash(key), partitions) === partition,
      );
      if (fields && value !== null && !isMadeFrom(fields, key, value)) fields = undefined;
    });
  }
  // Only producers have a custom function, so no sample shows that it wrote the topic. Were it taken on trust, keys
  // that it places elsewhere would move without a cut.
  const fitsAnyway =
    !hasKeys || partitions === 1 || isDeepStrictEqual(wanted.partitioner, { custom: UNKNOWN_PARTITIONER });
  const fits = fitsAnyway || schemes.some(({ name }) => name === wanted.partitioner);
  const partitioner = fits ? wanted.partitioner : (schemes[0]?.name ?? { custom: UNVERIFIED_PARTITIONER });
  return checkPlan({ ...wanted, partitions, partitioner, key: fields, tenants: {}, salt: {} });
}
