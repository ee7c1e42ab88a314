import { controlTopicOf, keyFieldsChanged } from '../../partitioning/plan/index.js';
import {
  formatCount,
  formatDuration,
  formatKey,
  formatPercent,
  formatRate,
  paragraph,
  plural,
  right,
  safeText,
  section,
  style,
  table,
} from '../../report/terminal/index.js';
import { leaseWaitMs } from '../../reroute/lease.js';
import type { MovedTraffic } from '../../reroute/operator/moved-traffic.js';
import type { ApplyStep } from '../../reroute/operator/options.js';
import type { Proposal } from '../../reroute/operator/proposal.js';
import type { ReadingGroup } from '../../reroute/operator/reading-groups.js';
import { partitionCount } from '../../reroute/operator/topics.js';
import { differenceRows, planRows } from './plan-differences.js';

export interface Preview {
  readonly proposal: Proposal;
  readonly traffic: MovedTraffic | undefined;
  /** For each of the proposal's groups. */
  readonly backlogs: readonly number[];
}

export function proposalLines(preview: Preview): string[] {
  const { action, from, to, isChange } = preview.proposal;
  const { stream } = to.plan;
  const titles = {
    none: `Stream ${stream} already has this plan. There is nothing to do.`,
    create: `Create stream ${stream}`,
    adopt: `Adopt topic ${stream} as a stream, without copying it${isChange ? ', and change it' : ''}`,
    change: `Change stream ${stream}`,
    finish: `Finish the open change of stream ${stream}`,
  };
  if (action === 'none') return [titles.none];
  return [
    style.bold(titles[action]),
    ...table(['', ''], isChange ? differenceRows(from.plan, to.plan) : planRows(to.plan)),
    ...section('Topics', table(['', ''], topicRows(preview.proposal))),
    ...(isChange ? [...section('What moves', trafficLines(preview)), ...section('Groups', groupLines(preview))] : []),
  ];
}

function topicRows({ action, from, to, found }: Proposal): string[][] {
  const rows = to.topics.flatMap(({ topic, partitions }) => {
    const count = partitionCount(found, topic);
    if (count === 0) return [[topic, `create with ${plural(partitions, 'partition')}`]];
    if (count < partitions) return [[topic, `grow from ${count} to ${partitions} partitions, which cannot be undone`]];
    return count > partitions ? [[topic, `${count - partitions} of its ${count} partitions stay idle`]] : [];
  });
  for (const { topic } of from.topics) {
    if (!to.topics.some((kept) => kept.topic === topic)) rows.push([topic, 'gets no more records, and is kept']);
  }
  const isNew = action === 'create' || action === 'adopt';
  return isNew ? [...rows, [controlTopicOf(to.plan.stream), 'create: it holds the plan, and is kept for ever']] : rows;
}

function trafficLines({ proposal: { from, to, leaseMs, draining }, traffic }: Preview): string[] {
  const wait =
    draining.length > 0
      ? "until other clients' groups pass the cut"
      : `about ${formatDuration(Math.round(leaseWaitMs(leaseMs) / 100) * 100)}`;
  const lines = [
    ...(traffic ? sampleLines(traffic) : paragraph('The stream holds no records with keys yet.')),
    ...paragraph(`Sends of moving keys wait ${wait}. Other keys are not held.`),
  ];
  if (!to.plan.key || !keyFieldsChanged(from.plan, to.plan)) return lines;
  const advice = `Producers must leave the key out of send, so that it is made from ${to.plan.key.join('+')} from the cut on.`;
  return [...lines, ...paragraph(advice)];
}

function sampleLines({ movedKeys, sampledKeys, movedShare, recordsPerSecond, busiest }: MovedTraffic): string[] {
  const of =
    recordsPerSecond > 0 ? `the last 5 minutes' traffic (${formatRate(recordsPerSecond)})` : 'the stored records';
  const named = busiest.map(({ key, share }) => `${formatKey(key)} ${formatPercent(share)}`);
  return [
    ...paragraph(
      `${formatCount(movedKeys)} of ${plural(sampledKeys, 'sampled key')}, with ${formatPercent(movedShare)} of ${of}.`,
    ),
    ...(named.length > 0 ? paragraph(`Busiest: ${named.join(', ')}`) : []),
  ];
}

function groupLines({ proposal: { groups, draining }, backlogs }: Preview): string[] {
  if (groups.length === 0) return paragraph('None reads the stream.');
  const effect = (group: ReadingGroup): string => {
    if (group.keepsGate) return "a moved key waits for that key's backlog";
    return draining.includes(group)
      ? 'no gate: producers wait for its backlog'
      : style.yellow('no gate: order is not kept');
  };
  const rows = groups.map((group, index) => [
    safeText(group.group),
    formatCount(group.members),
    formatCount(backlogs[index]),
    effect(group),
  ]);
  const lines = table(['group', right('members'), right('backlog'), ''], rows);
  if (draining.length === 0) return lines;
  const advice =
    'Groups without a gate need auto.offset.reset=earliest, or they skip the first records of new partitions.';
  return [...lines, ...paragraph(advice)];
}

export function stepText(step: ApplyStep): string {
  if (step.step === 'draining') {
    return `Waiting for ${step.groups.join(', ')} to pass the cut: ${plural(step.recordsLeft, 'record')} left`;
  }
  return {
    provisioning: 'Preparing topics',
    holding: 'Holding moving keys until every client has heard of the change',
    cutting: 'Reading the cut',
    committing: 'Committing the change',
    aborting: 'Undoing the change',
  }[step.step];
}
