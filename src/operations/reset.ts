import type { Cluster, LogPosition, PartitionOffset, TopicPartition } from '../cluster/port.js';
import { plainCheckpoint } from '../consumer/checkpoint/checkpoint.js';
import { encodeCheckpoint, readCheckpoint } from '../consumer/checkpoint/format.js';
import { checkCoordinate } from '../consumer/coordinates.js';
import { partitionId, plainPartition } from '../consumer/owned-partition.js';
import { formatCoordinate, formatPartition, KeylaneError, type RecordCoordinate } from '../errors.js';
import { checkOptionNames, checkText, invalidOption } from '../option-checks.js';
import { ControlLog } from '../reroute/control/control-log.js';
import { partitionsOf } from '../reroute/cut.js';
import { Finished } from './finished.js';
import {
  type Consent,
  carryOut,
  describeExistingTopics,
  type GroupState,
  groupIsRunning,
  type Outcome,
  overwriteCommits,
  readExistingGroup,
  readGroup,
} from './groups.js';
import { keepStreamOrder, refuseOffsetsBelowCuts, type Target } from './reset-streams.js';
import { streamsOf } from './streams.js';

export interface ResetMove extends TopicPartition {
  readonly group: string;
  /** The committed offset, or null without one. */
  readonly from: number | null;
  readonly to: number;
  /** At most this many finished records are handled again. */
  readonly repeats: number;
  /** At most this many unfinished records are never handled. */
  readonly skips: number;
  /** Offsets left to read afterwards. */
  readonly ahead: number;
  /** Set further back than asked, to keep order across a change of a stream's plan. */
  readonly loweredToCut: boolean;
}

export interface ResetEffect {
  readonly moves: readonly ResetMove[];
}

export interface ResetOptions extends Consent<ResetEffect> {
  /** Several, for groups that share a stream. */
  readonly group: string | readonly string[];
  /** Coordinates move only their own partitions. */
  readonly to: 'earliest' | 'latest' | Date | readonly RecordCoordinate[];
  /** Default: the topics that the group has commits on. A new group needs this or `stream`. */
  readonly topic?: string | readonly string[];
  /** Every topic of this stream. */
  readonly stream?: string;
}

function checkOptions(options: ResetOptions, groups: readonly string[]): void {
  const { to, topic, stream } = options;
  if (groups.length === 0) throw invalidOption('group', 'a name or a list of names', options.group);
  for (const group of groups) checkText('group', group);
  for (const name of [topic ?? []].flat()) checkText('topic', name);
  if (stream !== undefined) checkText('stream', stream);
  const isList = Array.isArray(to) && to.length > 0;
  if (!(to === 'earliest' || to === 'latest' || (to instanceof Date && to.getTime() >= 0) || isList)) {
    throw invalidOption('to', "'earliest', 'latest', a Date or a list of coordinates", to);
  }
  const scopes = [topic !== undefined, stream !== undefined, isList, groups.length > 1].filter(Boolean);
  if (scopes.length > 1) {
    const message = 'Choose what to reset in one way: by topics, by a stream, by offsets, or by several groups.';
    throw new KeylaneError(message, { code: 'INVALID_OPTION' });
  }
}

async function topicsInScope(cluster: Cluster, state: GroupState, { topic, stream }: ResetOptions): Promise<string[]> {
  if (topic !== undefined) return [...new Set([topic].flat())];
  if (stream === undefined) return [...new Set(state.commits.map((commit) => commit.topic))];
  const { extents } = await new ControlLog(cluster, stream).readExisting();
  return (await cluster.describeTopics([...extents.keys()])).map(({ name }) => name);
}

async function withBounds(cluster: Cluster, group: string, places: readonly PartitionOffset[]): Promise<Target[]> {
  const [starts, ends] = await Promise.all([
    cluster.listOffsets(places, 'earliest'),
    cluster.listOffsets(places, 'latest', 'uncommitted'),
  ]);
  return places.map(({ topic, partition, offset }, index) => {
    return { group, topic, partition, offset, earliest: starts[index].offset, end: ends[index].offset };
  });
}

async function targetsAt(cluster: Cluster, group: string, given: readonly RecordCoordinate[]): Promise<Target[]> {
  const places = given.map((at) => checkCoordinate('to', at));
  const topics = await describeExistingTopics(cluster, [...new Set(places.map(({ topic }) => topic))]);
  const unused = new Set(partitionsOf(topics).map(partitionId));
  const wrong = places.find((at) => !unused.delete(partitionId(at)));
  if (wrong)
    throw new KeylaneError(`${formatPartition(wrong)} does not exist, or is named twice.`, { code: 'INVALID_OPTION' });
  const targets = await withBounds(cluster, group, places);
  const outside = targets.find(({ offset, earliest, end }) => offset < earliest || offset > end);
  if (!outside) return targets;
  const message = `${formatCoordinate(outside)} is outside the log. Choose an offset from ${outside.earliest} to ${outside.end}.`;
  throw new KeylaneError(message, { code: 'OFFSET_OUT_OF_RANGE', at: outside });
}

async function findTargets(cluster: Cluster, states: readonly GroupState[], options: ResetOptions): Promise<Target[]> {
  const { to } = options;
  if (typeof to === 'object' && !(to instanceof Date)) {
    const targets = await targetsAt(cluster, states[0].group, to);
    for (const history of await streamsOf(cluster, targets)) refuseOffsetsBelowCuts(history, targets);
    return targets;
  }
  const position: LogPosition = to instanceof Date ? { timestampMs: to.getTime() } : to;
  let targets: Target[] = [];
  for (const state of states) {
    const topics = await describeExistingTopics(cluster, await topicsInScope(cluster, state, options));
    const places = await cluster.listOffsets(partitionsOf(topics), position);
    targets = targets.concat(await withBounds(cluster, state.group, places));
  }
  for (const history of await streamsOf(cluster, targets)) targets = await keepStreamOrder(cluster, history, targets);
  return targets;
}

function moveOf(target: Target, finished: Finished | undefined): ResetMove {
  const { group, offset: to, earliest, end, loweredToCut = false } = target;
  const from = finished?.checkpoint.offset ?? null;
  const repeats = finished ? Math.max(0, Math.min(finished.reach, end) - to) : 0;
  const skips = Math.max(0, to - Math.max(from ?? 0, earliest));
  return { group, ...plainPartition(target), from, to, repeats, skips, ahead: end - to, loweredToCut };
}

/** A keylane group keeps an empty checkpoint, by which other commands tell it from another client's. */
function identityOf({ commits }: GroupState, { stream }: ResetOptions): string | undefined {
  if (commits.length === 0 && stream !== undefined) return 'key';
  return commits.map(readCheckpoint).find(Boolean)?.identity;
}

/** Moves a stopped group, of any client, and clears its checkpoints on the partitions that it moves. */
export async function resetGroup(cluster: Cluster, options: ResetOptions): Promise<Outcome<ResetEffect>> {
  checkOptionNames('resetGroup', options, ['group', 'to', 'topic', 'stream', 'dryRun', 'confirm']);
  const groups = [...new Set([options.group].flat())];
  checkOptions(options, groups);
  const mayBeNew = (options.topic ?? options.stream) !== undefined || Array.isArray(options.to);
  const states = await Promise.all(groups.map((group) => (mayBeNew ? readGroup : readExistingGroup)(cluster, group)));
  const commits = new Map(states.map((state) => [state.group, new Map(state.commits.map((c) => [partitionId(c), c]))]));
  const moves = (await findTargets(cluster, states, options)).map((target) => {
    const commit = commits.get(target.group)?.get(partitionId(target));
    return moveOf(target, commit && new Finished(commit));
  });
  return carryOut({ moves }, options, async () => {
    // Only now, so that the effect can be seen before anything is stopped.
    for (const group of groups)
      if ((await cluster.describeGroup(group)).members.length > 0) throw groupIsRunning(group);
    for (const state of states) {
      const identity = identityOf(state, options);
      const metadataAt = (offset: number): string =>
        identity === undefined ? '' : encodeCheckpoint(plainCheckpoint(offset, identity));
      const own = moves.filter(({ group }) => group === state.group);
      await overwriteCommits(
        cluster,
        state.group,
        own.map((move) => ({ ...plainPartition(move), offset: move.to, metadata: metadataAt(move.to) })),
      );
    }
  });
}
