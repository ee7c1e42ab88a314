import { grown } from '../analysis/counting/key-table.js';
import { plural } from '../analysis/wording.js';
import type { Column, RecordBatch } from '../traffic/record-batch.js';
import { wholeNumberDigits } from '../traffic/whole-number.js';
import { groupBy, keyRuns, type Places } from './places.js';
import { type Example, type Finding, type SequenceCounts, type Showing, sighting } from './types.js';

/** Every record is held, at 40 bytes each, because a dump need not be in the order of its offsets. */
export const MAX_SEQUENCE_RECORDS = 20_000_000;

/** A number past 2^53 is kept exactly, as the nearest float and what that misses. */
const [OFFSET, TIME_MS, NUMBER, REMAINDER, FIELDS] = [0, 1, 2, 3, 4];
const EXACT_DIGITS = 15;

function shortNumber(bytes: Buffer, start: number, end: number): number {
  if (end === start || end - start > EXACT_DIGITS) return Number.NaN;
  let number = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - 0x30;
    if (digit < 0 || digit > 9) return Number.NaN;
    number = number * 10 + digit;
  }
  return number;
}

/** For entities other than the key, which lie apart when their records have different keys. */
export function auditSplitEntities(
  tracked: Places,
  places: readonly number[],
  name: string,
  showing: Showing,
): Finding[] {
  const examples: Example[] = [];
  let count = 0;
  for (const [start, end] of keyRuns(tracked, places)) {
    if (end - start === 1 || count++ >= showing.examples) continue;
    const [a, b] = [places[start], places[start + 1]];
    examples.push({ key: showing.name(tracked.keyOf(a)), records: tracked.handover(a, b) });
  }
  const summary = `${plural(count, `${name} value is`, `${name} values are`)} in more than one partition, under different keys or none.`;
  const fix = `Key by ${name}, or by a field that is always set and never changes within one ${name}.`;
  return count > 0 ? [{ kind: 'split-entity', count, summary, fix, examples }] : [];
}

/** Business sequence numbers, compared within each place: only there does the log give an order. */
export class Sequences {
  count = 0;
  /** Records of an entity whose field is absent or is no whole number. */
  unreadable = 0;
  turnedAway = 0;
  /** Records whose place in the input stands for their offset. */
  withoutOffset = 0;
  #places = new Int32Array(1024);
  #records = new Float64Array(FIELDS * 1024);
  #placeCount = 0;
  #byPlace: ReturnType<typeof groupBy> | undefined;

  add({ count, bytes, offsets, timesMs }: RecordBatch, places: Int32Array, { starts, ends }: Column): void {
    for (let row = 0; row < count; row++) {
      if (places[row] < 0) continue;
      if (this.count === MAX_SEQUENCE_RECORDS) this.turnedAway++;
      else if (starts[row] < 0 || !this.#storeNumber(bytes, starts[row], ends[row])) this.unreadable++;
      else {
        this.#records[FIELDS * this.count + OFFSET] = offsets ? offsets[row] : Number.NaN;
        this.#records[FIELDS * this.count + TIME_MS] = timesMs ? timesMs[row] : Number.NaN;
        if (!offsets || Number.isNaN(offsets[row])) this.withoutOffset++;
        this.#placeCount = Math.max(this.#placeCount, places[row] + 1);
        this.#places[this.count++] = places[row];
      }
    }
  }

  /** Judges one topic's places. Call it once all records are added. */
  audit(
    tracked: Places,
    places: readonly number[],
    showing: Showing,
  ): { sequence: SequenceCounts; findings: Finding[] } {
    const examples: Example[] = [];
    let [checked, backwards, repeats, splitEntities] = [0, 0, 0, 0];
    for (const [start, end] of keyRuns(tracked, places)) if (end - start > 1) splitEntities++;
    for (const place of places) {
      const records = this.#inLogOrder(place);
      checked += records.length;
      for (let next = 1; next < records.length; next++) {
        const [before, after] = [records[next - 1], records[next]];
        // Dumps that overlap hold one record twice.
        if (this.#difference(after, before, OFFSET) === 0) continue;
        const step = this.#difference(after, before, NUMBER) || this.#difference(after, before, REMAINDER);
        if (step === 0) repeats++;
        if (step >= 0 || backwards++ >= showing.examples) continue;
        const partition = tracked.partitionOf(place);
        const key = showing.name(tracked.keyOf(place));
        examples.push({ key, records: [this.#sighting(before, partition), this.#sighting(after, partition)] });
      }
    }
    const summary = `${plural(backwards, 'record has', 'records have')} a lower number than the record before in the same partition: the log itself is out of order.`;
    const fix =
      'Look for a producer that retries without idempotence, two producers of one key, or old records sent again.';
    const findings: Finding[] =
      backwards > 0 ? [{ kind: 'sequence-backwards', count: backwards, summary, fix, examples }] : [];
    return { sequence: { checked, backwards, repeats, splitEntities }, findings };
  }

  #storeNumber(bytes: Buffer, start: number, end: number): boolean {
    if (this.count === this.#places.length) {
      this.#places = grown(this.#places, Math.min(MAX_SEQUENCE_RECORDS, 4 * this.count));
      this.#records = grown(this.#records, FIELDS * this.#places.length);
    }
    const at = FIELDS * this.count;
    this.#records[at + NUMBER] = shortNumber(bytes, start, end);
    if (!Number.isNaN(this.#records[at + NUMBER])) return true;
    const digits = wholeNumberDigits(bytes.toString('utf8', start, end));
    if (digits === undefined) return false;
    this.#records[at + NUMBER] = Number(digits);
    this.#records[at + REMAINDER] = Number(BigInt(digits) - BigInt(Number(digits)));
    return true;
  }

  #difference(a: number, b: number, field: number): number {
    return this.#records[FIELDS * a + field] - this.#records[FIELDS * b + field];
  }

  #inLogOrder(place: number): Int32Array {
    this.#byPlace ??= groupBy(this.count, this.#placeCount, (record) => this.#places[record]);
    if (place >= this.#placeCount) return new Int32Array(0);
    const { members, starts } = this.#byPlace;
    const records = members.subarray(starts[place], starts[place + 1]);
    const byOffset = (a: number, b: number): number => this.#difference(a, b, OFFSET) || a - b;
    const isSorted = records.every((record, index) => index === 0 || byOffset(records[index - 1], record) < 0);
    return isSorted ? records : records.sort(byOffset);
  }

  #sighting(record: number, partition: number) {
    const [offset, timeMs, number, remainder] = this.#records.subarray(FIELDS * record, FIELDS * (record + 1));
    return sighting(partition, offset, timeMs, `sequence ${BigInt(number) + BigInt(remainder)}`);
  }
}
