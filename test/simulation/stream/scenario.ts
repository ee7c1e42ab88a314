import { compositeKey, type Plan } from '../../../src/index.js';
import type { Dice } from '../harness/dice.js';

export const STREAM = 'orders';
export const CONTROL = { topic: `${STREAM}.keylane-control`, partition: 0 };
export const TENANTS = ['acme', 'bolt'];

const TROUBLES = [
  'freezeProducer',
  'suspendProducer',
  'crashProducer',
  'blindProducer',
  'troubleWrites',
  'blindMember',
  'freezeMember',
  'crashMember',
  'restartMember',
  'pauseMember',
  'otherOrderBy',
  'troubleCommits',
  'staleLeader',
  'staleControlLeader',
  'openTransaction',
  'expire',
] as const;
/** These make late records, which most rules are about. */
const LEASE_TROUBLES = ['blindProducer', 'blindProducer', 'freezeProducer'] as const;
export type TroubleName = (typeof TROUBLES)[number];

/** A mutation fills this in, to go straight to the runs in which its rule matters. */
const FOCUS = {};

/** Each run draws only some kinds of trouble: a mix of all would keep any one from building up. */
export function drawScenario(dice: Dice) {
  const keyChanges = dice.chance(0.2);
  return {
    leaseMs: dice.pick([300, 600]),
    maxLatencyMs: dice.pick([0.5, 0.5, 5, 15]),
    hasDrift: dice.chance(0.5),
    isAdopted: dice.chance(0.2),
    changes: dice.between(1, 4),
    keyChanges,
    firstKey: dice.pick([['customer'], ['customer', 'order']]),
    usesTenants: dice.chance(0.5),
    usesSalt: dice.chance(0.3),
    usesCustom: dice.chance(0.15),
    /** How often an operator dies, meets a rival or is overruled. */
    operatorTrouble: dice.pick([0, 0.3, 0.7]),
    producers: dice.between(1, 3),
    customers: dice.pick([2, 5, 20]),
    sendGapMs: dice.pick([15, 40, 200]),
    deliveryTimeoutMs: dice.pick([400, 2_000, 120_000, 120_000]),
    hasTenantGroups: dice.chance(0.3),
    members: dice.between(1, 2),
    /** Whether lanes are split by a header. */
    splitsLanes: dice.chance(0.4),
    maxBatch: dice.pick([undefined, undefined, 3, 50]),
    maxBufferedBytes: dice.pick([4_000, 20_000, 1e6]),
    concurrency: dice.pick([2, 8, 64]),
    commitIntervalMs: dice.pick([100, 1_000]),
    handlerMs: dice.pick([0, 5, 40]),
    slowShare: dice.pick([0, 0.02]),
    /** Records that fail until the last phase. */
    stuckShare: dice.pick([0, 0.01, 0.05]),
    troubles: dice.chance(0.3)
      ? [dice.pick(TROUBLES), dice.pick(LEASE_TROUBLES)]
      : dice.some(TROUBLES, dice.pick([0.1, 0.3])),
    resetShare: dice.pick([0, 0, 0, 0.5]),
    troublesPerChange: dice.between(1, 4),
    ...FOCUS,
  };
}

export type Scenario = ReturnType<typeof drawScenario>;

export function drawPlan(dice: Dice, scenario: Scenario, isFirst = false): Plan {
  const key =
    scenario.keyChanges && !isFirst ? dice.pick([['customer'], ['customer', 'order'], ['order']]) : scenario.firstKey;
  const tenants = scenario.usesTenants ? dice.some(TENANTS) : [];
  const partitions = dice.between(1, 5);
  const isCustom = scenario.usesCustom && dice.chance(0.5);
  const isSalted = scenario.usesSalt && !isCustom && partitions > 1 && dice.chance(0.6);
  const saltedKey = compositeKey(...key.map((field) => (field === 'customer' ? 'c2' : 'c2-0')));
  return {
    stream: STREAM,
    key,
    partitions,
    partitioner: isCustom ? { custom: 'by length' } : dice.pick(['java', 'java', 'java', 'librdkafka'] as const),
    tenants: Object.fromEntries(tenants.map((name) => [name, { partitions: dice.between(1, 2) }])),
    salt: isSalted ? { [saltedKey]: dice.between(2, partitions) } : {},
  };
}
