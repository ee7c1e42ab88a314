import { WIDTHS_MS } from './time-windows.js';

const MAX_SPANS = 32_768;
/** Every longer window is a whole number of days. */
const LONGEST_SPAN_MS = 86_400_000;

function merged(records: ReadonlyMap<number, number>, spansInEach: number): Map<number, number> {
  const totals = new Map<number, number>();
  for (const [span, count] of records) {
    const longer = Math.floor(span / spansInEach);
    totals.set(longer, (totals.get(longer) ?? 0) + count);
  }
  return totals;
}

/** Counts every record by its time. The fullest window of a sample would not do: it is the one that chance filled most. */
export class Arrivals {
  #spanMs = WIDTHS_MS[0];
  /** By the number of the span since 1970. */
  #records = new Map<number, number>();

  add(timesMs: Float64Array, count: number): void {
    const [spanMs, records] = [this.#spanMs, this.#records];
    for (let row = 0; row < count; ) {
      const span = Math.floor(timesMs[row] / spanMs);
      const first = row++;
      if (Number.isNaN(span)) continue;
      const fromMs = span * spanMs;
      while (row < count && timesMs[row] >= fromMs && timesMs[row] < fromMs + spanMs) row++;
      records.set(span, (records.get(span) ?? 0) + row - first);
    }
    while (this.#records.size > MAX_SPANS && this.#spanMs < LONGEST_SPAN_MS) {
      const longerMs = WIDTHS_MS[WIDTHS_MS.indexOf(this.#spanMs) + 1];
      this.#records = merged(this.#records, longerMs / this.#spanMs);
      this.#spanMs = longerMs;
    }
  }

  /** Records a second in the fullest window. */
  peakRate(windowMs: number): number {
    const widthMs = Math.max(windowMs, this.#spanMs);
    let fullest = 0;
    for (const count of merged(this.#records, widthMs / this.#spanMs).values()) fullest = Math.max(fullest, count);
    return (fullest * 1000) / widthMs;
  }
}
