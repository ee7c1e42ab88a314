import type { Cluster } from '../../cluster/port.js';
import { checkText } from '../../option-checks.js';
import { type Plan, samePlan } from '../../partitioning/plan/index.js';
import { ControlLog } from '../control/control-log.js';
import { changePlan, checkInterrupt, decide } from './change.js';
import { endsOf } from './foreign-writers.js';
import { type ApplyOptions, type ApplySettings, applySettings } from './options.js';
import { type ApplyAction, type Proposal, propose } from './proposal.js';
import { refusal } from './refusal.js';
import { provideControlTopic, provideTopics } from './topics.js';

export interface ApplyResult {
  readonly stream: string;
  /** `none`: the plan was already in force. */
  readonly action: ApplyAction;
  /** The epoch now in force. A new stream starts at 0. */
  readonly epoch: number;
}

/**
 * Creates the stream, adopts a topic of its name, or changes it live, and resolves once the plan is in force. What it
 * cannot make safe it refuses before it creates anything. After a crash, calling it again finishes the work.
 */
export async function applyPlan(cluster: Cluster, plan: Plan, options?: ApplyOptions): Promise<ApplyResult> {
  const settings = applySettings(options);
  return carryOut(cluster, await propose(cluster, plan, settings), settings);
}

export async function carryOut(cluster: Cluster, proposal: Proposal, settings: ApplySettings): Promise<ApplyResult> {
  const { action, log, to } = proposal;
  if (action !== 'none') {
    // A change that is already open goes on, to be undone.
    if (action !== 'finish') checkInterrupt(settings);
    settings.onProgress({ step: 'provisioning' });
    // An adopted topic becomes a stream before it grows: a second run must still find the count that its keys were placed by.
    if (action === 'create' || action === 'adopt') await initialise(cluster, proposal);
  }
  if (proposal.isChange) {
    // Before the change opens, so that moving keys do not wait for the controller.
    await provideTopics(cluster, to);
    await changePlan(cluster, proposal, settings);
  }
  return { stream: log.stream, action, epoch: (await log.readExisting()).current.number };
}

async function initialise(cluster: Cluster, proposal: Proposal): Promise<void> {
  const { log, from, to, ranges, isChange, leaseMs } = proposal;
  if (!isChange) await provideTopics(cluster, to);
  await provideControlTopic(cluster, from.plan);
  await log.append({ type: 'INIT', plan: from.plan, leaseMs, adopted: endsOf(ranges) });
  const { plan } = await log.readExisting();
  if (samePlan(plan, from.plan) || samePlan(plan, to.plan)) return;
  throw refusal(
    'CONCURRENT_CHANGE',
    `Another operator created stream "${log.stream}" meanwhile, with another plan.`,
    `See "keylane status ${log.stream}", and apply this plan again if it is still wanted.`,
  );
}

/** Undoes the stream's open change. `committed`: another operator finished it first. Added partitions stay, unused. */
export async function abortChange(cluster: Cluster, stream: string): Promise<'aborted' | 'committed' | 'none'> {
  const log = new ControlLog(cluster, checkText('stream', stream));
  const { open, revision } = await log.readExisting();
  if (!open) return 'none';
  return (await decide(log, { type: 'ABORT', after: revision })) === 'COMMIT' ? 'committed' : 'aborted';
}
