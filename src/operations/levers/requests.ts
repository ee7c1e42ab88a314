import { randomUUID } from 'node:crypto';
import { sleep } from '../../clock.js';
import type { Cluster, TopicPartition } from '../../cluster/port.js';
import type { Lever, LeverReply, LeverRequest, Trace } from '../../consumer/levers/format.js';
import { LeverLog } from '../../consumer/levers/lever-log.js';
import { partitionId } from '../../consumer/owned-partition.js';
import { formatCoordinate, formatPartition, KeylaneError, type RecordCoordinate } from '../../errors.js';
import { checkText, invalidOption } from '../../option-checks.js';

export interface LeverOptions extends Trace {
  readonly group: string;
  /** How long to wait for the member's answer. Default 30,000, at most 60,000. */
  readonly timeoutMs?: number;
}

export const LEVER_OPTIONS = ['group', 'by', 'reason', 'timeoutMs', 'dryRun', 'confirm'];

const DEFAULT_TIMEOUT_MS = 30_000;
/** Half a request's lifetime. The rest allows for clocks that differ. */
const MAX_TIMEOUT_MS = 60_000;
const POLL_MS = 100;

export function checkLeverOptions({ group, by, reason, timeoutMs = DEFAULT_TIMEOUT_MS }: LeverOptions): void {
  checkText('group', group);
  if (by !== undefined) checkText('by', by);
  if (reason !== undefined) checkText('reason', reason);
  if (!(timeoutMs >= 1 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw invalidOption('The time-out', `from 1 to ${MAX_TIMEOUT_MS} milliseconds`, timeoutMs);
  }
}

/** Waits out a rebalance, during which Kafka does not say who has what. */
async function findOwners(
  cluster: Cluster,
  group: string,
  partitions: readonly TopicPartition[],
  deadlineMs: number,
): Promise<string[]> {
  for (; ; await sleep(cluster.clock, POLL_MS)) {
    const { members } = await cluster.describeGroup(group);
    const owners = new Map(members.flatMap((m) => m.partitions.map((at) => [partitionId(at), m.memberId] as const)));
    const unowned = partitions.find((at) => !owners.has(partitionId(at)));
    if (!unowned) return partitions.map((at) => owners.get(partitionId(at)) as string);
    if (members.length > 0 && cluster.clock.monotonicMs() < deadlineMs) continue;
    const message = `No member of group ${group} holds ${formatPartition(unowned)}, so nothing was changed. Try again once "keylane lag" shows one.`;
    throw new KeylaneError(message, { code: 'NOT_ASSIGNED' });
  }
}

/** Asks each partition's owner to pull the lever. Replies are in the order of `places`. */
export async function askOwners(
  cluster: Cluster,
  lever: Lever,
  places: readonly RecordCoordinate[],
  { group, by, reason, timeoutMs = DEFAULT_TIMEOUT_MS }: LeverOptions,
): Promise<LeverReply[]> {
  const { clock } = cluster;
  const log = new LeverLog(cluster, group);
  await log.ensure();
  await log.readNew('latest');
  const deadlineMs = clock.monotonicMs() + timeoutMs;
  const owners = await findOwners(cluster, group, places, deadlineMs);
  const requests = places.map(
    (at, index): LeverRequest => ({
      type: 'request',
      id: randomUUID(),
      lever,
      at,
      memberId: owners[index],
      by,
      reason,
    }),
  );
  await log.append(requests);

  const replies = new Map<string, LeverReply>();
  for (; ; await sleep(clock, POLL_MS)) {
    for (const entry of await log.readNew('earliest')) if (entry.type === 'reply') replies.set(entry.id, entry);
    const open = requests.filter(({ id }) => !replies.has(id));
    if (open.length === 0) return requests.map(({ id }) => replies.get(id) as LeverReply);
    if (clock.monotonicMs() < deadlineMs) continue;
    await log.append(open.map(({ id }) => ({ type: 'withdrawal', id })));
    throw new KeylaneError(
      `${formatCoordinate(open[0].at)}: member ${open[0].memberId} did not answer in time, and the request is withdrawn. ` +
        `The member may have left, may have no unfinished work, or may lack the rights to read and write ${log.topic}. ` +
        'Run "keylane lag" to see whether it acted.',
      { code: 'LEVER_UNANSWERED', at: open[0].at },
    );
  }
}
