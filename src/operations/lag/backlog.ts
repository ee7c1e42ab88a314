import type { StoredRecord } from '../../cluster/port.js';
import { unsalted } from '../finished.js';
import type { Position } from './look.js';

/** The oldest unfinished record that was seen of one key. */
export interface Sighting {
  /** Without its value, and holding on to no fetch reply. */
  readonly record: StoredRecord;
  /** Under the checkpoint's `orderBy`, if it lists any lanes. */
  readonly hash: number | undefined;
  /** False when an older record of the key may lie in a part that was not read. */
  readonly isOldest: boolean;
}

export interface KeyCount {
  toDo: number;
  readonly first: Sighting;
}

interface Tally {
  count: number;
  readonly id: string | null;
  readonly offset: number;
  readonly timestamp: number;
  readonly hash: number | undefined;
  readonly headers: StoredRecord['headers'];
}

/** A stretch of a backlog. It is read from its start, and what is read stands for all of it. */
export interface Stretch {
  readonly from: number;
  readonly to: number;
  readTo: number;
  unfinished: number;
  readonly tallies: Map<string | null, Tally>;
}

const NO_HEADERS: StoredRecord['headers'] = [];

function split(from: number, to: number, count: number): Stretch[] {
  const edge = (index: number): number => from + Math.floor(((to - from) * index) / count);
  return Array.from({ length: count }, (_, index) => {
    return { from: edge(index), to: edge(index + 1), readTo: edge(index), unfinished: 0, tallies: new Map() };
  }).filter((stretch) => stretch.from < stretch.to);
}

/** Counts one partition's unfinished records by key. */
export class Backlog {
  readonly position: Position;
  readonly from: number;
  readonly isStream: boolean;
  stretches: readonly Stretch[] = [];
  recordsRead = 0;
  bytesRead = 0;
  /** The highest offset that was seen to be finished. A checkpoint's `end` does not tell: it may pass waiting lanes. */
  lastFinished = -1;

  constructor(position: Position, isStream: boolean) {
    this.position = position;
    this.isStream = isStream;
    this.from = Math.max(position.earliest, position.finished.checkpoint.offset);
  }

  get span(): number {
    return Math.max(0, this.position.end - this.from);
  }

  get isExact(): boolean {
    return this.stretches.every(({ readTo, to }) => readTo === to);
  }

  /** Below a checkpoint's `end` few records are unfinished and beyond it nearly all, so no stretch spans both. */
  divide(count: number): void {
    const { end, finished } = this.position;
    const middle = Math.min(end, Math.max(this.from, finished.checkpoint.end));
    const part = (from: number, to: number): Stretch[] =>
      from < to ? split(from, to, Math.ceil((count * (to - from)) / this.span)) : [];
    this.stretches = [...part(this.from, middle), ...part(middle, end)];
  }

  count(stretch: Stretch, records: readonly StoredRecord[], nextOffset: number): void {
    const { finished } = this.position;
    const { cursors, end } = finished.checkpoint;
    for (const stored of records) {
      const record = this.isStream ? unsalted(stored) : stored;
      const { key, value, offset, timestamp } = record;
      this.bytesRead += (key?.length ?? 0) + (value?.length ?? 0);
      const hash = cursors.size > 0 ? finished.hashOf(record) : undefined;
      if (offset < (hash === undefined ? end : (cursors.get(hash) ?? end))) {
        this.lastFinished = Math.max(this.lastFinished, offset);
        continue;
      }
      stretch.unfinished++;
      const id = key === null ? null : key.toString('latin1');
      const tally = stretch.tallies.get(id);
      if (tally) tally.count++;
      else {
        const headers = this.isStream ? record.headers.map(([n, v]) => [n, v && Buffer.from(v)] as const) : NO_HEADERS;
        stretch.tallies.set(id, { count: 1, id, offset, timestamp, hash, headers });
      }
    }
    this.recordsRead += records.length;
    stretch.readTo = nextOffset;
  }

  get toDo(): number {
    const { cursors, end } = this.position.finished.checkpoint;
    const weights = this.#weights();
    let toDo = 0;
    for (const [index, stretch] of this.stretches.entries()) toDo += stretch.unfinished * weights[index];
    if (this.isExact) return toDo;
    const isUnread = (isBehind: boolean): boolean =>
      this.stretches.every(({ from, readTo }) => from < end !== isBehind || readTo === from);
    if (isUnread(false)) toDo += Math.max(0, this.position.end - Math.max(end, this.from));
    if (isUnread(true)) toDo += [...cursors.values()].filter((cursor) => cursor < end).length;
    return Math.round(toDo);
  }

  /** In the order of their oldest records. */
  keys(): Iterable<KeyCount> {
    const { cursors } = this.position.finished.checkpoint;
    const weights = this.#weights();
    const counts = new Map<string | null, KeyCount>();
    let isUnbroken = true;
    for (const [index, { tallies, readTo, to }] of this.stretches.entries()) {
      for (const { id, count, offset, timestamp, hash, headers } of tallies.values()) {
        const known = counts.get(id);
        // A key seen once may be there only once.
        const toDo = count === 1 && !known ? 1 : count * weights[index];
        if (known) {
          known.toDo += toDo;
          continue;
        }
        const record = { key: id === null ? null : Buffer.from(id, 'latin1'), value: null, offset, timestamp, headers };
        const isOldest = isUnbroken || (hash !== undefined && cursors.get(hash) === offset);
        counts.set(id, { toDo, first: { record, hash, isOldest } });
      }
      isUnbroken &&= readTo === to;
    }
    return counts.values();
  }

  /** By stretch: the offsets that each one read stands for. Stretches that were not read at all are shared out. */
  #weights(): number[] {
    const { end } = this.position.finished.checkpoint;
    const length = (stretches: readonly Stretch[]): number => stretches.reduce((sum, s) => sum + s.to - s.from, 0);
    return this.stretches.map(({ from, to, readTo }) => {
      if (readTo === from) return 0;
      const alike = this.stretches.filter((other) => other.from < end === from < end);
      const begun = alike.filter((other) => other.readTo > other.from);
      return ((to - from) / (readTo - from)) * (length(alike) / length(begun));
    });
  }
}
