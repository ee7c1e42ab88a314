import { sleep } from '../../clock.js';
import type { Cluster } from '../../cluster/port.js';
import { KeylaneError, messageOf } from '../../errors.js';
import { samePlan } from '../../partitioning/plan/index.js';
import type { ControlLog } from '../control/control-log.js';
import type { OutcomeRecord } from '../control/records.js';
import { type Cut, cutOf, offsetsOf, partitionsOf } from '../cut.js';
import type { OpenChange, StreamHistory } from '../history.js';
import { leaseWaitMs } from '../lease.js';
import { refuseForeignWritesSince } from './foreign-writers.js';
import type { ApplySettings } from './options.js';
import { changeOpen, type Proposal, placesKeysAlike } from './proposal.js';
import { cutReader } from './read-cut.js';
import { groupsBehind } from './reading-groups.js';
import { nameGroups, refusal } from './refusal.js';

const DRAIN_POLL_MS = 100;

/** Takes the stream from `from` to `to`: prepare, wait out the leases, cut, commit. A failure on the way aborts. */
export async function changePlan(cluster: Cluster, proposal: Proposal, settings: ApplySettings): Promise<void> {
  const { log, to } = proposal;
  const history = await prepare(cluster, proposal, settings);
  const { open, revision } = history;
  if (!open) return;
  let cut: Cut;
  try {
    cut = await findCut(cluster, proposal, history, open, settings);
  } catch (error) {
    settings.onProgress({ step: 'aborting' });
    const outcome = await decide(log, { type: 'ABORT', after: revision }).catch(() => undefined);
    if (outcome === 'COMMIT') return;
    throw stoppedBy(error, outcome === 'ABORT');
  }
  settings.onProgress({ step: 'committing' });
  const outcome = await decide(log, { type: 'COMMIT', after: revision, cut }).catch((error) => {
    throw stoppedBy(error, false);
  });
  if (outcome === 'COMMIT') return;
  throw refusal(
    'CHANGE_ABORTED',
    `Another operator aborted the change, so stream "${to.plan.stream}" keeps its plan.`,
    'Apply the plan again if it is still wanted.',
  );
}

/** Writes an outcome and returns the one that took effect, which is the first in the log. */
export async function decide(log: ControlLog, record: OutcomeRecord): Promise<OutcomeRecord['type'] | undefined> {
  await log.append(record);
  return (await log.readExisting()).outcomeOf(record.after);
}

function stoppedBy(cause: unknown, isUndone: boolean): KeylaneError {
  const state = isUndone
    ? 'The change is undone, and the stream keeps its plan.'
    : 'The change may still be open, with moving keys held: apply the plan again, or use --abort.';
  const code = cause instanceof KeylaneError ? cause.code : 'CHANGE_ABORTED';
  return new KeylaneError(`${messageOf(cause)} ${state}`, { code, cause });
}

export function checkInterrupt({ signal }: ApplySettings): void {
  if (signal?.aborted) throw new KeylaneError('Applying the plan was interrupted.', { code: 'CHANGE_ABORTED' });
}

/** Leaves the change open, unless another operator has already put the same plan in force. */
async function prepare(cluster: Cluster, { log, from, to }: Proposal, settings: ApplySettings): Promise<StreamHistory> {
  const history = await log.readExisting();
  if (!history.open && samePlan(history.plan, from.plan)) {
    const after = history.revision;
    const partitions = partitionsOf(await cluster.describeTopics([...history.extents.keys()]));
    const floor = cutOf(await cluster.listOffsets(partitions, 'latest', 'uncommitted'));
    checkInterrupt(settings);
    await log
      .append({ type: 'PREPARE', after, plan: to.plan, floor })
      .then(() => log.read())
      .catch((error) => Promise.reject(stoppedBy(error, false)));
  }
  const { stream } = to.plan;
  if (history.open && !samePlan(history.open.router.plan, to.plan)) throw changeOpen(stream);
  if (samePlan(history.plan, history.open ? from.plan : to.plan)) return history;
  throw refusal(
    'CONCURRENT_CHANGE',
    `Another operator acted on stream "${stream}" meanwhile, and this plan was not applied.`,
    `See "keylane status ${stream}", and apply it again if it is still wanted.`,
  );
}

async function findCut(
  cluster: Cluster,
  proposal: Proposal,
  history: StreamHistory,
  { floor }: OpenChange,
  settings: ApplySettings,
): Promise<Cut> {
  const { clock } = cluster;
  const watchWriters = async (): Promise<void> => {
    if (placesKeysAlike(proposal.from, proposal.to)) return;
    await sleep(clock, history.leaseMs * 0.7, settings.signal);
    await refuseForeignWritesSince(cluster, proposal.ranges, floor);
  };
  settings.onProgress({ step: 'holding' });
  const [readCut] = await Promise.all([
    cutReader(cluster, [...history.extents.keys()], floor),
    sleep(clock, leaseWaitMs(history.leaseMs), settings.signal),
    watchWriters(),
  ]);
  checkInterrupt(settings);
  settings.onProgress({ step: 'cutting' });
  const cut = await readCut();
  await drainGroups(cluster, proposal, cut, settings);
  return cut;
}

async function drainGroups(cluster: Cluster, { draining }: Proposal, cut: Cut, settings: ApplySettings): Promise<void> {
  const { clock } = cluster;
  const deadlineMs = clock.monotonicMs() + settings.drainTimeoutMs;
  for (;;) {
    checkInterrupt(settings);
    const { groups, recordsLeft } = await groupsBehind(cluster, draining, offsetsOf(cut));
    if (groups.length === 0) return;
    if (clock.monotonicMs() >= deadlineMs) {
      throw refusal(
        'DRAIN_TIMEOUT',
        `After ${settings.drainTimeoutMs / 1000} s, ${nameGroups(groups)} still had ${recordsLeft} records to commit below the cut.`,
        'Let the consumers catch up first, or raise --drain-timeout (drainTimeoutMs).',
      );
    }
    settings.onProgress({ step: 'draining', groups, recordsLeft });
    await sleep(clock, DRAIN_POLL_MS, settings.signal);
  }
}
