import { InvalidArgumentError, Option } from 'commander';
import { KeylaneError } from '../errors.js';
import { SCHEME_NAMES } from '../partitioning/schemes.js';

export type FlagParser<T> = (text: string) => T;

/** Far above any real topic, and low enough that a table per partition always fits in memory. */
const MAX_FLAG_PARTITIONS = 1_000_000;

/** For flags that do not fit together. The command exits with 2, as for any other bad flag. */
export function usageError(message: string): KeylaneError {
  return new KeylaneError(message, { code: 'USAGE' });
}

/** Takes `1_000`, `1e6`, `10k` and `2M`. A comma is refused: `1,500` means different numbers in different countries. */
function readNumber(text: string): number {
  if (/^\d[\d,]*,[\d.]+$/.test(text)) throw new InvalidArgumentError('Write it without a comma, as in 1500 or 1.5.');
  const [, digits, suffix] = /^([+-]?(?:\d[\d_]*(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)([kKM]?)$/.exec(text.trim()) ?? [];
  if (digits === undefined) return Number.NaN;
  const plain = digits.replaceAll('_', '');
  return Number(suffix ? `${plain}e${suffix === 'M' ? 6 : 3}` : plain);
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): FlagParser<number> {
  return (text) => {
    const value = readNumber(text);
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

export const partitionCount: FlagParser<number> = wholeNumber(1, MAX_FLAG_PARTITIONS);

export const positiveNumber: FlagParser<number> = (text) => {
  const value = readNumber(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new InvalidArgumentError('It must be a number above 0.');
};

export const nonNegativeNumber: FlagParser<number> = (text) => {
  const value = readNumber(text);
  if (Number.isFinite(value) && value >= 0) return value;
  throw new InvalidArgumentError('It must be a number of at least 0.');
};

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 36e5, d: 864e5 };

/** `500ms`, `30s`, `5m`, `2h` or `7d`, in milliseconds. */
export const durationMs: FlagParser<number> = (text) => {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(ms|s|min|m|h|d)$/i.exec(text.trim()) ?? [];
  if (amount === undefined) throw new InvalidArgumentError('It must be a time with a unit, such as 30s, 5m, 2h or 7d.');
  return Number(amount) * UNIT_MS[unit.toLowerCase()];
};

/** For a flag that can be given several times. */
export function repeatable(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** One of `choices`, in any letter case. */
export function oneOf<T extends string>(choices: readonly T[]): FlagParser<T> {
  return (text) => {
    const choice = choices.find((name) => name.toLowerCase() === text.trim().toLowerCase());
    if (choice === undefined) throw new InvalidArgumentError(`Choose one of: ${choices.join(', ')}.`);
    return choice;
  };
}

/** Undefined when absent, so that a command can tell a choice from the default. */
export function partitionerOption(): Option {
  const others = SCHEME_NAMES.slice(1).join(', ');
  const help = `how keys are placed: ${SCHEME_NAMES[0]} (the default), ${others}`;
  return new Option('--partitioner <scheme>', help).argParser(oneOf(SCHEME_NAMES));
}

export function jsonOption(): Option {
  return new Option('--json', 'print one JSON document instead of text');
}
