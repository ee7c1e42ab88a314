import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';

/** A record is named by its producer and that producer's count of sends. A hold is one member's time with a partition. */
export type JournalEvent =
  | readonly [kind: 'sent', key: string]
  | readonly [kind: 'confirmed', count: number, partition: number, offset: number]
  | readonly [kind: 'refused', count: number, reason: string]
  | readonly [kind: 'assigned', hold: string, partition: number]
  | readonly [kind: 'released' | 'lost', hold: string]
  | readonly [kind: 'started' | 'finished', hold: string, producer: string, count: number]
  | readonly [kind: 'committed', partition: number, offset: number]
  | readonly [kind: 'memory', liveBytes: number, residentBytes: number]
  | readonly [kind: 'killed', worker: string];

export interface JournalLine {
  readonly worker: string;
  readonly events: readonly JournalEvent[];
}

/** All processes append to one file, which puts their events in one order and outlasts `kill -9`. */
export class JournalWriter {
  readonly #file: number;
  readonly #worker: string;
  #events: JournalEvent[] = [];
  #written: Promise<void> | undefined;

  constructor(path: string, worker: string) {
    this.#file = openSync(path, 'a');
    this.#worker = worker;
  }

  /** Resolves once the event is in the file. */
  add(event: JournalEvent): Promise<void> {
    this.#events.push(event);
    this.#written ??= new Promise((resolve) => setImmediate(resolve)).then(() => this.flush());
    return this.#written;
  }

  flush(): void {
    this.#written = undefined;
    // The first line break ends a line that a killed process left torn.
    writeSync(this.#file, `\n${JSON.stringify({ worker: this.#worker, events: this.#events })}\n`);
    this.#events = [];
  }

  close(): void {
    closeSync(this.#file);
  }
}

export class JournalReader {
  readonly #file: number;
  readonly #chunk = Buffer.allocUnsafe(2 ** 20);
  readonly #decoder = new StringDecoder();
  #rest = '';

  constructor(path: string) {
    this.#file = openSync(path, 'r');
  }

  /** The lines that were added since the last call. */
  *read(): Generator<JournalLine> {
    for (let size = readSync(this.#file, this.#chunk); size > 0; size = readSync(this.#file, this.#chunk)) {
      const lines = (this.#rest + this.#decoder.write(this.#chunk.subarray(0, size))).split('\n');
      this.#rest = lines.pop() ?? '';
      for (const line of lines) if (line.endsWith('}')) yield JSON.parse(line);
    }
  }

  close(): void {
    closeSync(this.#file);
  }
}
