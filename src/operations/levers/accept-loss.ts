import type { Commit } from '../../cluster/group-port.js';
import type { Cluster, TopicPartition } from '../../cluster/port.js';
import { encodeCheckpoint } from '../../consumer/checkpoint/format.js';
import { checkPartitions } from '../../consumer/coordinates.js';
import { partitionId, plainPartition } from '../../consumer/owned-partition.js';
import { formatPartition, KeylaneError } from '../../errors.js';
import { checkOptionNames } from '../../option-checks.js';
import { Finished } from '../finished.js';
import { type Consent, carryOut, type Outcome, readExistingGroup } from '../groups.js';
import { editCommits } from './edit-commits.js';
import { askOwners, checkLeverOptions, LEVER_OPTIONS, type LeverOptions } from './requests.js';

export interface Loss extends TopicPartition {
  /** `expired`: the offsets from `committed` up to `resumeAt` are gone. `truncated`: the log ends below `committed`. */
  readonly cause: 'expired' | 'truncated';
  readonly committed: number;
  readonly resumeAt: number;
}

export interface LossEffect {
  readonly group: string;
  readonly losses: readonly Loss[];
  readonly running: boolean;
}

export interface AcceptLossOptions extends LeverOptions, Consent<LossEffect> {
  /** Default: every partition that has lost records. */
  readonly partitions?: readonly TopicPartition[];
}

async function findLosses(cluster: Cluster, commits: readonly Commit[]): Promise<(readonly [Loss, Commit])[]> {
  const [starts, ends] = await Promise.all([
    cluster.listOffsets(commits, 'earliest'),
    cluster.listOffsets(commits, 'latest', 'uncommitted'),
  ]);
  return commits.flatMap((commit, index) => {
    const resumeAt = starts[index].offset;
    const isTruncated = new Finished(commit).checkpoint.end > ends[index].offset;
    if (commit.offset >= resumeAt && !isTruncated) return [];
    const cause = isTruncated ? 'truncated' : 'expired';
    return [[{ ...plainPartition(commit), cause, committed: commit.offset, resumeAt }, commit] as const];
  });
}

/** What is finished beyond the loss stays finished. */
function commitAfter({ cause, resumeAt: offset }: Loss, commit: Commit): Commit {
  const { checkpoint, isKeylane } = new Finished(commit);
  if (!isKeylane || cause === 'truncated') return { ...commit, offset, metadata: '' };
  const cursors = new Map([...checkpoint.cursors].map(([hash, cursor]) => [hash, Math.max(cursor, offset)]));
  const end = Math.max(checkpoint.end, offset);
  return { ...commit, offset, metadata: encodeCheckpoint({ ...checkpoint, offset, end, cursors }) };
}

/** Lets a group go on from the earliest record of partitions whose unfinished records are gone. */
export async function acceptLoss(cluster: Cluster, options: AcceptLossOptions): Promise<Outcome<LossEffect>> {
  checkOptionNames('acceptLoss', options, ['partitions', ...LEVER_OPTIONS]);
  checkLeverOptions(options);
  const { group } = options;
  const partitions = checkPartitions(options.partitions);
  const { members, commits } = await readExistingGroup(cluster, group);
  const wanted = partitions && new Set(partitions.map(partitionId));
  const found = await findLosses(
    cluster,
    commits.filter((commit) => wanted?.has(partitionId(commit)) ?? true),
  );
  const losses = found.map(([loss]) => loss);
  const intact = partitions?.find((at) => !losses.some((loss) => partitionId(loss) === partitionId(at)));
  if (intact || losses.length === 0) {
    const place = intact ? ` on ${formatPartition(intact)}` : '';
    throw new KeylaneError(`Group ${group} has lost no records${place}, so there is nothing to accept.`, {
      code: 'NO_LOSS',
    });
  }

  const running = members.length > 0;
  const places = losses.map((loss) => ({ ...plainPartition(loss), offset: loss.committed }));
  return carryOut({ group, losses, running }, options, async () => {
    if (!running) {
      const edits = found.map(([loss, before], index) => ({
        at: places[index],
        before,
        after: commitAfter(loss, before),
      }));
      return editCommits(cluster, 'accept-loss', edits, options);
    }
    const refusals = (await askOwners(cluster, 'accept-loss', places, options)).flatMap(({ refusal }) => refusal ?? []);
    if (refusals.length === 0) return;
    const [{ code, message }] = refusals;
    const why = code === 'NOT_STOPPED' ? ' Its member still has those records in memory.' : '';
    const others = ` The loss was accepted on ${losses.length - refusals.length} of ${losses.length} partitions.`;
    throw new KeylaneError(message + why + (losses.length > 1 ? others : ''), { code });
  });
}
