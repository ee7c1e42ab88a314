import { KeyTable } from '../analysis/counting/key-table.js';
import { MAX_KEYS } from '../analysis/counting/limits.js';
import { keyAt } from '../analysis/counting/types.js';
import { KeyNames } from '../analysis/key-names.js';
import { formatCount, plural } from '../analysis/wording.js';
import { KeylaneError } from '../errors.js';
import { utf8Text } from '../partitioning/utf8.js';
import { viewOf } from '../traffic/table.js';
import type { Progress, Traffic } from '../traffic/types.js';
import { auditEncodings } from './changed-encodings.js';
import { Places } from './places.js';
import { auditSplitEntities, MAX_SEQUENCE_RECORDS, Sequences } from './sequences.js';
import { auditSplitKeys } from './split-keys.js';
import type { AuditReport, TopicAudit } from './types.js';

export interface AuditOptions {
  /** The field that holds a business sequence number. */
  readonly sequence?: string;
  /** The field within whose values the sequence counts. Default: the key. */
  readonly orderBy?: string;
  /** The topic's count today, which a dump does not give. */
  readonly partitions?: number;
  /** Per finding. Default 5. */
  readonly examples?: number;
  readonly mask?: boolean;
  readonly onProgress?: (progress: Progress) => void;
}

const KEY = '@key';
const HOW_TO_DUMP =
  'Audit the live topic with --topic, or dump it with kcat -C -J, or with print.key, print.partition and print.offset set.';
const NO_PARTITIONS = `its records do not say which partition they are in. ${HOW_TO_DUMP}`;

function cannotAudit(traffic: Traffic, problem: string): KeylaneError {
  const message = [`Cannot audit ${traffic.name}: ${problem}`, ...traffic.notes].join(' ');
  return new KeylaneError(message, { code: 'CANNOT_AUDIT' });
}

async function read(traffic: Traffic, { sequence, orderBy = KEY, onProgress }: AuditOptions) {
  const topicNames = new KeyTable();
  const keys = new Places();
  const entities = orderBy === KEY ? keys : new Places();
  const sequences = new Sequences();
  const fields = sequence === undefined ? [KEY] : [KEY, sequence, ...(entities === keys ? [] : [orderBy])];
  const partitionsSeen = new Set<number>();
  let [records, keyless, unplaced] = [0, 0, 0];
  for await (const batch of traffic.batches({ fields, onProgress })) {
    const { count, columns, topics, partitions } = batch;
    const topicIds = topics && topicNames.add(viewOf(batch.bytes), topics, batch.sizes, count);
    const places = keys.add(batch, columns[0], topicIds);
    if (sequence !== undefined) {
      sequences.add(batch, entities === keys ? places : entities.add(batch, columns[2], topicIds), columns[1]);
    }
    records += count;
    for (let row = 0; row < count; row++) {
      if (columns[0].starts[row] < 0) keyless++;
      else if (!partitions || !(partitions[row] >= 0)) unplaced++;
      if (partitions && partitions[row] >= 0) partitionsSeen.add(partitions[row]);
    }
  }
  return { topicNames, keys, entities, sequences, records, keyless, unplaced, partitionsSeen };
}

type Seen = Awaited<ReturnType<typeof read>>;

function checkCount(traffic: Traffic, given: number | undefined, { partitionsSeen }: Seen): void {
  const highest = [...partitionsSeen].reduce((a, b) => Math.max(a, b), 0);
  if (given === undefined || given > highest) return;
  const problem = `it has records in partition ${highest}, so the topic has more than the ${formatCount(given)} that --partitions gives.`;
  throw cannotAudit(traffic, `${problem} Give the count today, or leave the option out.`);
}

/** What was left out, so that a clean result is not taken for more than it is. */
function caveats({ keys, entities, sequences, unplaced, partitionsSeen }: Seen, mayLackPartitions: boolean): string[] {
  const pastLimit = (limit: string): string =>
    `came after the limit of ${limit}. Audit a shorter stretch of time to check them`;
  const leftOut: [number, string][] = [
    [unplaced, 'named no partition'],
    [Math.max(keys.turnedAway, entities.turnedAway), pastLimit(`${formatCount(MAX_KEYS)} keys`)],
    [sequences.unreadable, 'had no whole number in the sequence field'],
    [sequences.turnedAway, pastLimit(`${formatCount(MAX_SEQUENCE_RECORDS)} sequence numbers`)],
  ];
  const notes = leftOut
    .filter(([records]) => records > 0)
    .map(([records, why]) => `Not checked: ${plural(records, 'record')} that ${why}.`);
  if (sequences.withoutOffset > 0) {
    notes.push(
      `For ${plural(sequences.withoutOffset, 'record')} without an offset, the order of the input was taken for that of the log.`,
    );
  }
  if (partitionsSeen.size === 1 && mayLackPartitions) {
    notes.push(`Every record is in partition ${[...partitionsSeen]}, so a key that is also in another would not show.`);
  }
  return notes;
}

/** Looks for broken key order in a dump or a live topic. */
export async function audit(traffic: Traffic, options: AuditOptions = {}): Promise<AuditReport> {
  if (traffic.sampledRecords === 0) throw cannotAudit(traffic, 'it has no records.');
  if (!traffic.hasPartitions) throw cannotAudit(traffic, NO_PARTITIONS);
  if (!traffic.hasOwnKeys) {
    throw cannotAudit(traffic, `its records have no keys. ${HOW_TO_DUMP}`);
  }
  const count = traffic.partitions ?? options.partitions;
  if (options.partitions !== undefined && options.partitions !== count) {
    throw cannotAudit(
      traffic,
      `it has ${plural(count ?? 0, 'partition')}, not ${options.partitions}. Leave out --partitions.`,
    );
  }
  const seen = await read(traffic, options);
  checkCount(traffic, count, seen);
  const { keys, entities, sequences, records, keyless } = seen;
  if (seen.unplaced > 0 && seen.unplaced + keyless === records) {
    throw cannotAudit(traffic, `no record has a whole number as its partition. ${HOW_TO_DUMP}`);
  }
  if (options.sequence !== undefined && sequences.count === 0) {
    throw cannotAudit(
      traffic,
      `no record has both a value for ${options.orderBy ?? KEY} and a whole number in ${options.sequence}.`,
    );
  }

  const names = new KeyNames(options.mask ?? false);
  const showing = { examples: options.examples ?? 5, name: (key: Uint8Array): string => names.label(key) };
  const placesOfKeys = keys.byTopic();
  const placesOfEntities = entities === keys ? placesOfKeys : entities.byTopic();
  const topics = [...new Set([...placesOfKeys.keys(), ...placesOfEntities.keys()])].map((id): TopicAudit => {
    const places = placesOfKeys.get(id) ?? [];
    const entityPlaces = placesOfEntities.get(id) ?? [];
    const split = auditSplitKeys(keys, places, count, showing);
    const order = sequences.count > 0 ? sequences.audit(entities, entityPlaces, showing) : undefined;
    const findings = [...split.findings, ...auditEncodings(keys, places, showing)];
    // A key that is split takes its entities with it, and that has been said.
    if (findings.length === 0 && entities !== keys) {
      findings.push(...auditSplitEntities(entities, entityPlaces, options.orderBy ?? KEY, showing));
    }
    findings.push(...(order?.findings ?? []));
    return { topic: id < 0 ? '' : utf8Text(keyAt(seen.topicNames, id)), ...split, sequence: order?.sequence, findings };
  });
  const clean = topics.every(({ findings }) => findings.length === 0);
  return {
    input: traffic.name,
    records,
    keyless,
    clean,
    topics,
    notes: [...traffic.notes, ...caveats(seen, traffic.partitions === undefined && count !== 1)],
  };
}
