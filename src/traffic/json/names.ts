import type { Names } from '../job.js';

/** Deeper fields can be asked for, but are not looked for. */
const MAX_LISTED_DEPTH = 8;
const MAX_NAMES = 20_000;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

function addNames(names: Names, record: unknown, prefix = '', depth = 1): void {
  if (!isObject(record)) return;
  for (const name in record) {
    if (names.size >= MAX_NAMES) return;
    const [path, value] = [prefix + name, record[name]];
    if (isObject(value) || Array.isArray(value)) names.set(path, false);
    else if (!names.has(path)) names.set(path, true);
    if (depth < MAX_LISTED_DEPTH) addNames(names, value, `${path}.`, depth + 1);
  }
}

/** Adds the dotted paths in a record's text. Only its names matter, so Python's words for numbers can be put aside. */
export function addNamesIn(names: Names, text: string): void {
  addNames(names, parseJson(text) ?? parseJson(text.replace(/(?<=[:,[]\s?)(?:NaN|-?Infinity)\b/g, '0')));
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
