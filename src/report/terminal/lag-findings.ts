import { formatCoordinate, formatPartition } from '../../errors.js';
import { movingMembers } from '../../operations/lag/scaling.js';
import type { KeyBacklog, LagReport, PartitionLag } from '../../operations/lag/types.js';
import { formatCount, formatDuration, formatNumber, formatPercent, formatRate, plural, style } from './index.js';
import { coordinateWord, groupCommand, keyText } from './operation-text.js';

export interface Finding {
  readonly isUrgent: boolean;
  readonly text: string;
  readonly commands?: readonly string[];
}

const EACH_KIND = 3;
const HOT_SHARE = 0.2;
/** A large share of fewer records is chance. */
const HOT_RECORDS = 50;
const RETENTION_WARNING_MS = 24 * 36e5;

type Placed = readonly [PartitionLag, KeyBacklog];

const keyName = ({ key }: KeyBacklog): string => (key === null ? 'no key' : `key ${style.bold(keyText(key))}`);

function someOf<T>(items: readonly T[], what: string, describe: (item: T) => Finding): Finding[] {
  const findings = items.slice(0, EACH_KIND).map(describe);
  if (items.length <= EACH_KIND) return findings;
  return [
    ...findings,
    { isUrgent: false, text: `More ${what}: ${formatCount(items.length - EACH_KIND)}. --json lists them.` },
  ];
}

function retentionSentence({ retentionInMs }: KeyBacklog): string {
  if (retentionInMs === null) return '';
  return ` Retention ${retentionInMs === 0 ? 'may delete it at any moment' : `reaches it in ${formatDuration(retentionInMs)}`}.`;
}

function lossFinding({ group }: LagReport, partition: PartitionLag): Finding {
  const { committed, earliest, end, truncated, checkpoint } = partition;
  const what = truncated
    ? `the commit (${committed}) is beyond the end of the log (${end}), which was truncated or made anew`
    : `retention deleted offsets ${committed}-${earliest - 1} before the commit passed them`;
  const text = `${formatPartition(partition)}: ${what}.`;
  if (!checkpoint) return { isUrgent: true, text };
  return { isUrgent: true, text: `${text} To go on without them:`, commands: [groupCommand('accept-loss', group)] };
}

function stuckFinding({ group, sampleMs }: LagReport, [partition, key]: Placed): Finding {
  const at = { ...partition, offset: key.offset as number };
  const role = key.offset === partition.holder?.offset ? 'holds the commit and ' : '';
  const record = `${formatCoordinate(at)} (${keyName(key)}, ${formatDuration(key.ageMs as number)} old) ${role}`;
  if (key.gated) {
    const text = `${record}waits for its key to be finished in the partition that it moved from.${retentionSentence(key)}`;
    return { isUrgent: false, text };
  }
  const still = `${record}did not move in ${formatDuration(sampleMs as number)}`;
  if (!partition.checkpoint) {
    const text = `${still}. Either a record fails and its partition waits, or the client is in a long batch.`;
    return { isUrgent: false, text: text + retentionSentence(key) };
  }
  if (!key.overtaken && key.toDo < partition.toDo) {
    const text = `${still}, and nothing after it is finished: an outage, a pause or slow handlers. See the member's log.`;
    return { isUrgent: true, text: text + retentionSentence(key) };
  }
  const others = key.overtaken ? ', while later records finished' : '';
  const cause = partition.saturated ? 'fails, hangs or waits for a free slot' : 'fails or hangs';
  const behind =
    key.toDo > 1 && key.key !== null ? ` ${plural(key.toDo - 1, 'later record')} of its key must wait.` : '';
  return {
    isUrgent: true,
    text: `${still}${others}: its handler ${cause}.${behind}${retentionSentence(key)} See the member's log. To give the record up:`,
    commands: [groupCommand(`skip ${coordinateWord(at)}`, group)],
  };
}

function hotFinding(report: LagReport, [partition, key]: Placed): Finding {
  const { trend, arrivingPerSecond, handledPerSecond, toDo, share } = key;
  const isFalling = trend === 'falling-behind';
  const ofGroup = partition.toDo < report.toDo ? `${formatPercent(toDo / report.toDo)} of the backlog and ` : '';
  const records = `${partition.exact ? '' : 'about '}${plural(toDo, 'record')}`;
  const size = `${ofGroup}${formatPercent(share)} of ${ofGroup ? '' : 'the backlog, in '}${formatPartition(partition)} (${records})`;
  const pace = isFalling
    ? ` It is falling behind: ${formatRate(arrivingPerSecond as number)} arrive and ${formatRate(handledPerSecond as number)} are handled.`
    : '';
  const holds = key.offset === partition.holder?.offset && key.overtaken ? ', and holds its commit' : '';
  const text = `Key ${style.bold(keyText(key.key))} is ${size}${holds}.${pace}${isFalling ? retentionSentence(key) : ''}`;
  return { isUrgent: isFalling, text };
}

function hotKeyAdvice({ client, orderBy }: LagReport): Finding {
  const batches = "eachKeyBatch handles many of a key's records in one call and keeps their order";
  const split =
    orderBy === 'key' || orderBy === null
      ? ', and orderBy splits a key whose records need order only within a part of it'
      : '';
  const text =
    client === 'keylane'
      ? `One key runs one record at a time. ${batches}${split}.`
      : `In this group other keys wait behind a hot one. keylane's consumer runs them side by side; its ${batches}${split}.`;
  return { isUrgent: false, text };
}

/** A short retention alone is no cause for alarm while the group keeps up. */
function isNearRetention({ memberId }: PartitionLag, { retentionInMs, ageMs, trend }: KeyBacklog): boolean {
  if (retentionInMs === null || retentionInMs >= RETENTION_WARNING_MS) return false;
  return memberId === null || trend === 'falling-behind' || retentionInMs < (ageMs as number);
}

function retentionFinding([partition, key]: Placed): Finding {
  const age = formatDuration(key.ageMs as number);
  return {
    isUrgent: true,
    text: `${formatPartition(partition)}: the oldest unfinished record is ${age} old.${retentionSentence(key)}`,
  };
}

function groupFindings({ members, partitions }: LagReport): Finding[] {
  const idle = members.filter((member) => member.idle).length;
  const unstarted = partitions.filter(({ committed, lag }) => committed === null && lag > 0).length;
  const texts = [
    idle > 0 &&
      `${formatCount(idle)} of ${plural(members.length, 'member')} ${idle === 1 ? 'is' : 'are'} idle, as each partition goes to one member only.`,
    unstarted > 0 &&
      `There is no commit on ${plural(unstarted, 'partition')}, where the count starts at the earliest record. A group that starts at the latest has less to do.`,
  ];
  return texts.flatMap((text) => (text ? { isUrgent: false, text } : []));
}

function stuckKeysOf(partition: PartitionLag, moving: ReadonlySet<string | null>): Placed[] {
  const { holder, keys, memberId, expired, saturated } = partition;
  if (memberId === null || expired > 0 || (moving.has(memberId) && !holder?.overtaken)) return [];
  // While every slot is busy, any key may stand still for a time.
  const others = saturated
    ? []
    : keys.filter((key) => key.overtaken && key.offset !== null && key.offset !== holder?.offset);
  return [...(holder ? [holder] : []), ...others]
    .filter(({ trend }) => trend === 'stuck')
    .map((key) => [partition, key]);
}

export function lagFindings(report: LagReport): Finding[] {
  const { partitions } = report;
  const moving = movingMembers(partitions);
  // A gated key is a symptom; the record that it waits for is the cause.
  const stuck = partitions
    .flatMap((partition) => stuckKeysOf(partition, moving))
    .sort(([, a], [, b]) => Number(a.gated) - Number(b.gated) || (b.ageMs ?? 0) - (a.ageMs ?? 0));
  const isNamed = (named: readonly Placed[], partition: PartitionLag, key: KeyBacklog): boolean =>
    named.some(([p, k]) => p === partition && k.key === key.key);
  const hot = partitions
    .flatMap((partition) => partition.keys.map((key): Placed => [partition, key]))
    .filter(([, key]) => key.key !== null && key.share >= HOT_SHARE && key.toDo >= HOT_RECORDS)
    .filter(([partition, key]) => !(partition.checkpoint && isNamed(stuck, partition, key)))
    .sort(([, a], [, b]) => b.toDo - a.toDo);
  const warned = [...stuck, ...hot.filter(([, key]) => key.trend === 'falling-behind')];
  const expiring = partitions
    .flatMap((partition): Placed[] => (partition.holder ? [[partition, partition.holder]] : []))
    .filter(([at, key]) => isNearRetention(at, key) && !isNamed(warned, at, key))
    .sort(([, a], [, b]) => (a.retentionInMs as number) - (b.retentionInMs as number));
  const lost = partitions.filter(({ expired, truncated }) => expired > 0 || truncated);
  const blocked = partitions.filter(({ behindTransaction }) => behindTransaction > 0);
  return [
    ...someOf(report.offline, 'partitions without a leader', (at) => ({
      isUrgent: true,
      text: `${formatPartition(at)} has no leader, so nobody can read it and it is not counted here. Look at the brokers.`,
    })),
    ...someOf(lost, 'partitions with a loss', (partition) => lossFinding(report, partition)),
    ...someOf(stuck, 'records that did not move', (placed) => stuckFinding(report, placed)),
    ...someOf(expiring, 'partitions near their retention', retentionFinding),
    ...someOf(blocked, 'partitions with an open transaction', (partition) => ({
      isUrgent: true,
      text: `${formatPartition(partition)}: a producer's open transaction at offset ${partition.end} hides ${plural(partition.behindTransaction, 'offset')} from readers of committed records.`,
    })),
    ...someOf(hot, 'hot keys', (placed) => hotFinding(report, placed)),
    ...(hot.length > 0 ? [hotKeyAdvice(report)] : []),
    ...groupFindings(report),
  ];
}

export function scalingSentence({ scaling: { reason, bestSpeedUp }, partitions, client }: LagReport): string {
  const largest = formatPartition(partitions.reduce((a, b) => (b.toDo > a.toDo ? b : a)));
  const instead =
    client === 'keylane' ? 'Raise concurrency instead.' : "Running that partition's keys side by side would.";
  const no = style.bold('More consumers will not help:');
  switch (reason) {
    case 'no-backlog':
      return 'There is no backlog.';
    case 'no-members':
      return `${style.bold('No member reads this backlog.')} Start one.`;
    case 'rebalancing':
      return 'The group is rebalancing, so it is not known who holds what. Look again in a moment.';
    case 'stuck':
      return `${no} most of the backlog waits behind records that do not finish.`;
    case 'one-key':
      return `${no} the pace is set by single keys, and each must run in order in one member.`;
    case 'one-partition':
      return `${no} ${largest} takes longest, and only one member can read it. ${instead}`;
    case 'shared-member':
      return `${style.bold('More consumers can help,')} by up to ${formatNumber(Math.round((bestSpeedUp as number) * 10) / 10)} times: the busiest member holds several partitions with a backlog.`;
  }
}
