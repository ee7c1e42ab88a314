export const TOPIC = 'campaign';
export const GROUP = 'campaign';
export const PARTITIONS = 12;
export const PRODUCERS = 2;
export const CONSUMERS = 3;
export const CONCURRENCY = 32;
export const SESSION_TIMEOUT_MS = 6000;

export interface WorkerSettings {
  readonly role: 'producer' | 'consumer';
  /** A worker and those that replace it share a slot. */
  readonly slot: number;
  readonly name: string;
  readonly brokers: readonly string[];
  readonly journal: string;
  readonly seed: number;
  readonly recordsPerSecond: number;
}
