import type { Commit } from '../../cluster/group-port.js';
import type { Cluster, StoredRecord } from '../../cluster/port.js';
import { readRanges } from '../../cluster/read-ranges.js';
import { encodeCheckpoint, MAX_METADATA_CHARS } from '../../consumer/checkpoint/format.js';
import { checkCoordinate, refusal } from '../../consumer/coordinates.js';
import { partitionId, plainPartition } from '../../consumer/owned-partition.js';
import { formatPartition, KeylaneError, type RecordCoordinate } from '../../errors.js';
import { checkOptionNames, invalidOption } from '../../option-checks.js';
import { spellPlanKey } from '../../partitioning/plan/names.js';
import { streamOf } from '../../reroute/plain-clients.js';
import { Finished, unsalted } from '../finished.js';
import { type Consent, carryOut, type Outcome, readExistingGroup } from '../groups.js';
import { editCommits } from './edit-commits.js';
import { askOwners, checkLeverOptions, LEVER_OPTIONS, type LeverOptions } from './requests.js';

const RECORD_LEVERS = ['skip', 'dead-letter', 'retry'] as const;
export type RecordLever = (typeof RECORD_LEVERS)[number];

export interface LeverEffect {
  readonly group: string;
  readonly lever: RecordLever;
  readonly at: RecordCoordinate;
  /** As text, or `hex:…`. */
  readonly key: string | null;
  readonly timestamp: number;
  readonly valueBytes: number | null;
  /** False for a stopped group, whose commit is changed directly. */
  readonly running: boolean;
}

export interface PullLeverOptions extends LeverOptions, Consent<LeverEffect> {
  readonly lever: RecordLever;
  readonly at: RecordCoordinate;
}

type View = (record: StoredRecord) => StoredRecord;

async function findRecord(
  cluster: Cluster,
  at: RecordCoordinate,
  from: number,
  isWanted: (record: StoredRecord) => boolean,
): Promise<StoredRecord | undefined> {
  const range = { ...plainPartition(at), from, to: at.offset + 1 };
  for await (const { records } of readRanges(cluster, [range], { skipDeleted: true })) {
    const found = records.find(isWanted);
    if (found) return found;
  }
  return undefined;
}

async function readRecord(cluster: Cluster, at: RecordCoordinate): Promise<StoredRecord> {
  const [{ offset: end }] = await cluster.listOffsets([at], 'latest');
  if (at.offset >= end) throw refusal(at, 'NO_SUCH_RECORD', `there is no such record; the partition ends at ${end}.`);
  const record = await findRecord(cluster, at, at.offset, () => true);
  if (record) return record;
  const why =
    'there is no such record: it was deleted, or the offset belongs to a transaction. "keylane lag" names the record that holds the commit.';
  throw refusal(at, 'NO_SUCH_RECORD', why);
}

/** The commit of a stopped group with this one record finished as well. */
async function commitWithout(
  cluster: Cluster,
  at: RecordCoordinate,
  record: StoredRecord,
  finished: Finished,
  view: View,
): Promise<Commit> {
  const hash = finished.hashOf(record);
  const isInLane = (other: StoredRecord): boolean => !finished.isKeylane || finished.hashOf(view(other)) === hash;
  const first = await findRecord(cluster, at, finished.cursorOf(record), isInLane);
  if (first && first.offset < at.offset) {
    throw refusal(
      at,
      'NOT_NEXT_IN_LANE',
      `offset ${first.offset} comes before it and is not finished. Deal with that first.`,
    );
  }
  if (!finished.isKeylane) return { ...at, offset: at.offset + 1, metadata: '' };
  const { checkpoint } = finished;
  const metadata = encodeCheckpoint({ ...checkpoint, cursors: new Map(checkpoint.cursors).set(hash, at.offset + 1) });
  if (metadata.length <= MAX_METADATA_CHARS) return { ...at, offset: checkpoint.offset, metadata };
  throw refusal(at, 'CHECKPOINT_FULL', 'the checkpoint has no room for it. Start the group, and skip the record then.');
}

/** Skips, dead-letters or retries one record from any process, and leaves a trace in the group's lever topic. */
export async function pullLever(cluster: Cluster, options: PullLeverOptions): Promise<Outcome<LeverEffect>> {
  checkOptionNames('pullLever', options, ['lever', 'at', ...LEVER_OPTIONS]);
  checkLeverOptions(options);
  const { group, lever } = options;
  if (!RECORD_LEVERS.includes(lever)) throw invalidOption('lever', `one of ${RECORD_LEVERS.join(', ')}`, lever);
  const at = checkCoordinate('at', options.at);

  const { members, commits } = await readExistingGroup(cluster, group);
  const commit = commits.find((found) => partitionId(found) === partitionId(at));
  if (!commit) {
    const message = `Group ${group} has no commit on ${formatPartition(at)}. "keylane lag" lists the partitions that it reads.`;
    throw new KeylaneError(message, { code: 'NO_COMMIT' });
  }
  const finished = new Finished(commit);
  const view: View = (await streamOf(cluster, at.topic)) ? unsalted : (record) => record;
  const record = view(await readRecord(cluster, at));
  if (finished.has(record)) throw refusal(at, 'ALREADY_FINISHED', `group ${group} has finished this record already.`);

  const running = members.length > 0;
  const { key, timestamp, value } = record;
  const effect = {
    group,
    lever,
    at,
    key: key && spellPlanKey(key),
    timestamp,
    valueBytes: value?.length ?? null,
    running,
  };
  if (running) {
    if (!finished.isKeylane) {
      const why = 'another client holds this partition, and takes no levers. Stop the group, and skip the record then.';
      throw refusal(at, 'NOT_KEYLANE', why);
    }
    return carryOut(effect, options, async () => {
      const [{ refusal: refused }] = await askOwners(cluster, lever, [at], options);
      if (refused) throw new KeylaneError(refused.message, { code: refused.code, at });
    });
  }

  if (lever !== 'skip')
    throw refusal(at, 'GROUP_STOPPED', `group ${group} has no members. Start it, or skip the record.`);
  const edited = await commitWithout(cluster, at, record, finished, view);
  return carryOut(effect, options, () => editCommits(cluster, lever, [{ at, before: commit, after: edited }], options));
}
