import { nearest } from '../../nearest.js';
import { firstKeyPart } from '../composite-key.js';
import { DEFAULT_SCHEME, SCHEME_NAMES, schemeNamed } from '../schemes.js';
import { Findings, invalidPlan, isMapping, type PlanPath, type PlanProblem, show } from './findings.js';
import { MAX_STREAM_LENGTH, planKeyBytes, spellPlanKey, tenantTopicOf, topicNameProblem } from './names.js';
import { findSaltBuckets } from './salt-buckets.js';
import { type CheckedPlan, type CheckedTenant, PLAN_LIMITS, PLAN_VERSION } from './types.js';

const TOPIC_FIELDS = ['partitions', 'replicationFactor', 'config'];
export const PLAN_FIELDS = ['$schema', 'version', 'stream', 'key', 'partitioner', ...TOPIC_FIELDS, 'tenants', 'salt'];
export const TENANT_FIELDS = ['topic', ...TOPIC_FIELDS];

type Mapping = Readonly<Record<string, unknown>>;
type Settings = Omit<CheckedTenant, 'topic'>;

/** Returns the plan with its defaults filled in, or throws INVALID_PLAN with all that is wrong with it. */
export function checkPlan(input: unknown): CheckedPlan {
  const { plan, problems } = examinePlan(input);
  if (plan) return plan;
  throw invalidPlan(problems.map(({ message }) => `Invalid plan: ${message}`));
}

/** `plan` is there only when there are no problems. */
export function examinePlan(input: unknown): { plan?: CheckedPlan; problems: readonly PlanProblem[] } {
  const found = new Findings();
  const { problems } = found;
  if (!isMapping(input)) {
    found.expected([], 'a set of fields with at least stream and partitions', input ?? null);
    return { problems };
  }
  if (input.version !== undefined && input.version !== PLAN_VERSION) {
    found.expected(['version'], `${PLAN_VERSION} (a later format needs a later keylane)`, input.version);
    return { problems };
  }
  const mistyped = found.onlyFields([], input, PLAN_FIELDS);
  const stream = mistyped.has('stream') ? '' : readTopicName(found, ['stream'], input.stream, MAX_STREAM_LENGTH);
  const unsalted: CheckedPlan = {
    version: PLAN_VERSION,
    stream,
    ...(input.key != null && { key: readKeyFields(found, input.key) }),
    partitioner: readPartitioner(found, input.partitioner ?? DEFAULT_SCHEME),
    ...readSettings(found, [], input, mistyped),
    tenants: readTenants(found, input.tenants, stream),
    salt: {},
  };
  const plan = { ...unsalted, salt: readSalt(found, input.salt, unsalted) };
  if (Buffer.byteLength(JSON.stringify(plan)) > PLAN_LIMITS.bytes) {
    found.add([], `must fit in ${PLAN_LIMITS.bytes / 1024} KiB. Name fewer or shorter keys.`);
  }
  return problems.length === 0 ? { plan, problems } : { problems };
}

// After a problem the readers below return '' or 0, which tells later checks not to report its consequences.

function readTopicName(found: Findings, path: PlanPath, name: unknown, maxLength?: number): string {
  if (typeof name !== 'string' || name === '') return found.expected(path, 'a topic name', name) ?? '';
  const problem = topicNameProblem(name, maxLength);
  return problem ? (found.add(path, `cannot be ${show(name)}: ${problem}.`) ?? '') : name;
}

function readKeyFields(found: Findings, fields: unknown): string[] {
  const isList = Array.isArray(fields) && fields.length > 0 && fields.every((name) => typeof name === 'string' && name);
  if (!isList) return found.expected(['key'], 'a list of field names, such as [customer, order]', fields) ?? [];
  if (new Set(fields).size < fields.length) found.add(['key'], 'names a field twice.');
  return [...fields];
}

function readPartitioner(found: Findings, value: unknown): CheckedPlan['partitioner'] {
  const scheme = SCHEME_NAMES.find((name) => name === value);
  if (scheme) return scheme;
  if (isMapping(value) && Object.keys(value).length === 1 && typeof value.custom === 'string' && value.custom) {
    return { custom: value.custom };
  }
  const guess = typeof value === 'string' ? nearest(value, SCHEME_NAMES) : undefined;
  if (guess) found.add(['partitioner'], `cannot be ${show(value)}. Did you mean ${guess}?`);
  else found.expected(['partitioner'], `{ custom: NAME } or one of ${SCHEME_NAMES.join(', ')}`, value);
  return DEFAULT_SCHEME;
}

function readSettings(found: Findings, path: PlanPath, input: Mapping, mistyped: ReadonlySet<string>): Settings {
  const count = (field: 'partitions' | 'replicationFactor'): number =>
    mistyped.has(field) ? 0 : (found.count([...path, field], input[field], 1, PLAN_LIMITS[field]) ?? 0);
  const config = found.entries([...path, 'config'], input.config, 'topic settings, such as { retention.ms: 86400000 }');
  for (const [name, value] of config) {
    if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) continue;
    found.expected([...path, 'config', name], 'text, a number, true or false', value);
  }
  return {
    partitions: count('partitions'),
    ...(input.replicationFactor != null && { replicationFactor: count('replicationFactor') }),
    ...(config.length > 0 && { config: Object.fromEntries(config.map(([name, value]) => [name, String(value)])) }),
  };
}

/** Gives a name its one spelling. Undefined for bad hex, and for bytes that `taken` already has. */
function readName(found: Findings, path: PlanPath, taken: ReadonlyMap<string, unknown>): string | undefined {
  let name: string;
  try {
    name = spellPlanKey(planKeyBytes(String(path.at(-1))));
  } catch {
    return found.add(path, 'must have pairs of hex digits after "hex:".');
  }
  return taken.has(name) ? found.add(path, `is another spelling of ${show(name)}. Keep one of them.`) : name;
}

function readTenants(found: Findings, input: unknown, stream: string): CheckedPlan['tenants'] {
  const tenants = new Map<string, CheckedTenant>();
  // Kafka refuses a topic whose name differs from another's only in "." against "_".
  const collisionName = (topic: string): string => topic.replaceAll('.', '_');
  const owners = new Map([[collisionName(stream), 'the main topic']]);
  const example = 'names with their settings, such as { acme: { partitions: 6 } }';
  for (const [written, own] of found.entries(['tenants'], input, example, PLAN_LIMITS.tenants)) {
    const path = ['tenants', written];
    const name = readName(found, path, tenants);
    if (!isMapping(own)) found.expected(path, 'settings, such as { partitions: 6 }', own);
    if (name === undefined || !isMapping(own)) continue;
    const mistyped = found.onlyFields(path, own, TENANT_FIELDS);
    const topic = readTopicName(found, [...path, 'topic'], own.topic ?? tenantTopicOf(stream, name));
    const owner = topic && owners.get(collisionName(topic));
    if (owner) found.add([...path, 'topic'], `cannot be ${show(topic)}: it collides with ${owner}.`);
    // A plain producer finds a topic's stream by this prefix, and then refuses to write around the plan.
    else if (topic && stream && !topic.startsWith(`${stream}.`)) {
      found.add([...path, 'topic'], `must start with ${show(`${stream}.`)}; found ${show(topic)}.`);
    }
    owners.set(collisionName(topic), `the topic of tenant ${show(name)}`);
    tenants.set(name, { topic, ...readSettings(found, path, own, mistyped) });
  }
  return Object.fromEntries(tenants);
}

function readSalt(found: Findings, input: unknown, plan: CheckedPlan): CheckedPlan['salt'] {
  const salt = new Map<string, number>();
  const example = 'keys with their bucket counts, such as { merchant-7: 8 }';
  for (const [written, value] of found.entries(['salt'], input, example, PLAN_LIMITS.saltedKeys)) {
    const path = ['salt', written];
    const name = readName(found, path, salt);
    const buckets = found.count(path, value, 2, PLAN_LIMITS.buckets);
    if (name === undefined || buckets === undefined) continue;
    const problem = saltProblem(plan, planKeyBytes(name), buckets);
    if (problem) found.add(path, problem);
    salt.set(name, buckets);
  }
  return Object.fromEntries(salt);
}

function saltProblem(plan: CheckedPlan, key: Uint8Array, buckets: number): string | undefined {
  if (typeof plan.partitioner !== 'string') {
    return 'cannot be salted under a custom partitioner. Spread the key in that function instead.';
  }
  const tenant = spellPlanKey(firstKeyPart(key));
  const home = Object.hasOwn(plan.tenants, tenant) ? plan.tenants[tenant] : { ...plan, topic: plan.stream };
  if (home.partitions === 0) return undefined;
  if (buckets > home.partitions) {
    return `asks for ${buckets} buckets, but its topic has ${home.partitions} partitions. Lower it, or add partitions.`;
  }
  if ({ ...plan.config, ...home.config }['cleanup.policy']?.includes('compact')) {
    return 'cannot be salted in a compacted topic: each bucket would keep an old value, and a tombstone clears only one.';
  }
  const reached = findSaltBuckets(schemeNamed(plan.partitioner), key, buckets, home).length;
  if (reached === buckets) return undefined;
  return `asks for ${buckets} buckets, but the ${plan.partitioner} partitioner reaches only ${reached} with this key.`;
}
