import type { DateOrder } from '../types.js';

const DAY_MS = 86_400_000;
const LONGEST_TIME = 80;
const SHORTEST_ISO = '2024-01-31T09:30:00'.length;
/** A whole number, unlike NaN, and further from zero than any zone. */
const NOT_ISO = 1_000_000_000;
/** The end of the year 9999. */
const LATEST_MS = 253_402_300_800_000;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const DAYS_IN_MONTH = [0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** Spreadsheets count days from the end of 1899. Between these bounds such a number is a date from 1954 to 2119. */
const SPREADSHEET_DAYS = { from: 20_000, to: 80_000, atEpoch: 25_569 };

const CLOCK =
  /(?:t|\b)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\b\.?)?\s*(?:z\b|utc|gmt)?\s*(?:([+-]\d\d?):?(\d\d)?(?!\d))?/;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)?z?)?$/;
const NOISE = /\(.*\)|\[.*\]|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of)\b|(?<=\d)(?:st|nd|rd|th)\b/g;
const YEAR_LAST = /^\s*(\d{1,2})([/.-])\s?(\d{1,2})\2\s?(?:\d{4}|\d\d)(?!\d)/;

/** NaN for a date that does not exist. */
function dateMs(year: number, month: number, day: number): number {
  if (!(year >= 1000 && year <= 9999 && day >= 1 && day <= DAYS_IN_MONTH[month])) return Number.NaN;
  const ms = Date.UTC(year, month - 1, day);
  return month === 2 && ms === Date.UTC(year, 2, 1) ? Number.NaN : ms;
}

const clockMs = (hour: number, minute: number, second: number): number =>
  hour <= 24 && minute < 60 && second <= 60 ? ((hour * 60 + minute) * 60 + second) * 1000 : Number.NaN;

/** Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their size. */
function epochMs(value: number): number {
  if (value < 1e11) return Math.round(value * 1000);
  const ms = Math.floor(value < 1e14 ? value : value < 1e17 ? value / 1e3 : value / 1e6);
  return ms < LATEST_MS ? ms : Number.NaN;
}

/** What a date such as 13/01/2024 shows of its order: `either` for 01/02/2024, and undefined where order is no question. */
export function dateOrderOf(text: string): DateOrder | 'either' | undefined {
  const [, first, mark, second] = YEAR_LAST.exec(text) ?? [];
  if (first === undefined) return undefined;
  if (Number(second) > 12) return 'mdy';
  // Nobody writes the month first with dots.
  return Number(first) > 12 || mark === '.' ? 'dmy' : 'either';
}

function spelledDateMs(text: string, order: DateOrder | undefined): number {
  const words = text.split(/[\s,./-]+/).filter(Boolean);
  const monthAt = words.findIndex((word) => /^[a-z]{3,9}$/.test(word));
  if (words.length !== 3 || words.some((word, at) => at !== monthAt && !/^(?:\d\d?|\d{4})$/.test(word)))
    return Number.NaN;
  const numbers = words.map((word, at) => (at === monthAt ? MONTHS.indexOf(word.slice(0, 3)) + 1 : Number(word)));
  if (words[0].length === 4 && monthAt !== 0) return dateMs(numbers[0], numbers[1], numbers[2]);
  const year = words[2].length === 2 ? numbers[2] + (numbers[2] < 70 ? 2000 : 1900) : numbers[2];
  if (monthAt < 0 && !order && numbers[0] <= 12 && numbers[1] <= 12) return Number.NaN;
  const isMonthFirst = monthAt < 0 ? order === 'mdy' || (!order && numbers[1] > 12) : monthAt === 0;
  return isMonthFirst ? dateMs(year, numbers[0], numbers[1]) : dateMs(year, numbers[1], numbers[0]);
}

/** A time in any usual spelling, or NaN. Without a zone it is UTC, so that no result depends on the machine. */
export function parseTime(spelled: string, order?: DateOrder): number {
  const text = spelled.trim().toLowerCase();
  const compact = COMPACT.exec(text)
    ?.slice(1)
    .map((part) => Number(part ?? 0));
  if (compact) {
    const ms = dateMs(compact[0], compact[1], compact[2]) + clockMs(compact[3], compact[4], compact[5]);
    if (!Number.isNaN(ms)) return ms;
  }
  if (/^\d+(?:[.,]\d+)?(?:e\+?\d+)?$/.test(text)) {
    const value = Number(text.replace(',', '.'));
    if (value < SPREADSHEET_DAYS.from || value >= SPREADSHEET_DAYS.to) return epochMs(value);
    return Math.round((value - SPREADSHEET_DAYS.atEpoch) * 86_400) * 1000;
  }
  const plain = text.replace(NOISE, ' ');
  const [clock = '', hour = 0, minute = 0, second = 0, fraction = '', half, zone = '+0', zoneMinutes = 0] =
    CLOCK.exec(plain) ?? [];
  const hours = half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : Number(hour);
  const zoneMs = (Math.abs(Number(zone)) * 60 + Number(zoneMinutes)) * (zone.startsWith('-') ? -60_000 : 60_000);
  const timeMs = clockMs(hours, Number(minute), Number(second)) + Number(fraction.slice(0, 3).padEnd(3, '0'));
  return spelledDateMs(plain.replace(clock, ' '), order) + timeMs - zoneMs;
}

/** Far out of range unless both bytes are digits. */
function twoDigits(bytes: Uint8Array, at: number): number {
  const tens = bytes[at] - 0x30;
  const ones = bytes[at + 1] - 0x30;
  return tens >>> 0 <= 9 && ones >>> 0 <= 9 ? 10 * tens + ones : 10_000;
}

/** Reads times from bytes. ISO 8601 and epoch numbers, which most large files have, never become strings. */
export class TimeReader {
  /** The last ISO time up to its minute, as the two doubles that its 16 bytes make. The next mostly starts alike. */
  #firstHalf = Number.NaN;
  #secondHalf = Number.NaN;
  #minuteMs = Number.NaN;
  #dateMs = Number.NaN;
  #date = -1;
  #text = '';
  #textMs = Number.NaN;

  constructor(
    readonly order: DateOrder | undefined,
    readonly isEpochMs = false,
  ) {}

  /** Kept short, so that it is inlined and its result needs no box. */
  read(bytes: Buffer, view: DataView, start: number, end: number): number {
    if (end - start >= SHORTEST_ISO && bytes[start + 16] === 0x3a) {
      if (view.getFloat64(start, true) !== this.#firstHalf || view.getFloat64(start + 8, true) !== this.#secondHalf) {
        this.#enterMinute(bytes, view, start);
      }
      const restMs = afterMinuteMs(bytes, view, start + 16, end);
      if (restMs !== NOT_ISO && !Number.isNaN(this.#minuteMs)) return this.#minuteMs + restMs;
    }
    return +this.#readOther(bytes, start, end);
  }

  #readOther(bytes: Buffer, start: number, end: number): number {
    const ms = readEpoch(bytes, start, end, this.isEpochMs);
    if (!Number.isNaN(ms) || end - start > LONGEST_TIME) return ms;
    const text = bytes.toString('utf8', start, end);
    if (text !== this.#text) [this.#text, this.#textMs] = [text, parseTime(text, this.order)];
    return this.#textMs;
  }

  #enterMinute(bytes: Buffer, view: DataView, start: number): void {
    this.#firstHalf = view.getFloat64(start, true);
    this.#secondHalf = view.getFloat64(start + 8, true);
    this.#minuteMs = this.#readMinute(bytes, start);
  }

  #readMinute(bytes: Buffer, start: number): number {
    const isShaped = bytes[start + 4] === 0x2d && bytes[start + 7] === 0x2d && bytes[start + 13] === 0x3a;
    if (!isShaped || (bytes[start + 10] !== 0x54 && bytes[start + 10] !== 0x20)) return Number.NaN;
    const year = 100 * twoDigits(bytes, start) + twoDigits(bytes, start + 2);
    const month = twoDigits(bytes, start + 5);
    const day = twoDigits(bytes, start + 8);
    if (year > 9999 || month > 12 || day > 31) return Number.NaN;
    const date = (year << 9) | (month << 5) | day;
    if (date !== this.#date) {
      this.#date = date;
      this.#dateMs = dateMs(year, month, day);
    }
    return this.#dateMs + clockMs(twoDigits(bytes, start + 11), twoDigits(bytes, start + 14), 0);
  }
}

/** What an ISO time adds to its minute, from the colon before its seconds on. */
function afterMinuteMs(bytes: Buffer, view: DataView, colon: number, end: number): number {
  if (end - colon !== 8) return anyAfterMinuteMs(bytes, colon, end);
  // The usual `:59.999Z`, as two words that this leaves with a digit's value or a zero in each byte.
  const seconds = view.getInt32(colon, true) ^ 0x2e30303a;
  const ms = view.getInt32(colon + 4, true) ^ 0x5a303030;
  if (((seconds | (seconds + 0x7f767a7f) | ms | (ms + 0x7f767676)) & 0x80808080) !== 0) {
    return anyAfterMinuteMs(bytes, colon, end);
  }
  const fraction = 100 * (ms & 0xff) + 10 * ((ms >> 8) & 0xff) + (ms >> 16);
  return 10_000 * ((seconds >> 8) & 0xff) + 1000 * (seconds >> 16) + fraction;
}

function anyAfterMinuteMs(bytes: Buffer, colon: number, end: number): number {
  let ms = clockMs(0, 0, twoDigits(bytes, colon + 1));
  let at = colon + 3;
  if (at < end && bytes[at] === 0x2e) {
    let fraction = 0;
    for (at++; at < end && (bytes[at] - 0x30) >>> 0 <= 9; at++) {
      if (at < colon + 7) fraction = 10 * fraction + (bytes[at] - 0x30);
    }
    for (let missing = colon + 7 - at; missing > 0; missing--) fraction *= 10;
    ms += fraction;
  }
  if (at !== end && (at + 1 !== end || bytes[at] !== 0x5a)) {
    if (at + 6 !== end || bytes[at + 3] !== 0x3a) return NOT_ISO;
    const zoneMs = clockMs(twoDigits(bytes, at + 1), twoDigits(bytes, at + 4), 0);
    ms += bytes[at] === 0x2b ? -zoneMs : bytes[at] === 0x2d ? zoneMs : Number.NaN;
  }
  return Number.isNaN(ms) ? NOT_ISO : ms | 0;
}

/** Leaves the lengths that could also be a compact date or a spreadsheet's number to `parseTime`. */
function readEpoch(bytes: Buffer, start: number, end: number, isMs: boolean): number {
  const length = end - start;
  if (length === 0 || length > 19 || (!isMs && (length < 9 || length === 12 || length === 14))) return Number.NaN;
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - 0x30;
    if (digit >>> 0 > 9) return Number.NaN;
    value = 10 * value + digit;
  }
  return isMs && value < LATEST_MS ? value : epochMs(value);
}

export const TIME_UNITS_MS: Readonly<Record<string, number>> = {
  second: 1000,
  minute: 60_000,
  hour: 3_600_000,
  day: DAY_MS,
};
