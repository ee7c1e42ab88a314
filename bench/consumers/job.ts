/** What one member process is asked to do. A record's value starts with its id, as a big-endian 32-bit number. */
export interface Job {
  readonly brokers: string;
  readonly topic: string;
  readonly group: string;
  readonly partitions: number;
  /** The run ends once this many records have finished, or `limitMs` after the first one began. */
  readonly records: number;
  readonly limitMs: number;
  /** A call sleeps for `callMs` plus `recordMs` for each record, rounded to a whole millisecond. */
  readonly callMs: number;
  readonly recordMs: number;
  /** Reads the topic once beforehand under another group, so that the runtime has compiled its code. */
  readonly warmUp: boolean;
  /** The client's own options. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** Where to write three little-endian doubles per finished record: id, start and end in ms since 1970. */
  readonly logFile: string;
}

export const LOG_FIELDS = 3;

export const wallMs = (): number => performance.timeOrigin + performance.now();
