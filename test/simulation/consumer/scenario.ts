import type { ConsumerOptions } from '../../../src/consumer/index.js';
import type { Dice } from '../harness/dice.js';

export const TOPIC = 'orders';
export const GROUP = 'billing';
export const KAFKA_METADATA_LIMIT = 4_096;
/** What a record costs in the buffer beyond its padding, at most. */
export const RECORD_OVERHEAD_BYTES = 600;
export const DEAD_LETTERS = 'orders-dead';

/** Records have two attributes, `a` and `b`, each in a header and in a field. A deploy may change the function. */
export const ORDER_BYS = {
  key: 'key',
  partition: 'partition',
  headerA: { header: 'a' },
  headerB: { header: 'b' },
  fieldA: { field: 'a' },
  functionA: (record) => record.headers.a,
  functionB: (record) => record.headers.b,
} satisfies Record<string, ConsumerOptions['orderBy']>;
export type OrderByName = keyof typeof ORDER_BYS;

const CLEAN_EVENTS = ['join', 'leave', 'restart', 'rebalance', 'pause', 'moveLeader'] as const;
const ROUGH_EVENTS = [
  'crash',
  'freeze',
  'cutOff',
  'evict',
  'refuseCommits',
  'loseMessages',
  'delayMessages',
  'compact',
  'expire',
  'outage',
  'skip',
  'rewriteCommit',
] as const;
export type EventName = (typeof CLEAN_EVENTS)[number] | (typeof ROUGH_EVENTS)[number];

const drawSettings = (dice: Dice, isCalm: boolean) => ({
  concurrency: dice.pick([1, 2, 4, 8, 16, 64]),
  maxBufferedBytes: dice.pick([2_000, 8_000, 8_000, 32_000, 1e6]),
  commitIntervalMs: dice.pick([20, 100, 1_000]),
  sessionTimeoutMs: dice.pick([1_000, 3_000]),
  drainTimeoutMs: isCalm ? 25_000 : dice.pick([100, 1_000, 25_000]),
  retryDelayMs: dice.pick([10, 100]),
  maxRetryDelayMs: dice.pick([500, 2_000]),
  outageKeys: dice.pick([false, 3, 20] as const),
  handlerTimeoutMs: dice.chance(0.2) ? 150 : undefined,
  maxRecordsPerSecond: dice.chance(0.1) ? 300 : undefined,
  deadLetter: dice.chance(0.2) ? { topic: DEAD_LETTERS, afterAttempts: dice.pick([1, 4]) } : undefined,
});

/** Each run draws only some kinds of trouble: a mix of all would keep any one from building up. */
function drawPlainScenario(dice: Dice) {
  const isCalm = dice.chance(0.2);
  const orderByNames = Object.keys(ORDER_BYS) as OrderByName[];
  const first = dice.chance(0.4) ? 'key' : dice.pick(orderByNames);
  const second = first === 'functionA' ? 'functionB' : dice.pick(orderByNames);
  const orderBys: OrderByName[] = !isCalm && dice.chance(0.3) ? [first, second] : [first];
  const handover = dice.pick(['record', 'record', 'batch', 'conflate'] as const);
  const events: EventName[] = ['restart', ...dice.some(CLEAN_EVENTS), ...dice.some(ROUGH_EVENTS, isCalm ? 0 : 0.35)];
  return {
    partitions: dice.pick([1, 1, 2, 3, 5]),
    records: dice.pick([60, 200, 500]),
    backlogShare: dice.pick([0, 0.5, 1]),
    keys: dice.pick([2, 6, 20, 100]),
    hotShare: dice.pick([0, 0.3, 0.7]),
    keylessShare: dice.pick([0, 0, 0.1]),
    hasTwins: !isCalm && dice.chance(0.4),
    hasTransactions: dice.chance(0.3),
    maxPadding: dice.pick([0, 100, 3_000]),
    handlerMs: dice.pick([0, 2, 20, 60]),
    slowShare: dice.pick([0, 0, 0.02]),
    failureShare: dice.pick([0, 0, 0.03, 0.2]),
    /** Records that fail until the last phase. */
    stuckShare: dice.pick([0, 0.01, 0.05]),
    /** Their handlers hang instead, as far as slots and buffer allow. A batch would hang with healthy records in it. */
    stuckHangs: !isCalm && handover !== 'batch' && dice.chance(0.3),
    ignoresSignal: dice.chance(0.5),
    /** Values have a deserializer that sometimes waits. The checker would hear too late of what is conflated. */
    decodesSlowly: !isCalm && dice.chance(0.2) && handover !== 'conflate',
    orderBys,
    maxBatch: handover === 'batch' ? dice.pick([2, 10, 100]) : undefined,
    conflate: handover === 'conflate' && orderBys.length === 1 && first !== 'partition',
    settings: drawSettings(dice, isCalm),
    members: dice.between(1, 3),
    isStatic: !isCalm && dice.chance(0.2),
    maxCommitMetadata: isCalm
      ? KAFKA_METADATA_LIMIT
      : dice.pick([KAFKA_METADATA_LIMIT, KAFKA_METADATA_LIMIT, 200, 100]),
    maxLatencyMs: dice.pick([0.5, 5, 20]),
    events,
    eventCount: dice.between(3, 14),
    eventGapMs: dice.pick([100, 400, 1_500]),
    /** The lanes that a function makes of one key share a hash, and so repeat each other's work. */
    repeatsNothing: isCalm && !first.startsWith('function'),
  };
}

export type Scenario = ReturnType<typeof drawPlainScenario>;

/** A hot key runs ahead of a backlog of many others. */
function widened(plain: Scenario): Scenario {
  const settings = { ...plain.settings, concurrency: 4, maxBufferedBytes: 1e6 };
  return {
    ...plain,
    partitions: 1,
    records: 400,
    backlogShare: 1,
    keys: 400,
    hotShare: 0.3,
    handlerMs: 20,
    eventGapMs: 100,
    settings,
  };
}

/** More stuck keys than Kafka's own metadata limit has room for. */
function crowded(plain: Scenario): Scenario {
  const retries = { retryDelayMs: 4_000, maxRetryDelayMs: 4_000, outageKeys: false, deadLetter: undefined } as const;
  return {
    ...plain,
    partitions: 1,
    records: 1_600,
    keys: 5_000,
    hotShare: 0,
    stuckShare: 0.8,
    slowShare: 0,
    // In a partition's one lane the waits add up: at a share of 0.2 to 1,600 s, which would pass for a stall.
    failureShare: plain.orderBys.includes('partition') ? Math.min(plain.failureShare, 0.03) : plain.failureShare,
    maxCommitMetadata: KAFKA_METADATA_LIMIT,
    repeatsNothing: false,
    settings: {
      ...plain.settings,
      ...retries,
      concurrency: 64,
      maxBufferedBytes: Math.max(200_000, plain.settings.maxBufferedBytes),
      maxRecordsPerSecond: undefined,
    },
  };
}

export function drawScenario(dice: Dice): Scenario {
  const plain = drawPlainScenario(dice);
  if (dice.chance(0.02)) return crowded(plain);
  return dice.chance(0.15) ? widened(plain) : plain;
}
