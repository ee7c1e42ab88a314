import type { Wanted } from '../job.js';
import { viewOf } from '../table.js';
import { unescapeInto } from './cells.js';
import type { JsonSyntax } from './syntax.js';

/** Objects that use ids as names would otherwise be learned without end. */
const MAX_STEPS_PER_PLACE = 12;
const MAX_MEMBERS = 4096;
const MAX_STEP_BYTES = 256;

/** A place in a record: just inside an object, or after one of its members. */
export class Place {
  /** The steps that have been seen to follow. */
  first: Step | undefined = undefined;
  stepCount = 0;
  /** The column for the member's value, or -1. */
  column = -1;
  /** Where the value leads if it is an object with wanted members. */
  inside: Place | undefined = undefined;

  constructor(readonly object: ObjectShape) {}
}

class ObjectShape {
  readonly start: Place = new Place(this);
  /** Stands for every member that is neither wanted nor remembered. */
  readonly other: Place = new Place(this);
  readonly members = new Map<string, Place>();

  constructor(
    readonly prefix: string,
    readonly depth: number,
    /** Where the closing brace leads. Undefined for the record itself. */
    readonly after: Place | undefined,
  ) {}
}

/** The text between two values, such as `,"amount":`, or an object's closing brace. It is compared in whole words. */
export class Step {
  next: Step | undefined = undefined;
  readonly length: number = 0;
  // Each number starts with a value of its kind, so that the compiler need not check its type at every use.
  /** Under eight bytes: two words, and which of their bytes count. */
  readonly low: number = 0;
  readonly high: number = 0;
  readonly lowMask: number = 0;
  readonly highMask: number = 0;
  /** From eight bytes on: the first and the last eight as doubles. JSON has no zero bytes, so equal means the same. */
  readonly head: number = 0.5;
  readonly tail: number = 0.5;
  readonly text: Buffer;
  readonly #view: DataView;

  constructor(
    text: Buffer,
    readonly lines: number,
    readonly closes: boolean,
    readonly to: Place | undefined,
  ) {
    const { length } = text;
    const padded = new Uint8Array(Math.max(8, length));
    padded.set(text);
    const view = viewOf(padded);
    this.length = length;
    this.text = Buffer.from(padded.buffer, 0, length);
    this.#view = view;
    this.low = view.getInt32(0, true);
    this.high = view.getInt32(4, true);
    this.lowMask = length >= 4 ? -1 : (1 << (8 * length)) - 1;
    this.highMask = length <= 4 ? 0 : (1 << (8 * (length - 4))) - 1;
    this.head = view.getFloat64(0, true);
    this.tail = view.getFloat64(padded.length - 8, true);
  }

  isAt(view: DataView, at: number): boolean {
    const { length } = this;
    if (length < 8) {
      return (
        (view.getInt32(at, true) & this.lowMask) === this.low &&
        (view.getInt32(at + 4, true) & this.highMask) === this.high
      );
    }
    if (view.getFloat64(at, true) !== this.head) return false;
    for (let i = 8; i < length - 8; i += 8)
      if (view.getFloat64(at + i, true) !== this.#view.getFloat64(i, true)) return false;
    return view.getFloat64(at + length - 8, true) === this.tail;
  }
}

/** Learns which members follow which. Records mostly repeat a few shapes, so names are rarely parsed twice. */
export class Shapes {
  readonly start: Place = new ObjectShape('', 1, undefined).start;
  readonly #columns: ReadonlyMap<string, number>;
  /** Every wanted path up to each of its dots. A dot may also be part of a name. */
  readonly #prefixes = new Set<string>();
  #members = 0;

  constructor(wanted: Wanted) {
    this.#columns = new Map(wanted);
    for (const [path] of wanted) {
      for (const dot of path.matchAll(/\./g)) this.#prefixes.add(path.slice(0, dot.index + 1));
    }
  }

  /** Parses the step at `start`, or gives `~position` of the fault. */
  learn(from: Place, json: JsonSyntax, start: number): Step | number {
    const { bytes, lines } = json;
    let at = json.skipSpace(start);
    const closes = bytes[at] === 0x7d;
    let to = from.object.after;
    if (!closes) {
      if (from !== from.object.start) {
        if (bytes[at] !== 0x2c) return ~at;
        at = json.skipSpace(at + 1);
      }
      const nameEnd = bytes[at] === 0x22 ? json.skipRestOfString(at + 1) : ~at;
      if (nameEnd < 0) return nameEnd;
      const name = Buffer.allocUnsafe(nameEnd - at);
      to = this.#member(from.object, name.toString('utf8', 0, unescapeInto(name, 0, bytes, at + 1, nameEnd - 1)));
      at = json.skipSpace(nameEnd);
      if (bytes[at] !== 0x3a) return ~at;
      if (bytes[at + 1] === 0x20) at++;
    }
    const step = new Step(bytes.subarray(start, at + 1), json.lines - lines, closes, to);
    json.lines = lines;
    if (from.stepCount < MAX_STEPS_PER_PLACE && step.length <= MAX_STEP_BYTES) remember(from, step);
    return step;
  }

  #member(object: ObjectShape, name: string): Place {
    const known = object.members.get(name);
    if (known) return known;
    const path = object.prefix + name;
    const column = this.#columns.get(path) ?? -1;
    const isEntered = this.#prefixes.has(`${path}.`);
    if (column < 0 && !isEntered && this.#members >= MAX_MEMBERS) return object.other;
    const place = new Place(object);
    place.column = column;
    if (isEntered) place.inside = new ObjectShape(`${path}.`, object.depth + 1, place).start;
    object.members.set(name, place);
    this.#members++;
    return place;
  }
}

function remember(place: Place, step: Step): void {
  let last = place.first;
  while (last?.next) last = last.next;
  if (last) last.next = step;
  else place.first = step;
  place.stepCount++;
}
