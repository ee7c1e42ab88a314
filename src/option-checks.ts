import { inspect } from 'node:util';
import { KeylaneError } from './errors.js';
import { nearest } from './nearest.js';

export function invalidOption(name: string, expected: string, received: unknown): KeylaneError {
  const shown = inspect(received, { depth: 1, maxStringLength: 80, breakLength: Number.POSITIVE_INFINITY });
  return new KeylaneError(`${name} must be ${expected}; received ${shown}.`, { code: 'INVALID_OPTION' });
}

export function checkInteger(name: string, value: unknown, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  throw invalidOption(name, `a whole number ${range}`, value);
}

/** The longest delay that a timer can hold; Node fires a longer one at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function checkDuration(name: string, value: unknown, minMs = 0): number {
  if (typeof value === 'number' && value >= minMs && value <= MAX_TIMER_MS) return value;
  throw invalidOption(name, `a number of milliseconds from ${minMs} to ${MAX_TIMER_MS}`, value);
}

export function checkText(name: string, value: unknown): string {
  if (typeof value === 'string' && value !== '') return value;
  throw invalidOption(name, 'a non-empty string', value);
}

/** A misspelt option would be ignored in silence: `partitioner` would misplace every key, and `dryRun` change a group. */
export function checkOptionNames(owner: string, options: object, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null)
    throw invalidOption(`The options of ${owner}`, 'an object', options);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const meant = nearest(unknown, known);
  const advice = meant ? `Did you mean ${meant}?` : `Its options are ${known.join(', ')}.`;
  throw new KeylaneError(`${owner} has no option ${JSON.stringify(unknown)}. ${advice}`, { code: 'INVALID_OPTION' });
}
