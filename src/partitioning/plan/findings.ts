import { inspect } from 'node:util';
import { KeylaneError } from '../../errors.js';
import { nearest } from '../../nearest.js';
import { escapeInvisible } from '../key-text.js';

export type PlanPath = readonly (string | number)[];

export interface PlanProblem {
  readonly path: PlanPath;
  /** A whole sentence that names the field. */
  readonly message: string;
}

const MAX_SHOWN_PROBLEMS = 10;

export function invalidPlan(lines: readonly string[]): KeylaneError {
  const shown = lines.slice(0, MAX_SHOWN_PROBLEMS).map(escapeInvisible);
  if (lines.length > shown.length) shown.push(`There are ${lines.length - shown.length} more problems.`);
  return new KeylaneError(shown.join('\n'), { code: 'INVALID_PLAN' });
}

export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 80 ? `${value.slice(0, 79)}…` : value);
  return inspect(value, { depth: 1, maxArrayLength: 5, maxStringLength: 40, breakLength: Number.POSITIVE_INFINITY });
}

function label(path: PlanPath): string {
  return path.map((step) => (/^[\w-]{1,80}$/.test(String(step)) ? step : show(step))).join('.') || 'A plan';
}

export function isMapping(value: unknown): value is Readonly<Record<string, unknown>> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** Checks the shape of values and collects every problem, so that one run shows all that is wrong. */
export class Findings {
  readonly problems: PlanProblem[] = [];

  add(path: PlanPath, rest: string): undefined {
    this.problems.push({ path, message: `${label(path)} ${rest}` });
  }

  expected(path: PlanPath, what: string, value: unknown): undefined {
    if (value === undefined) return this.add(path, `is missing. It must be ${what}.`);
    return this.add(path, `must be ${what}; found ${value === null ? 'nothing' : show(value)}.`);
  }

  count(path: PlanPath, value: unknown, min: number, max: number): number | undefined {
    if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
    return this.expected(path, `a whole number from ${min} to ${max}`, value);
  }

  /** A section that is absent or left empty has no entries. */
  entries(path: PlanPath, value: unknown, what: string, max = Number.POSITIVE_INFINITY): [string, unknown][] {
    if (value == null) return [];
    if (!isMapping(value)) return this.expected(path, what, value) ?? [];
    const entries = Object.entries(value);
    if (entries.length <= max) return entries;
    return this.add(path, `has ${entries.length} entries, and a plan holds at most ${max}.`) ?? [];
  }

  /** Reports unknown fields, and returns the known ones that they seem to be typos of. */
  onlyFields(path: PlanPath, mapping: object, known: readonly string[]): Set<string> {
    const meant = new Set<string>();
    for (const name of Object.keys(mapping)) {
      if (known.includes(name)) continue;
      const guess = nearest(name, known);
      if (guess) meant.add(guess);
      const advice = guess ? `Did you mean ${guess}?` : `The fields here are: ${known.join(', ')}.`;
      this.add([...path, name], `is not a field of a plan. ${advice}`);
    }
    return meant;
  }
}
