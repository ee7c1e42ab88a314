import { sleep } from '../../clock.js';
import type { Cluster } from '../../cluster/port.js';
import { hasCode } from '../../errors.js';
import { checkDuration, checkInteger, checkOptionNames, checkText } from '../../option-checks.js';
import type { StreamHistory } from '../../reroute/history.js';
import { streamsOf } from '../streams.js';
import { Backlog } from './backlog.js';
import { type Look, takeLook } from './look.js';
import { type Retention, retentionOf } from './pace.js';
import { partitionLag } from './partition-lag.js';
import { judgeScaling } from './scaling.js';
import { scanBacklogs } from './scan.js';
import type { LagOptions, LagReport, MemberLag, PartitionLag, WatchLagOptions } from './types.js';

const OPTIONS = ['group', 'topic', 'sampleMs', 'maxRecords'];
const DEFAULT_MAX_RECORDS = 500_000;
const MAX_RECORDS = 10_000_000;
/** Three of keylane's commit intervals, and more than Java's and librdkafka's five seconds. */
const SAMPLE_MS = { keylane: 3000, other: 6000 };

function checkOptions({ group, topic, sampleMs, maxRecords }: LagOptions): string[] | undefined {
  checkText('group', group);
  if (sampleMs !== undefined) checkDuration('sampleMs', sampleMs);
  if (maxRecords !== undefined) checkInteger('maxRecords', maxRecords, 0, MAX_RECORDS);
  return topic === undefined ? undefined : [topic].flat().map((name) => checkText('topic', name));
}

function clientOf({ positions }: Look): LagReport['client'] {
  const committed = [...positions.values()].filter(({ hasCommit }) => hasCommit);
  const own = committed.filter(({ finished }) => finished.isKeylane);
  return own.length === 0 ? 'other' : own.length === committed.length ? 'keylane' : 'mixed';
}

function sampleMsFor(look: Look, { sampleMs }: LagOptions): number {
  return sampleMs ?? SAMPLE_MS[clientOf(look) === 'keylane' ? 'keylane' : 'other'];
}

/** Without the right to read a topic's settings, the rest of the report still stands. */
async function readRetention(cluster: Cluster, topic: string): Promise<readonly [string, Retention]> {
  const config = await cluster.topicConfig(topic).catch((error) => {
    if (hasCode(error, 'TOPIC_AUTHORIZATION_FAILED')) return {};
    throw error;
  });
  return [topic, retentionOf(config)];
}

function membersOf({ state }: Look, partitions: readonly PartitionLag[]): MemberLag[] {
  const toDo = new Map<string | null, number>();
  for (const partition of partitions)
    toDo.set(partition.memberId, (toDo.get(partition.memberId) ?? 0) + partition.toDo);
  return state.members
    .toSorted((a, b) => (a.memberId < b.memberId ? -1 : 1))
    .map(({ memberId, clientId, host, partitions: held }) => {
      const idle = state.state === 'Stable' && held.length === 0;
      return { memberId, clientId, host, partitions: held.length, toDo: toDo.get(memberId) ?? 0, idle };
    });
}

async function report(
  cluster: Cluster,
  look: Look,
  earlier: Look | undefined,
  options: LagOptions,
): Promise<LagReport> {
  const positions = [...look.positions.values()];
  const histories = await streamsOf(cluster, positions);
  const historyOf = (topic: string): StreamHistory | undefined => histories.find(({ extents }) => extents.has(topic));
  const backlogs = positions.map((position) => new Backlog(position, historyOf(position.topic) !== undefined));
  const lagging = new Set(backlogs.filter(({ span }) => span > 0).map(({ position }) => position.topic));
  const retentions = new Map(await Promise.all([...lagging].map((topic) => readRetention(cluster, topic))));
  await scanBacklogs(cluster, backlogs, options.maxRecords ?? DEFAULT_MAX_RECORDS);

  const partitions = backlogs.map((backlog) => {
    const { topic } = backlog.position;
    const retention = retentions.get(topic) ?? retentionOf({});
    return partitionLag(backlog, { look, earlier, retention, history: historyOf(topic) });
  });
  const members = membersOf(look, partitions);
  return {
    group: options.group,
    state: look.state.state,
    client: clientOf(look),
    orderBy: positions.find(({ finished }) => finished.isKeylane)?.finished.checkpoint.identity ?? null,
    streams: histories.map(({ plan, current }) => ({ stream: plan.stream, epoch: current.number })),
    timestamp: look.nowMs,
    sampleMs: earlier ? Math.round(look.monotonicMs - earlier.monotonicMs) : null,
    lag: partitions.reduce((sum, { lag }) => sum + lag, 0),
    toDo: partitions.reduce((sum, { toDo }) => sum + toDo, 0),
    exact: partitions.every(({ exact }) => exact),
    recordsRead: backlogs.reduce((sum, { recordsRead }) => sum + recordsRead, 0),
    members,
    partitions,
    offline: look.offline,
    scaling: judgeScaling(look.state.state, members, partitions),
  };
}

/** What a group of any client has left to do, and which keys that is. It joins no group and changes nothing. */
export async function groupLag(cluster: Cluster, options: LagOptions): Promise<LagReport> {
  checkOptionNames('groupLag', options, OPTIONS);
  const topics = checkOptions(options);
  const first = await takeLook(cluster, options.group, topics);
  const sampleMs = sampleMsFor(first, options);
  const isBehind = [...first.positions.values()].some((at) => at.finished.checkpoint.offset < at.highWatermark);
  if (sampleMs === 0 || !isBehind || first.state.members.length === 0)
    return report(cluster, first, undefined, options);
  await sleep(cluster.clock, sampleMs);
  return report(cluster, await takeLook(cluster, options.group, topics), first, options);
}

/** A report at once, and then one every `sampleMs`, until the signal aborts. */
export async function* watchLag(cluster: Cluster, options: WatchLagOptions): AsyncGenerator<LagReport> {
  checkOptionNames('watchLag', options, [...OPTIONS, 'signal']);
  const topics = checkOptions(options);
  const { group, signal, sampleMs } = options;
  if (sampleMs !== undefined) checkDuration('sampleMs', sampleMs, 1);
  for (let earlier: Look | undefined; !signal?.aborted; ) {
    const look = await takeLook(cluster, group, topics);
    yield await report(cluster, look, earlier, options);
    earlier = look;
    await sleep(cluster.clock, look.monotonicMs + sampleMsFor(look, options) - cluster.clock.monotonicMs(), signal);
  }
}
