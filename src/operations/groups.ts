import type { Commit, GroupDescription } from '../cluster/group-port.js';
import type { Cluster, TopicInfo } from '../cluster/port.js';
import { unknownTopic } from '../consumer/topics.js';
import { formatPartition, hasCode, KeylaneError } from '../errors.js';
import { nearest } from '../nearest.js';

/** For an operation that shows its effect before it changes anything. */
export interface Consent<Effect> {
  /** Works out the effect and changes nothing. */
  readonly dryRun?: boolean;
  /** Gets the effect first. Nothing changes unless it returns true. */
  readonly confirm?: (effect: Effect) => boolean | Promise<boolean>;
}

export type Outcome<Effect> = Effect & { readonly applied: boolean };

export async function carryOut<Effect>(
  effect: Effect,
  { dryRun, confirm }: Consent<Effect>,
  apply: () => Promise<unknown>,
): Promise<Outcome<Effect>> {
  const applied = !dryRun && (confirm === undefined || (await confirm(effect)) === true);
  if (applied) await apply();
  return { ...effect, applied };
}

export interface GroupState extends GroupDescription {
  readonly commits: readonly Commit[];
}

export async function readGroup(cluster: Cluster, group: string): Promise<GroupState> {
  const [description, commits] = await Promise.all([cluster.describeGroup(group), cluster.readCommits(group)]);
  return { ...description, commits };
}

export async function readExistingGroup(cluster: Cluster, group: string): Promise<GroupState> {
  const state = await readGroup(cluster, group);
  if (state.members.length > 0 || state.commits.length > 0) return state;
  const others = (await cluster.listGroups()).filter((name) => name !== group);
  // Nest adds a suffix to the name in an application's settings.
  const meant = others.find((name) => name === `${group}-server`) ?? nearest(group, others);
  const advice = meant ? `Did you mean ${meant}?` : 'Check its name; Kafka forgets a group that stays empty for long.';
  throw new KeylaneError(`Group ${group} has no members and no commits. ${advice}`, { code: 'UNKNOWN_GROUP' });
}

export async function describeExistingTopics(cluster: Cluster, names: readonly string[]): Promise<TopicInfo[]> {
  const topics = await cluster.describeTopics(names);
  const missing = names.find((name) => !topics.some((topic) => topic.name === name));
  if (missing === undefined) return topics;
  throw await unknownTopic(cluster, missing, 'Check its name.');
}

export function groupIsRunning(group: string): KeylaneError {
  return new KeylaneError(
    `Group ${group} has members, which would overwrite the change. Stop them all first. ` +
      'A static member, or one that was killed, keeps its place until its session times out.',
    { code: 'GROUP_RUNNING' },
  );
}

/** Kafka refuses these commits while the group has members. */
export async function overwriteCommits(cluster: Cluster, group: string, commits: readonly Commit[]): Promise<void> {
  const refused = (await cluster.writeCommits(group, commits)).filter(({ error }) => error);
  if (refused.length === 0) return;
  const [{ error, ...at }] = refused;
  const isWhole = refused.length === commits.length;
  if (isWhole && hasCode(error, 'UNKNOWN_MEMBER_ID', 'REBALANCE_IN_PROGRESS')) throw groupIsRunning(group);
  const state = isWhole
    ? 'Nothing was changed.'
    : 'Other partitions were changed: run it again before the group starts.';
  throw new KeylaneError(`Committing ${formatPartition(at)} for group ${group} failed: ${error?.message} ${state}`, {
    code: error?.code ?? 'COMMIT_FAILED',
    cause: error,
  });
}
