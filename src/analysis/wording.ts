import {
  formatNumber,
  formatRate as perSecond,
  plural,
  formatPercent as toTenths,
} from '../report/terminal/numbers.js';

export * from '../report/terminal/numbers.js';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** Follows "the median": `hour`, `10 minutes`. */
export function windowName(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, size]) => ms >= size) ?? UNITS[3];
  return ms === unitMs ? unit : plural(ms / unitMs, unit);
}

/** Two digits below 1%, where a topic of a thousand partitions has all its shares. */
export function formatPercent(share: number): string {
  if (share === 0 || share >= 0.00995) return toTenths(share);
  return share < 1e-5 ? '<0.001%' : `${(share * 100).toPrecision(2)}%`;
}

/** `2,400/s`, or `94 an hour` for a slow topic. */
export function formatRate(rate: number): string {
  return rate >= 0.5 ? perSecond(rate) : `${formatNumber(rate * 3600)} an hour`;
}

/** `2011-10-31 14:00 UTC` */
export function formatMoment(time: number | string): string {
  return new Date(time)
    .toISOString()
    .replace('T', ' ')
    .replace(/((:00)?\.000)?Z$/, ' UTC');
}

export function formatHeadroom(headroom: number): string {
  return `${formatNumber(headroom * 100)}%`;
}

/** Follows "each" or "one". */
export function keyNoun(key: string): string {
  return key === '@key' ? 'key' : key;
}

/** `a, b and c` */
export function listed(items: readonly string[], last = 'and'): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} ${last} ${items.at(-1)}`;
}

/** Each flag that has a value, followed by that value. */
export function flagWords(flags: Readonly<Record<string, string | number | undefined>>): string[] {
  return Object.entries(flags).flatMap(([flag, value]) => (value ? [flag, String(value)] : []));
}

/** One word of a shell command that the reader may paste. */
export function shellWord(text: string): string {
  return /^[\w@+.,:/=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
