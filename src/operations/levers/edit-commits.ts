import type { Commit } from '../../cluster/group-port.js';
import type { Cluster } from '../../cluster/port.js';
import type { Lever } from '../../consumer/levers/format.js';
import { LeverLog } from '../../consumer/levers/lever-log.js';
import { partitionId } from '../../consumer/owned-partition.js';
import { KeylaneError, type RecordCoordinate } from '../../errors.js';
import { overwriteCommits } from '../groups.js';
import type { LeverOptions } from './requests.js';

export interface Edit {
  readonly at: RecordCoordinate;
  readonly before: Commit;
  readonly after: Commit;
}

/** Pulls a lever for a group that has no member to do it. */
export async function editCommits(
  cluster: Cluster,
  lever: Lever,
  edits: readonly Edit[],
  { group, by, reason }: LeverOptions,
): Promise<void> {
  const log = new LeverLog(cluster, group);
  await log.ensure();
  // A crashing member may have come and gone while the operator read the effect.
  const commits = new Map((await cluster.readCommits(group)).map((commit) => [partitionId(commit), commit]));
  for (const { before } of edits) {
    const now = commits.get(partitionId(before));
    if (now?.offset === before.offset && now.metadata === before.metadata) continue;
    throw new KeylaneError(`Group ${group} has committed meanwhile, so nothing was changed. Try again.`, {
      code: 'GROUP_MOVED',
    });
  }
  await overwriteCommits(
    cluster,
    group,
    edits.map(({ after }) => after),
  );
  await log.append(edits.map(({ at }) => ({ type: 'edit', lever, at, by, reason })));
}
