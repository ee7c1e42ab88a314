import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { SCHEME_NAMES } from '../../src/partitioning/index.js';
import { PLAN_FIELDS, TENANT_FIELDS } from '../../src/partitioning/plan/check.js';
import { formatPlan, parsePlan, readPlanFile } from '../../src/partitioning/plan/file.js';
import { checkPlan, PLAN_LIMITS } from '../../src/partitioning/plan/index.js';
import { plans } from './arbitraries.js';

const fixture = fileURLToPath(new URL('fixtures/version-1.yaml', import.meta.url));
const HEAD = 'stream: orders\npartitions: 12\n';

describe('a plan file', () => {
  test('of format 1 keeps its meaning', async () => {
    expect(await readPlanFile(fixture)).toMatchInlineSnapshot(`
      {
        "config": {
          "retention.ms": "604800000",
        },
        "key": [
          "customer",
          "order",
        ],
        "partitioner": "java",
        "partitions": 12,
        "replicationFactor": 3,
        "salt": {
          "007": 3,
          "hex:00ff": 2,
        },
        "stream": "orders",
        "tenants": {
          "Müller GmbH": {
            "config": {
              "retention.ms": "-1",
            },
            "partitions": 2,
            "topic": "orders.tenant.M-ller-GmbH-e150373c",
          },
          "acme": {
            "partitions": 6,
            "topic": "orders.tenant.acme",
          },
        },
        "version": 1,
      }
    `);
  });

  test('reads back as it was written, whatever is in its names and comments', () => {
    fc.assert(
      fc.property(plans, fc.string({ unit: 'binary' }), (plan, text) => {
        const note = `${text}\npartitions: 1\r${text}`;
        const salt = Object.fromEntries(Object.keys(plan.salt).map((key) => [key, note]));
        expect(parsePlan(formatPlan(plan, { header: note, partitions: note, salt }))).toEqual(checkPlan(plan));
      }),
      { numRuns: 300 },
    );
  });

  test('keeps keys that look like numbers or words of YAML as exact text', () => {
    const keys = ['007', '7', '1e3', '0x1F', 'no', 'null', '1.50', '9007199254740993'];
    const plan = parsePlan(`${HEAD}salt:\n${keys.map((key) => `  ${key}: 2\n`).join('')}`);
    expect(Object.keys(plan.salt).sort()).toEqual(keys.sort());
  });

  test('may be JSON, have Windows line ends, empty sections or anchors', () => {
    const plain = parsePlan(HEAD);
    expect(parsePlan('{"stream": "orders", "partitions": 12}')).toEqual(plain);
    expect(parsePlan(`\uFEFF${HEAD}tenants:\nsalt: ~\n`.replaceAll('\n', '\r\n'))).toEqual(plain);
    expect(parsePlan(`${HEAD}tenants:\n  a: &big { partitions: 6 }\n  b: *big\n`).tenants.b.partitions).toBe(6);
  });

  test.each([
    ['stream: orders\npartitons: 12', 'line 2: partitons is not a field of a plan. Did you mean partitions?'],
    ['stream: orders', 'line 1: partitions is missing'],
    ['stream: orders\npartitions: 0', 'line 2: partitions must be a whole number from 1 to 10000; found 0.'],
    ['stream: orders\npartitions: 1.5', 'found 1.5.'],
    ['stream: orders\npartitions: 012', 'found "012".'],
    ['partitions: 1\nstream: my orders', 'line 2: stream cannot be "my orders": Kafka allows only'],
    [`partitions: 1\nstream: ${'a'.repeat(240)}`, 'at most 233 fit'],
    [`${HEAD}version: 2`, 'line 3: version must be 1 (a later format needs a later keylane)'],
    [`${HEAD}partitioner: jaav`, 'line 3: partitioner cannot be "jaav". Did you mean java?'],
    [`${HEAD}key: customer+order`, 'line 3: key must be a list of field names'],
    [`${HEAD}partitions: 6`, 'line 3: "partitions" is given twice'],
    [`${HEAD}tenants:\n  acme: 6`, 'line 4: tenants.acme must be settings, such as { partitions: 6 }'],
    [
      `${HEAD}tenants:\n  acme:\n    partitions: 2\n    topic: acme`,
      'line 6: tenants.acme.topic must start with "orders."',
    ],
    [`${HEAD}tenants:\n  a: { partitions: 2, topic: orders.keylane-control }`, 'kept for control logs'],
    [
      `${HEAD}tenants:\n  a: { partitions: 2 }\n  b: { partitions: 2, topic: orders.tenant_a }`,
      'collides with the topic of tenant "a"',
    ],
    [`${HEAD}salt:\n  hot: 13`, 'line 4: salt.hot asks for 13 buckets, but its topic has 12 partitions'],
    [`${HEAD}tenants: { a: { partitions: 2 } }\nsalt:\n  a|1: 3`, 'its topic has 2 partitions'],
    [`${HEAD}salt:\n  hex:0: 2`, 'line 4: salt."hex:0" must have pairs of hex digits'],
    [`${HEAD}salt:\n  a: 2\n  hex:61: 3`, 'line 5: salt."hex:61" is another spelling of "a"'],
    [
      `${HEAD}config: { cleanup.policy: compact }\nsalt: { a: 2 }`,
      'line 4: salt.a cannot be salted in a compacted topic',
    ],
    [`${HEAD}partitioner: { custom: mine }\nsalt: { a: 2 }`, 'cannot be salted under a custom partitioner'],
    ['stream: a\npartitions: 31\npartitioner: java-hashcode\nsalt: { a: 31 }', 'reaches only'],
    [`${HEAD}salt:\n\thot: 2`, 'line 4: This is not valid YAML'],
    [`${HEAD}---\n${HEAD}`, 'line 3: A second YAML document'],
    [`${HEAD}salt:\n  caf\uFFFD: 2`, 'line 4: This is not UTF-8 text'],
    ['', 'line 1: A plan must be a set of fields'],
  ])('is refused with its line and reason: %j', (text, message) => {
    const refusal = { code: 'INVALID_PLAN', message: expect.stringContaining(message) };
    expect(() => parsePlan(text, 'plan.yaml')).toThrow(expect.objectContaining(refusal));
  });

  test('has all its problems reported at once, without their consequences', () => {
    expect(() => parsePlan('stream: a b\npartitons: 3\nsalt:\n  k: 4\n  j: 1\n', 'p.yaml')).toThrow(
      /^p.yaml line 1: .*\np.yaml line 2: .*\np.yaml line 5: .*$/,
    );
  });

  test('that is missing is named', async () => {
    await expect(readPlanFile('no-such.yaml')).rejects.toThrow(
      'Cannot read the plan no-such.yaml: there is no such file',
    );
  });
});

describe('the JSON Schema', () => {
  const schema = JSON.parse(readFileSync(new URL('../../schema/plan.schema.json', import.meta.url), 'utf8'));
  const { properties, definitions } = schema;
  const accepts = (text) => z.fromJSONSchema(schema).safeParse(parse(text)).success;

  test('has the fields, partitioners and limits that the reader has', () => {
    expect(Object.keys(properties)).toEqual(PLAN_FIELDS);
    expect(Object.keys(properties.tenants.additionalProperties.properties)).toEqual(TENANT_FIELDS);
    expect(properties.partitioner.anyOf[0].enum).toEqual(SCHEME_NAMES);
    expect(PLAN_LIMITS).toMatchObject({
      partitions: definitions.partitions.maximum,
      replicationFactor: definitions.replicationFactor.maximum,
      tenants: properties.tenants.maxProperties,
      saltedKeys: properties.salt.maxProperties,
      buckets: properties.salt.additionalProperties.maximum,
    });
  });

  test('accepts a written plan, and marks a typo or an impossible count', async () => {
    expect(accepts(formatPlan(await readPlanFile(fixture)))).toBe(true);
    expect(accepts(`${HEAD}tenant: {}`)).toBe(false);
    expect(accepts(`${HEAD}salt: { a: 1 }`)).toBe(false);
  });
});

test.each([
  ['```yaml\nstream: a\npartitions: 2\n```\n', 'line 1: This line is a Markdown code fence'],
  ['// mine\n{\n"stream": "a",\n"partitions": 2\n}\n', 'line 1: A comment starts with #'],
  ['stream: a\npartitions:\u00a02\nversion: 1\n', 'line 2: This line has a no-break space'],
])('names what pasting left in %j', (text, message) => {
  expect(() => parsePlan(text)).toThrow(message);
});
