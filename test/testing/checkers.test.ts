import { expect, test } from 'vitest';
import { guaranteeChecker } from '../../src/testing/index.js';

const at = (offset, partition = 0) => ({ topic: 'orders', partition, offset });
const NOT_VIOLATIONS = ['sent', 'confirmed', 'handled', 'repeats', 'examples'];

/** Records 0 to 3 of key `k` are in the log. Each word of the script is one event; `b:` names the member. */
function judge(script, options = {}) {
  const check = guaranteeChecker(options);
  for (let offset = 0; offset < 4; offset++) check.confirmed(check.sent('k'), at(offset));
  for (const word of script.split(' ')) {
    const [, member = 'a', event, digits] = /^(?:(\w):)?([a-z]*)(\d*)$/.exec(word);
    const ids = [...digits].map(Number);
    if (event === '' || event === 'start') check.started(ids, member);
    if (event === '' || event === 'finish') check.finished(ids, member);
    if (event === 'fail') check.failed(ids, member);
    if (event === 'lost') check.memberLost(member);
    if (event === 'excuse') check.excused(ids[0]);
    if (event === 'reset') check.reset(at(ids[0]));
    if (event === 'commit') check.committed(at(ids[0]));
  }
  return violations(check);
}

function violations(check) {
  return Object.fromEntries(Object.entries(check.report()).filter(([name, n]) => !NOT_VIOLATIONS.includes(name) && n));
}

test.each([
  ['records in order', '0 1 commit2 2 3 commit4'],
  ['batches', '01 23'],
  ['a retry', '0 start1 fail1 1 2 3'],
  ['a rewind by a new member', '0 commit1 1 2 start3 lost b:1 b:2 b:3'],
  ['a lost member that runs on', '0 lost b:start1 1 2 b:finish1 b:2 b:3 b:commit4 3'],
  ['a gap that is excused', '0 excuse1 2 3 commit4'],
])('accepts %s', (_, script) => {
  expect(judge(script)).toEqual({});
});

test.each([
  ['a swap', '0 2 1 3', { outOfOrder: 1 }],
  ['a swap inside a batch', '021 3', { outOfOrder: 1 }],
  ['a skip', '0 2 3', { outOfOrder: 2, lost: 1 }],
  ['a record that passes a failed one', '0 start1 fail1 2 1 3', { outOfOrder: 1 }],
  ['an excused record that comes late', '0 excuse1 2 1 3', { outOfOrder: 1 }],
  ['a jump forward after a rewind', '0 1 2 b:0 b:3', { outOfOrder: 1 }],
  ['two handlers at once', 'start0 start1 finish0 finish1 2 3', { overlapping: 1 }],
  ['a handover during a handler', 'start0 b:start0 finish0 b:finish0 b:1 b:2 b:3', { overlapping: 1 }],
  ['a record never handled', '0 1 2', { lost: 1 }],
  ['a commit past a running record', '0 start1 commit2 finish1 2 3', { committedUnfinished: 1 }],
  ['a repeat by the same member', '0 1 1 2 3', { needlessRepeats: 1 }],
  ['a repeat below the commit', '0 1 commit2 b:1 b:2 b:3', { needlessRepeats: 1 }],
])('rejects %s', (_, script, expected) => {
  expect(judge(script)).toEqual(expected);
});

test('conflation may pass records, but not go back or drop the newest', () => {
  expect(judge('1 commit2 3', { conflating: true })).toEqual({});
  expect(judge('start3 commit3 finish3', { conflating: true })).toEqual({});
  expect(judge('3 1', { conflating: true })).toEqual({ outOfOrder: 1 });
  expect(judge('2', { conflating: true })).toEqual({ lost: 1 });
});

test('a reset must be replayed in full', () => {
  expect(judge('0 1 2 3 commit4 reset2 b:2 b:3 commit4')).toEqual({});
  expect(judge('0 1 2 3 commit4 reset2 b:2 commit4')).toEqual({ committedUnfinished: 1, lost: 1 });
});

test('rejects a misplaced key and names it', () => {
  const check = guaranteeChecker({ placement: () => 3 });
  check.confirmed(check.sent('cus-1'), at(7, 2));
  check.finished(0);
  expect(() => check.assert()).toThrow('misplaced: record 0 of cus-1 (orders[2] offset 7) belongs in partition 3');
});

test('rejects sends that swap, and one that passes a failed send', () => {
  const check = guaranteeChecker();
  const [first, second, failed, behind] = ['a', 'a', 'b', 'b'].map((key) => check.sent(key));
  check.confirmed(first, at(1));
  check.confirmed(second, at(0));
  expect(check.report().outOfSendOrder).toBe(1);
  check.sendFailed(failed);
  check.confirmed(behind, at(2));
  check.confirmed(check.sent('b'), at(3));
  expect(check.report().outOfSendOrder).toBe(2);
});

test('judges a commit that came before the confirmation', () => {
  const check = guaranteeChecker();
  const id = check.sent('k');
  check.committed(at(1));
  check.confirmed(id, at(0));
  expect(check.report().committedUnfinished).toBe(1);
});

test('keys compare by bytes, and records without one have no order', () => {
  const check = guaranteeChecker();
  const ids = [Buffer.of(0xfe), Buffer.of(0xff), null, null].map((key) => check.sent(key));
  for (const id of ids) check.started(id);
  for (const id of ids.reverse()) check.finished(id);
  expect(check.assert()).toMatchObject({ sent: 4, handled: 4 });
  expect(check.outstanding).toBe(0);
});

test('finds one swap among a million records', () => {
  const check = guaranteeChecker();
  for (let id = 0; id < 1e6; id++) check.sent(`key-${id % 1_000}`);
  const swapped = { 500000: 501_000, 501000: 500_000 };
  for (let id = 0; id < 1e6; id++) check.finished(swapped[id] ?? id);
  expect(violations(check)).toEqual({ outOfOrder: 1 });
}, 60_000);
