import type { TopicPartition } from '../../cluster/port.js';
import { formatCoordinate, type RecordCoordinate } from '../../errors.js';
import { invalidOption } from '../../option-checks.js';
import { formatKey } from '../../partitioning/key-text.js';

export const NONE = -1;

export const Mark = {
  confirmed: 1,
  sendFailed: 2,
  finished: 4,
  excused: 8,
  /** Finished before its turn. */
  ahead: 16,
  committed: 32,
} as const;

const LANE = 0;
const PREVIOUS = 1;
const NEXT = 2;
const MARKS = 3;
const PLACE = 4;
const FIELDS = 5;

const latin1 = (key: string | Uint8Array): string => (Buffer.isBuffer(key) ? key : Buffer.from(key)).toString('latin1');

/** What is known of each record, in 28 bytes. Ids count from 0 in the order of sending. */
export class Ledger {
  size = 0;
  #fields = new Int32Array(1_024 * FIELDS);
  #offsets = new Float64Array(1_024);
  readonly #laneNumbers = new Map<string, number>();
  readonly #laneNames: string[] = [];
  readonly #firstOfLane: number[] = [];
  readonly #lastOfLane: number[] = [];
  readonly #placeNumbers = new Map<string, number[]>();
  readonly #places: TopicPartition[] = [];

  add(laneKey: string | Uint8Array | null): number {
    const id = this.size++;
    if (id === this.#offsets.length) this.#grow();
    const lane = laneKey === null ? NONE : this.#laneNumber(latin1(laneKey), id);
    const previous = lane === NONE ? NONE : this.#lastOfLane[lane];
    this.#fields[id * FIELDS + LANE] = lane;
    this.#fields[id * FIELDS + PREVIOUS] = previous;
    this.#fields[id * FIELDS + NEXT] = NONE;
    this.#fields[id * FIELDS + PLACE] = NONE;
    if (previous !== NONE) this.#fields[previous * FIELDS + NEXT] = id;
    if (lane !== NONE) this.#lastOfLane[lane] = id;
    return id;
  }

  checkId(id: number): void {
    if (!(Number.isInteger(id) && id >= 0 && id < this.size)) throw invalidOption('id', 'one that sent() gave', id);
  }

  lane(id: number): number {
    return this.#fields[id * FIELDS + LANE];
  }

  firstOf(lane: number): number {
    return this.#firstOfLane[lane];
  }

  previous(id: number): number {
    return this.#fields[id * FIELDS + PREVIOUS];
  }

  next(id: number): number {
    return this.#fields[id * FIELDS + NEXT];
  }

  hasAny(id: number, marks: number): boolean {
    return (this.#fields[id * FIELDS + MARKS] & marks) !== 0;
  }

  mark(id: number, marks: number): void {
    this.#fields[id * FIELDS + MARKS] |= marks;
  }

  unmark(id: number, marks: number): void {
    this.#fields[id * FIELDS + MARKS] &= ~marks;
  }

  /** The number of the record's partition, or NONE until it is confirmed. */
  place(id: number): number {
    return this.#fields[id * FIELDS + PLACE];
  }

  offset(id: number): number {
    return this.#offsets[id];
  }

  placeNumber({ topic, partition }: TopicPartition): number {
    if (!this.#placeNumbers.has(topic)) this.#placeNumbers.set(topic, []);
    const numbers = this.#placeNumbers.get(topic) as number[];
    numbers[partition] ??= this.#places.push({ topic, partition }) - 1;
    return numbers[partition];
  }

  confirm(id: number, at: RecordCoordinate): void {
    this.#fields[id * FIELDS + PLACE] = this.placeNumber(at);
    this.#offsets[id] = at.offset;
    this.mark(id, Mark.confirmed);
  }

  describe(id: number): string {
    const lane = this.lane(id);
    const place = this.#places[this.place(id)];
    const ofLane = lane === NONE ? '' : ` of ${formatKey(Buffer.from(this.#laneNames[lane], 'latin1'))}`;
    return `record ${id}${ofLane}${place ? ` (${formatCoordinate({ ...place, offset: this.offset(id) })})` : ''}`;
  }

  #laneNumber(name: string, id: number): number {
    const known = this.#laneNumbers.get(name);
    if (known !== undefined) return known;
    this.#laneNumbers.set(name, this.#laneNames.length);
    this.#firstOfLane.push(id);
    this.#lastOfLane.push(NONE);
    return this.#laneNames.push(name) - 1;
  }

  #grow(): void {
    const fields = new Int32Array(this.#fields.length * 2);
    const offsets = new Float64Array(this.#offsets.length * 2);
    fields.set(this.#fields);
    offsets.set(this.#offsets);
    this.#fields = fields;
    this.#offsets = offsets;
  }
}
