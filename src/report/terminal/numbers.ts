// No Intl here: its first use costs more than the rest of a short command, and reports should read the same everywhere.

/** `1,234,567` */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** About three significant digits: `0.25`, `12.5`, `1,250`. */
export function formatNumber(value: number): string {
  return Math.abs(value) >= 100 ? formatCount(value) : String(Number(value.toPrecision(3)));
}

/** A share from 0 to 1, as `12.5%`. It never rounds a part to none or to all. */
export function formatPercent(share: number): string {
  if (share > 0 && share < 0.0005) return '<0.1%';
  if (share >= 0.9995 && share < 1) return '>99.9%';
  return share === 0 || share === 1 ? `${share * 100}%` : `${(share * 100).toFixed(1)}%`;
}

/** `1 key`, `1,200 keys` */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${formatNumber(bytes / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

const TIME_UNITS: readonly (readonly [fromMs: number, unitMs: number, name: string])[] = [
  [2 * 864e5, 864e5, 'days'],
  [2 * 36e5, 36e5, 'h'],
  [2 * 6e4, 6e4, 'min'],
  [1e3, 1e3, 's'],
];

/** `10.5 ms`, `41 s`, `2.5 h` */
export function formatDuration(ms: number): string {
  if (ms === Number.POSITIVE_INFINITY) return 'for ever';
  const [, unitMs, name] = TIME_UNITS.find(([fromMs]) => ms >= fromMs) ?? [0, 1, 'ms'];
  return `${formatNumber(ms / unitMs)} ${name}`;
}

/** `2,400/s` */
export function formatRate(perSecond: number): string {
  return `${formatNumber(perSecond)}/s`;
}
