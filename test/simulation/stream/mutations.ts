import type { Edit, Mutation } from '../harness/simulation.js';
import type { Scenario } from './scenario.js';

const edit = (file: string, find: string, replace: string): Edit => ({ file: `src/${file}.ts`, find, replace });
const rule = (text: string, ...edits: Edit[]): Mutation => ({ rule: text, edits });
const focus = (scenario: Partial<Scenario>): Edit => ({
  file: 'test/simulation/stream/scenario.ts',
  find: 'const FOCUS = {};',
  replace: `const FOCUS = ${JSON.stringify(scenario)};`,
});

const CHANGE = 'reroute/operator/change';
const CONSUMER = 'reroute/stream-consumer';
const CUT = 'reroute/operator/read-cut';
const GATE = 'reroute/gate';
const KEEPER = 'reroute/gatekeeper';
const ROUTER = 'reroute/producer/stream-router';
const VIEW = 'reroute/control/stream-view';

const LOG_AND_LEASE_RULES = [
  rule(
    'a control record counts only on top of the one that its writer saw',
    edit('reroute/history', 'if (record.after !== this.#revision) return;', ''),
  ),
  rule(
    'a lease runs from when its read began',
    focus({ troubles: ['blindProducer', 'freezeProducer'], troublesPerChange: 4 }),
    edit(
      VIEW,
      'await this.#log.readOnce(); this.#renew(began);',
      'await this.#log.readOnce(); this.#renew(instantOn(this.#clock));',
    ),
  ),
  rule(
    'a lease ends by the wall clock too',
    focus({ troubles: ['suspendProducer'] }),
    edit('reroute/lease', '&& seen.wallMs < began.wallMs + leaseMs', ''),
  ),
  rule(
    "the control log's leader is confirmed by its replicas",
    focus({ troubles: ['staleControlLeader', 'blindProducer'], troublesPerChange: 2, leaseMs: 300 }),
    edit('reroute/control/control-log', 'this.#confirmLeader(end),', ''),
  ),
  rule(
    'the operator waits out the leases',
    edit(CHANGE, 'leaseWaitMs(history.leaseMs)', '0'),
    edit(CHANGE, 'history.leaseMs * 0.7', '0'),
  ),
  rule(
    'the wait has a margin for clock drift',
    focus({ troubles: ['blindProducer'], hasDrift: true, maxLatencyMs: 0.5 }),
    edit(CHANGE, 'leaseWaitMs(history.leaseMs)', 'history.leaseMs'),
  ),
  rule(
    'the cut is the high watermark',
    edit(CUT, "'latest', 'uncommitted'", "'latest', 'committed'"),
    edit(CHANGE, "'latest', 'uncommitted'", "'latest', 'committed'"),
  ),
  rule(
    "the cut's leaders are confirmed by their replicas",
    focus({ troubles: ['staleLeader', 'blindProducer'], troublesPerChange: 4 }),
    edit(
      CUT,
      'await findDoubtfulLeader(cluster, claims)',
      'floor.size === 0 ? await findDoubtfulLeader(cluster, claims) : undefined',
    ),
  ),
];

const PRODUCER_RULES = [
  rule(
    'a producer confirms only under a lease',
    edit(ROUTER, "if (verdict === 'unmoved' && !view.covers(seen)) return false;", ''),
  ),
  rule(
    'a producer does not confirm what an open change may make late',
    edit(ROUTER, "if (verdict === 'moving' && !view.precedesOpenCut(seen)) return false;", ''),
  ),
  rule('a late record is sent again', edit(ROUTER, "if (verdict === 'late') {", 'if (false) {')),
  rule("a key's new sends wait for its older ones", edit(ROUTER, '|| this.#hasLine(key)', '')),
  rule('late records are sent again in order', edit(ROUTER, 'a.id - b.id', 'b.id - a.id')),
  rule(
    'while the key itself changes, every send waits for all older ones',
    focus({ troubles: ['blindProducer', 'troubleWrites'], keyChanges: true, troublesPerChange: 4 }),
    edit(ROUTER, 'this.#lines.size > 0 && this.#lines.has(EVERY_KEY);', 'false;'),
    edit(ROUTER, "this.#lines.has(EVERY_KEY) ? EVERY_KEY : key.toString('latin1')", "key.toString('latin1')"),
  ),
  rule(
    'a copied epoch header is overwritten',
    edit(
      'reroute/producer/stream-placer',
      '[...headers.filter((header) => !isStreamHeader(header)), this.#headers[0]]',
      '[this.#headers[0], ...headers]',
    ),
  ),
  rule(
    'a custom partitioner counts as moving every key',
    focus({ usesCustom: true, keyChanges: false, changes: 4 }),
    edit(
      'partitioning/plan/router',
      'partition === undefined || partition !== to.partitionOf(key, after)',
      'partition !== to.partitionOf(key, after)',
    ),
  ),
];

const VERDICT_RULES = [
  rule(
    "a record is judged by its key's first later move",
    edit(
      'reroute/history',
      'const later of this.#moves.candidates(key)',
      'const later of this.#moves.candidates(key).toReversed()',
    ),
  ),
  rule(
    'a consumer judges only under a lease',
    focus({
      troubles: ['blindProducer', 'blindMember'],
      troublesPerChange: 4,
      members: 1,
      stuckShare: 0,
      sendGapMs: 200,
    }),
    edit(CONSUMER, 'view.covers(seen) &&', ''),
  ),
  rule(
    'a consumer waits for an epoch that it does not know',
    edit(CONSUMER, '&& (newestEpoch <= history.current.number || view.isNewerThan(seen))', ''),
    edit(
      CONSUMER,
      'if (epoch > history.current.number) return this.#unknownEpoch(at, record);',
      "if (epoch > history.current.number) return 'open';",
    ),
  ),
  rule(
    'a consumer waits for the outcome of an open change',
    edit(CONSUMER, "if (verdict === 'moving') return 'gated';", ''),
  ),
  rule('a consumer sets late records aside', edit(CONSUMER, ": 'late';", ": 'open';")),
  rule(
    'headers from before an adoption mean nothing',
    edit('reroute/history', '(epoch > 0 && this.predatesStream(at, record))', 'false'),
  ),
  rule(
    'an adopted topic is recorded as it was written',
    edit('reroute/operator/adoption', 'fits ? wanted.partitioner', 'true ? wanted.partitioner'),
  ),
  rule(
    "a version carries the epoch of its key's last move",
    edit(CONSUMER, 'history.lastMove(record.key, epoch)', '0'),
  ),
];

const GATE_RULES = [
  rule('a moved key waits at the gate', edit(KEEPER, 'if (this.#ahead.length === 0) return true;', 'return true;')),
  rule(
    'the gate looks at every partition that the key has left',
    edit(GATE, 'formerKey)) return false; }', 'formerKey)) return false; } break;'),
  ),
  rule(
    'the gate looks at every salt bucket',
    edit(GATE, 'before.placesOf(formerKey)', 'before.placesOf(formerKey).slice(0, before.scheme ? 1 : 99)'),
  ),
  rule(
    'the gate looks up the lane, not the key',
    edit(KEEPER, 'key === record.key ? hash :', "key === record.key ? identityHash('key', record) :"),
  ),
  rule(
    'a checkpoint of another orderBy counts by its offset alone',
    edit(KEEPER, 'checkpoint?.identity !== identity', '!checkpoint'),
  ),
  rule(
    'a new key waits for its former key',
    focus({ keyChanges: true, firstKey: ['customer'], stuckShare: 0.05 }),
    edit(GATE, 'formerKey = leadingParts(formerKey, parts);', ''),
  ),
  rule(
    'a key that does not tell its former one waits for everything',
    edit(GATE, 'return offsetsOf(cut).every((place) => isFinished(place, place.offset, undefined));', 'continue;'),
  ),
  rule(
    'a gated record joins no batch',
    edit('consumer/handling/lane-flow', "if (this.#admit(lane, entry.record) !== 'open') break;", ''),
  ),
  rule(
    'an unusable checkpoint below a cut is an error',
    focus({ troubles: ['otherOrderBy'], stuckShare: 0.05, keyChanges: false }),
    edit(CONSUMER, 'if (!epoch) return undefined;', 'return undefined;'),
  ),
  rule(
    'a group that reads a part gates on the group that it follows',
    edit(
      KEEPER,
      'this.#ahead = lastCuts(this.#history);',
      'this.#ahead = lastCuts(this.#history).filter((cut) => this.#readerOf(cut) === this.#part.group);',
    ),
  ),
  rule(
    'a reset across a cut lowers every partition to that cut',
    focus({ resetShare: 0.5, changes: 4, troubles: [], sendGapMs: 200, stuckShare: 0 }),
    edit('operations/reset-streams', 'if (!crossed) return targets;', 'return targets;'),
  ),
];

export const mutations: readonly Mutation[] = [
  ...LOG_AND_LEASE_RULES,
  ...PRODUCER_RULES,
  ...VERDICT_RULES,
  ...GATE_RULES,
];
