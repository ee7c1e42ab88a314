import type { Cluster } from '../../cluster/port.js';
import { formatKey } from '../../partitioning/key-text.js';
import { readPlanFile } from '../../partitioning/plan/file.js';
import { TOPIC_NAME } from '../../partitioning/plan/names.js';
import { style, table } from '../../report/terminal/index.js';
import { ControlLog } from '../../reroute/control/control-log.js';
import { offsetsOf } from '../../reroute/cut.js';
import { abortChange, carryOut } from '../../reroute/operator/apply.js';
import { endsOf } from '../../reroute/operator/foreign-writers.js';
import { movedTraffic } from '../../reroute/operator/moved-traffic.js';
import { type ApplySettings, type ApplyStep, applySettings } from '../../reroute/operator/options.js';
import { type Proposal, propose } from '../../reroute/operator/proposal.js';
import { rangesBehind, sizeOf } from '../../reroute/operator/reading-groups.js';
import { type ConfirmFlags, confirm, showEffect } from '../confirm.js';
import { type ConnectionFlags, withCluster } from '../connection.js';
import { printJson, printLines, printNote } from '../output.js';
import { startProgress } from '../progress.js';
import { differenceRows } from './plan-differences.js';
import { type Preview, proposalLines, stepText } from './proposal-lines.js';

export interface ApplyFlags extends ConnectionFlags, ConfirmFlags {
  readonly abort?: boolean;
  readonly drain?: boolean;
  readonly drainTimeout?: number;
  readonly ignoreGroup?: string[];
  readonly quietFor?: number;
  readonly lease?: number;
}

const INTERRUPTS = ['SIGINT', 'SIGTERM'] as const;

export async function runApply(file: string, flags: ApplyFlags): Promise<void> {
  const plan = await readPlanFile(file);
  const { drain, drainTimeout: drainTimeoutMs, ignoreGroup: ignoreGroups, quietFor: quietMs, lease: leaseMs } = flags;
  const settings = applySettings({ drain, drainTimeoutMs, ignoreGroups, quietMs, leaseMs });
  await withCluster(flags, async (cluster) => {
    let proposal = await propose(cluster, plan, settings);
    const preview = await previewOf(cluster, proposal);
    if (proposal.action !== 'none' || !flags.json) showEffect(proposalLines(preview), flags);
    if (proposal.action === 'none' || !(await confirm('\nGo ahead?', flags))) {
      if (flags.json) printJson({ ...previewJson(preview), applied: false });
      return;
    }
    // The answer may have taken long, and a group or writer may have come meanwhile.
    if (!flags.yes) proposal = await propose(cluster, plan, settings);
    const { stream, epoch } = await withProgress(settings, (watched) => carryOut(cluster, proposal, watched));
    const next = proposal.isChange ? ` To follow the groups past the cut: keylane status ${stream}` : '';
    if (flags.json) printJson({ ...previewJson(preview), applied: true, epoch });
    else printLines(['', style.green(`The plan is in force, as epoch ${epoch}.`) + next]);
  });
}

/** The first interrupt undoes an open change, and a second one ends the process. */
async function withProgress<T>(settings: ApplySettings, work: (settings: ApplySettings) => Promise<T>): Promise<T> {
  const progress = startProgress();
  const interrupt = new AbortController();
  const abort = (): void => interrupt.abort();
  let lastStep = '';
  const onProgress = (step: ApplyStep): void => {
    if (step.step === lastStep) progress.update(() => stepText(step));
    else printNote(`${lastStep ? '' : '\n'}${stepText(step)}`);
    lastStep = step.step;
  };
  for (const signal of INTERRUPTS) process.once(signal, abort);
  try {
    return await work({ ...settings, onProgress, signal: interrupt.signal });
  } finally {
    for (const signal of INTERRUPTS) process.off(signal, abort);
    progress.stop();
  }
}

async function previewOf(cluster: Cluster, proposal: Proposal): Promise<Preview> {
  const ends = offsetsOf(endsOf(proposal.ranges));
  const backlogs: number[] = [];
  for (const group of proposal.groups) backlogs.push(sizeOf(await rangesBehind(cluster, group, ends)));
  return { proposal, backlogs, traffic: proposal.isChange ? await movedTraffic(cluster, proposal) : undefined };
}

function previewJson({ proposal: { action, from, to, isChange, groups }, traffic, backlogs }: Preview): object {
  const busiest = traffic?.busiest.map(({ key, share }) => ({ key: formatKey(key), share }));
  return {
    stream: to.plan.stream,
    action,
    from: isChange ? from.plan : null,
    plan: to.plan,
    moves: traffic ? { ...traffic, busiest } : null,
    groups: groups.map(({ group, members, keepsGate }, i) => ({ group, members, keepsGate, backlog: backlogs[i] })),
  };
}

/** A plan file or the stream's name, since whoever undoes a change may not have its file. */
export async function streamNamedBy(argument: string): Promise<string> {
  const isName = TOPIC_NAME.test(argument) && !/\.(ya?ml|json)$/i.test(argument);
  return isName ? argument : (await readPlanFile(argument)).stream;
}

export async function runAbort(argument: string, flags: ApplyFlags): Promise<void> {
  const stream = await streamNamedBy(argument);
  await withCluster(flags, async (cluster) => {
    const { open, plan } = await new ControlLog(cluster, stream).readExisting();
    if (open) {
      const rows = differenceRows(plan, open.router.plan);
      showEffect([style.bold(`Undo the open change of stream ${stream}`), ...table(['', ''], rows)], flags);
    }
    const idle = open ? 'open' : 'none';
    const outcome = open && (await confirm('\nGo ahead?', flags)) ? await abortChange(cluster, stream) : idle;
    if (flags.json) printJson({ stream, outcome });
    else if (outcome === 'aborted')
      printLines('The change is undone. Held sends go on, and added partitions stay idle.');
    else if (outcome === 'committed')
      printLines('Another operator finished the change first. To go back, apply the earlier plan.');
    else if (outcome === 'none')
      printLines(`Stream ${stream} has no open change. To go back from one in force, apply the earlier plan.`);
  });
}
