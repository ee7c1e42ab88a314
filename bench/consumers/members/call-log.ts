import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, LOG_FIELDS, wallMs } from '../job.js';

export interface Valued {
  readonly value: Buffer | null;
}

/** The handler that every Node client runs, and what it saw. */
export class CallLog {
  readonly ended: Promise<void>;
  readonly #job: Job;
  readonly #entries: Float64Array;
  #count = 0;
  #end = (): void => {};
  #timer: NodeJS.Timeout | undefined;

  constructor(job: Job) {
    this.#job = job;
    this.#entries = new Float64Array(job.records * LOG_FIELDS);
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  get entries(): Float64Array {
    return this.#entries.subarray(0, this.#count * LOG_FIELDS);
  }

  readonly one = async (record: Valued): Promise<void> => {
    if (this.#job.callMs > 0) return this.many([record]);
    // Reading the clock would be much of an empty handler's cost.
    const nowMs = this.#count % 1024 === 0 || this.#count === this.#job.records - 1 ? wallMs() : 0;
    this.#note(record, nowMs, nowMs);
  };

  readonly many = async (records: readonly Valued[]): Promise<void> => {
    const startMs = wallMs();
    await sleep(Math.round(this.#job.callMs + this.#job.recordMs * records.length));
    const endMs = wallMs();
    // Only the first record of a call carries its duration.
    for (const [index, record] of records.entries()) this.#note(record, index === 0 ? startMs : endMs, endMs);
  };

  #note({ value }: Valued, startMs: number, endMs: number): void {
    if (this.#count === this.#job.records) return;
    this.#timer ??= setTimeout(this.#end, this.#job.limitMs);
    const at = this.#count++ * LOG_FIELDS;
    this.#entries[at] = (value as Buffer).readUInt32BE(0);
    this.#entries[at + 1] = startMs;
    this.#entries[at + 2] = endMs;
    if (this.#count === this.#job.records) this.#end();
  }
}
