import type { Edit, Mutation } from '../harness/simulation.js';

const edit = (file: string, find: string, replace: string): Edit => ({
  file: `src/consumer/${file}.ts`,
  find,
  replace,
});
const rule = (text: string, ...edits: Edit[]): Mutation => ({ rule: text, edits });

const CHOOSE = 'checkpoint/choose';
const FORMAT = 'checkpoint/format';
const LANES = 'lanes/partition-lanes';

const CHECKPOINT_RULES = [
  rule(
    'the committed offset is the first unfinished record',
    edit(
      CHOOSE,
      'const checkpoint = { offset, end, cursors, identity };',
      'const checkpoint = { offset: end, end, cursors: new Map(), identity };',
    ),
  ),
  rule(
    'lanes that share a hash share the lowest cursor',
    edit(LANES, 'earlier === undefined || offset < earlier', 'offset < (this.restored.get(lane.hash) ?? Infinity)'),
  ),
  rule(
    'a hash that ran ahead is listed no higher than its first unfinished record',
    edit(CHOOSE, 'Math.min(after, firstUnfinished.get(hash) ?? readOffset)', 'after'),
  ),
  rule(
    'when the list does not fit, the end is lowered',
    edit(CHOOSE, 'return { end, complete: false };', 'return { end: readOffset, complete: false };'),
    edit(CHOOSE, 'if (head < end)', 'if (head < end && cursors.size < capacity)'),
  ),
  rule(
    'a cursor names a hash, so it outlives the compaction of its head',
    edit(
      LANES,
      'const number = ++this.passes;',
      `const number = ++this.passes;
      for (const [hash, cursor] of this.restored) {
        const isHeadGone = cursor >= from && cursor < pass.to && !records.some(({ offset }) => offset === cursor);
        if (isReread && isHeadGone) this.restored.set(hash, Math.max(cursor, this.readOffset));
      }`,
    ),
  ),
  rule(
    'records without a key are listed too',
    edit(
      LANES,
      'const offset = lane.firstUnfinished;',
      "if (typeof lane.id === 'number') continue; const offset = lane.firstUnfinished;",
    ),
  ),
  rule(
    'parked records count as unfinished',
    edit(
      LANES,
      'const offset = lane.firstUnfinished;',
      'if (!lane.head) continue; const offset = lane.firstUnfinished;',
    ),
  ),
  rule(
    'restored cursors stay listed until they are read again',
    edit(LANES, 'const firstUnfinished = new Map(this.restored);', 'const firstUnfinished = new Map();'),
  ),
  rule(
    'a checkpoint of another orderBy is not used',
    edit('group/start-positions', 'stored?.identity === ordering.identity', 'stored'),
  ),
  rule(
    'lanes of an orderBy function are listed by the Kafka key',
    edit('ordering', 'value === undefined || this.needsDecoding', 'value === undefined'),
  ),
  rule(
    'damaged metadata is not used',
    edit(FORMAT, 'payload.readUInt32BE(0) !== crc32(payload.subarray(CHECKSUM_BYTES)) >>> 0', 'false'),
  ),
  rule('metadata of a newer version is not used', edit(FORMAT, '/^keylane:1:', '/^keylane:\\d+:')),
  rule(
    'metadata written for another committed offset is not used',
    edit(FORMAT, 'checkpoint?.offset === commit.offset ? checkpoint : undefined', 'checkpoint'),
  ),
  rule(
    'a gap in the offsets is not waited for',
    edit('fetching/pass-builder', 'to: fetched.nextOffset', 'to: (records.at(-1)?.offset ?? from - 1) + 1'),
  ),
  rule(
    'no checkpoint ends below an earlier one',
    edit('group/committer', 'owned.minCheckpointEnd = chosen.checkpoint.end;', ''),
  ),
  rule(
    'keys that ran ahead are listed, so a clean handover repeats nothing',
    edit(CHOOSE, 'if (cursor > end && cursors.size < capacity)', 'if (false)'),
  ),
];

const HANDLING_RULES = [
  rule(
    'a re-read takes nothing for a lane whose cursor lies before it',
    edit(LANES, 'if (cursor < from || lane?.fullInPass === number)', 'if (lane?.fullInPass === number)'),
  ),
  rule(
    'a full buffer parks the lanes that fill it',
    edit('lanes/parking', 'if (lanes.trim(lane, keepBytes))', 'if (false)'),
  ),
  rule(
    'a dead letter is acknowledged before its record is finished',
    edit('handling/failures', 'await this.deadLetters.write(', 'void this.deadLetters.write('),
  ),
  rule(
    'a loss to retention is reported',
    edit(
      'fetching/fetch-loop',
      'partition.stop = stop; return reporter.error(stop.error);',
      'partition.lanes.skipUnreadBelow(stop.resumeAt); return;',
    ),
  ),
  rule(
    'a handler that returns after its abort has not succeeded',
    edit('handling/dispatcher', 'succeeded && !call.abortReason', 'succeeded'),
  ),
  rule(
    'a lane waits for its abandoned handler',
    edit('handling/dispatcher', 'this.#stragglers.size > 0 && this.#stragglers.has(laneAddress(lane))', 'false'),
  ),
  rule(
    'nothing starts once the session may have ended',
    edit('handling/dispatcher', 'nowMs > this.leaseEndMs', 'false'),
  ),
  rule(
    'a revoke lets running handlers end',
    edit(
      'group/handover',
      'await this.#drain(partitions, handlersEndMs);',
      "for (const each of partitions) if (!each.closed) each.phase = 'draining';",
    ),
  ),
  rule('a revoke commits', edit('group/handover', 'await this.#commit(partitions, startMs + timeoutMs);', '')),
];

export const mutations: readonly Mutation[] = [...CHECKPOINT_RULES, ...HANDLING_RULES];
