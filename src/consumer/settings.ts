import { constants } from 'node:os';
import { types } from 'node:util';
import { KeylaneError } from '../errors.js';
import { defaultLogger, type Logger } from '../logger.js';
import { checkDuration, checkInteger, checkOptionNames, checkText, invalidOption } from '../option-checks.js';
import type { AnySelector } from './selectors.js';
import type { ConsumerOptions } from './types.js';

export type AnyOptions = ConsumerOptions<unknown, unknown>;

const DEFAULTS = {
  maxBatch: 100,
  concurrency: 64,
  maxBufferedBytes: 64 * 2 ** 20,
  orderBy: 'key',
  conflate: false,
  retryDelayMs: 100,
  maxRetryDelayMs: 30_000,
  outageKeys: 20,
  from: 'earliest',
  isolation: 'committed',
  commitIntervalMs: 1000,
  sessionTimeoutMs: 15_000,
  drainTimeoutMs: 25_000,
  stopOnSignals: false,
  logger: defaultLogger,
} satisfies Partial<AnyOptions>;

const DEFAULT_DEAD_LETTER_ATTEMPTS = 10;
const MAX_CONCURRENCY = 100_000;
/** Leaves a checkpoint most of its room. */
const MAX_SELECTOR_CHARS = 200;

/** Options with the defaults filled in. */
export type Settings = AnyOptions &
  Required<Pick<AnyOptions, keyof typeof DEFAULTS>> & {
    readonly deadLetter?: { readonly topic: string; readonly afterAttempts: number };
  };

type Check = (name: string, value: unknown) => unknown;

function expect(expected: string, isValid: (value: unknown) => boolean): Check {
  return (name, value) => {
    if (!isValid(value)) throw invalidOption(name, expected, value);
  };
}

const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isTextList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const hasMethods = (value: unknown, ...names: string[]): boolean =>
  names.every((name) => typeof (value as Record<string, unknown> | null)?.[name] === 'function');

function isSelector(value: unknown): value is AnySelector {
  // A promise would be taken for the value, the same for every record.
  if (typeof value === 'function') return !types.isAsyncFunction(value);
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  if (entries.length !== 1) return false;
  const [[kind, name]] = entries;
  return (kind === 'header' || kind === 'field') && isText(name) && name.length <= MAX_SELECTOR_CHARS;
}

const SELECTOR = "{ header: 'name' }, { field: 'a.path' } or a function that is not async";
const aFunction = expect('a function', (value) => typeof value === 'function');
const aDeserializer = expect('an object with a deserialize function', (value) => hasMethods(value, 'deserialize'));
const positive: Check = (name, value) => checkInteger(name, value, 1);
const aDelay: Check = (name, value) => checkDuration(name, value, 1);

const CHECKS: Record<keyof AnyOptions, Check> = {
  topic: expect(
    'a topic name, a list of names or a RegExp',
    (value) => isText(value) || value instanceof RegExp || (isTextList(value) && (value as string[]).length > 0),
  ),
  stream: checkText,
  group: checkText,
  eachRecord: aFunction,
  eachKeyBatch: aFunction,
  maxBatch: positive,
  concurrency: (name, value) => checkInteger(name, value, 1, MAX_CONCURRENCY),
  maxBufferedBytes: positive,
  orderBy: expect(
    `'key', 'partition', ${SELECTOR}`,
    (value) => value === 'key' || value === 'partition' || isSelector(value),
  ),
  conflate: expect('true or false', (value) => typeof value === 'boolean'),
  maxRecordsPerSecond: expect('a number above 0', (value) => typeof value === 'number' && value > 0),
  keySerializer: aDeserializer,
  valueSerializer: aDeserializer,
  businessId: expect(SELECTOR, isSelector),
  retryDelayMs: aDelay,
  maxRetryDelayMs: aDelay,
  handlerTimeoutMs: aDelay,
  deadLetter(name, value) {
    const { topic, afterAttempts, ...others } = (value ?? {}) as NonNullable<AnyOptions['deadLetter']>;
    checkText(`${name}.topic`, topic);
    if (Object.keys(others).length > 0) throw invalidOption(name, '{ topic, afterAttempts }', value);
    if (afterAttempts !== undefined) positive(`${name}.afterAttempts`, afterAttempts);
  },
  outageKeys: (name, value) => value === false || checkInteger(name, value, 2),
  from: expect(
    "'earliest', 'latest' or a Date",
    (value) => value === 'earliest' || value === 'latest' || (value instanceof Date && value.getTime() >= 0),
  ),
  isolation: expect("'committed' or 'uncommitted'", (value) => value === 'committed' || value === 'uncommitted'),
  commitIntervalMs: aDelay,
  instanceId: checkText,
  sessionTimeoutMs: (name, value) => checkInteger(name, value, 100, 3_600_000),
  drainTimeoutMs: (name, value) => checkInteger(name, value, 1, 3_600_000),
  stopOnSignals: expect(
    "true, false or a list of signal names, such as ['SIGTERM']",
    (value) => typeof value === 'boolean' || (Array.isArray(value) && value.every((name) => name in constants.signals)),
  ),
  logger: expect('an object with info, warn and error functions', (value) =>
    hasMethods(value as Logger, 'info', 'warn', 'error'),
  ),
  telemetry: expect('the result of openTelemetry()', (value) => hasMethods(value, 'observe', 'trace')),
  tenant: expect('a tenant name or a list of them', (value) => isText(value) || isTextList(value)),
  exceptTenants: expect('a list of tenant names', isTextList),
  follows: expect(
    'a group name, or { rest, tenants }',
    (value) => isText(value) || (typeof value === 'object' && value !== null),
  ),
};

function refusal(message: string): KeylaneError {
  return new KeylaneError(message, { code: 'INVALID_OPTION' });
}

function checkCombinations(settings: Settings): void {
  const { topic, stream, eachRecord, eachKeyBatch, conflate, orderBy, deadLetter } = settings;
  if ((topic === undefined) === (stream === undefined)) throw refusal('Give the consumer either topic or stream.');
  if (!eachRecord === !eachKeyBatch) throw refusal('Give the consumer either eachRecord or eachKeyBatch.');
  if (conflate && eachKeyBatch) throw refusal('conflate hands over one record at a time; use it with eachRecord.');
  if (conflate && orderBy === 'partition') {
    throw refusal("conflate with orderBy: 'partition' would drop the records of other keys; leave one of them out.");
  }
  if (deadLetter && [topic, stream].flat().includes(deadLetter.topic)) {
    throw refusal(`deadLetter.topic is ${deadLetter.topic}, which this consumer reads; name another topic.`);
  }
  if (stream === undefined && (settings.tenant ?? settings.exceptTenants ?? settings.follows) !== undefined) {
    throw refusal('tenant, exceptTenants and follows apply to a stream; give stream instead of topic.');
  }
}

export function settingsOf(options: AnyOptions): Settings {
  checkOptionNames('createConsumer', options, Object.keys(CHECKS));
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) CHECKS[name as keyof AnyOptions](name, value);
  const { deadLetter } = options;
  const settings: Settings = {
    ...DEFAULTS,
    maxRetryDelayMs: Math.max(DEFAULTS.maxRetryDelayMs, options.retryDelayMs ?? 0),
    ...Object.fromEntries(given),
    group: checkText('group', options.group),
    deadLetter: deadLetter && {
      ...deadLetter,
      afterAttempts: deadLetter.afterAttempts ?? DEFAULT_DEAD_LETTER_ATTEMPTS,
    },
  };
  checkCombinations(settings);
  return settings;
}
