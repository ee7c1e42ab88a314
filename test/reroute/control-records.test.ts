import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyPlan, createProducer, KeylaneError, streamStatus } from '../../src/index.js';
import { checkPlan } from '../../src/partitioning/plan/index.js';
import { decodeControlRecord, encodeControlRecord } from '../../src/reroute/control/records.js';
import { epochHeader, readEpochHeader } from '../../src/reroute/epoch-header.js';
import { StreamHistory } from '../../src/reroute/history.js';
import { codeBlocks } from '../support/doc-examples.js';
import { plan, simulated } from './support.js';

const CONTROL = { topic: 's.keylane-control', partition: 0 };
const RUNS = { seed: 7, numRuns: Number(process.env.FUZZ_RUNS ?? 3_000) };

/** The page that other clients are written from is the fixture that pins the format. */
const FIXTURES = codeBlocks('docs/protocol.md')
  .filter(({ language }) => language === 'json')
  .map(({ code }) => JSON.stringify(JSON.parse(code)));

const decode = (text) => decodeControlRecord(Buffer.from(text));

/** Whatever is accepted must be usable, and must mean the same when it is written again. */
function expectSoundOrRefused(bytes) {
  let record;
  try {
    record = decodeControlRecord(bytes);
  } catch (error) {
    expect(error).toBeInstanceOf(KeylaneError);
    expect(error.code).toBe('CONTROL_LOG_UNREADABLE');
    return 'refused';
  }
  if (!record) return 'skipped';
  expect(decodeControlRecord(encodeControlRecord(record))).toEqual(record);
  const history = new StreamHistory(record.type === 'INIT' ? record : decode(FIXTURES[0]), { offset: 0, timestamp: 0 });
  if (record.type !== 'INIT') history.append(record, { offset: 1, timestamp: 0 });
  return 'accepted';
}

function pathsOf(value, path = []) {
  if (typeof value !== 'object' || value === null) return [path];
  return [path, ...Object.keys(value).flatMap((name) => pathsOf(value[name], [...path, name]))];
}

test('the documented records are read and written byte for byte', () => {
  expect(FIXTURES.map((text) => decode(text).type)).toEqual(['INIT', 'PREPARE', 'COMMIT', 'ABORT']);
  for (const text of FIXTURES) expect(String(encodeControlRecord(decode(text)))).toBe(text);
  expect(epochHeader(12).map(String)).toEqual(['keylane-epoch', '12']);
});

test('a record with any value in any field is accepted, skipped or refused, and never crashes', () => {
  const odd = fc.constantFrom(-1, -0, 0.5, 2 ** 53, 1e308, '', '__proto__', [], [[]], JSON.parse('{"__proto__":[1]}'));
  const seen = new Set();
  const property = fc.property(
    fc.constantFrom(...FIXTURES),
    fc.nat(),
    fc.oneof(fc.jsonValue(), odd, fc.nat(20)),
    (text, pick, value) => {
      const record = JSON.parse(text);
      const paths = pathsOf(record).slice(1);
      const path = paths[pick % paths.length];
      path.slice(0, -1).reduce((parent, name) => parent[name], record)[path.at(-1)] = value;
      seen.add(expectSoundOrRefused(Buffer.from(JSON.stringify(record))));
    },
  );
  fc.assert(property, RUNS);
  expect([...seen].sort()).toEqual(['accepted', 'refused']);
});

test('so is one with damaged bytes, and one nested a hundred thousand deep', () => {
  const splices = fc.array(fc.tuple(fc.nat(), fc.nat(3), fc.uint8Array({ maxLength: 3 })), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.property(fc.constantFrom(...FIXTURES), splices, (text, edits) => {
    const bytes = [...Buffer.from(text)];
    for (const [at, removed, added] of edits) bytes.splice(at % bytes.length, removed, ...added);
    expectSoundOrRefused(Buffer.from(bytes));
  });
  fc.assert(property, RUNS);
  const deep = '['.repeat(1e5) + ']'.repeat(1e5);
  for (const field of ['"partitions":', '"partitioner":', '"adopted":', '"leaseMs":']) {
    const text = FIXTURES[0].replace(field, `"was":`).replace('"was":', `${field}${deep},"was":`);
    expect(expectSoundOrRefused(Buffer.from(text))).toBe('refused');
  }
});

test('an epoch header that is not plain digits names no epoch', () => {
  const read = (text) => readEpochHeader([['keylane-epoch', text === null ? null : Buffer.from(text)]]);
  expect(read('042')).toBe(42);
  for (const text of [null, '', '-1', '1.0', ' 1', '1234567890']) expect(read(text)).toBeGreaterThan(1e9);
});

test(
  'clients skip noise and repeats in the control log, and stop at a record from a newer keylane',
  simulated(async ({ cluster }) => {
    await applyPlan(cluster, plan(2));
    await applyPlan(cluster, plan(4));
    const init = encodeControlRecord({ type: 'INIT', plan: checkPlan(plan(9)), leaseMs: 100, adopted: new Map() });
    cluster.append(CONTROL, [{ value: 'hello' }, { value: null }, { value: init }, ...cluster.records(CONTROL)]);
    expect(await streamStatus(cluster, 's')).toMatchObject({ epoch: 1, openChange: null, plan: { partitions: 4 } });
    cluster.append(CONTROL, [{ value: '{"keylane":2}' }]);
    await expect(createProducer(cluster, { stream: 's' }).send({ key: 'k', value: 'v' })).rejects.toThrow(
      /s.keylane-control\[0\] offset 9.*upgrade/,
    );
  }),
);
