import { type Clock, realClock } from '../../clock.js';
import { checkDuration, checkInteger } from '../../option-checks.js';
import { type Random, seededRandom } from '../../random.js';
import { Brokers } from './brokers.js';
import { Coordinator } from './coordinator.js';
import { Faults } from './faults.js';
import { ProcessClock } from './process-clock.js';
import { Topics } from './topics.js';

export interface MemoryClusterOptions {
  /** Default: the real clock. */
  readonly clock?: Clock;
  /** Default 3, with ids from 1. */
  readonly brokers?: number;
  /** Decides latencies, which requests a fault strikes, and which broker gives metadata. Default 1. */
  readonly seed?: number;
  /** One way; a pair is a range. Default 0 on the real clock and 0.5 on any other. */
  readonly latencyMs?: number | readonly [min: number, max: number];
  /** Bandwidth for records. Default: no limit. */
  readonly bytesPerMs?: number;
  /** Default 30,000. It also bounds the retries of look-ups and admin calls. */
  readonly requestTimeoutMs?: number;
  /** The broker's `offset.metadata.max.bytes`. Default 4,096. */
  readonly maxCommitMetadata?: number;
}

/** All that the clients of one memory cluster share. */
export class Servers {
  readonly baseClock: Clock;
  /** Halted when the cluster closes, so that no broker timer keeps the program alive. */
  readonly clock: ProcessClock;
  readonly random: Random;
  readonly faults: Faults;
  readonly topics: Topics;
  readonly brokers: Brokers;
  readonly coordinator: Coordinator;
  readonly requestTimeoutMs: number;
  readonly travelMs: (bytes: number) => number;

  constructor(options: MemoryClusterOptions) {
    const { clock = realClock, latencyMs = clock === realClock ? 0 : 0.5, bytesPerMs } = options;
    this.baseClock = clock;
    this.clock = new ProcessClock(clock);
    this.random = seededRandom(options.seed ?? 1);
    this.faults = new Faults(this.random);
    this.topics = new Topics(checkInteger('brokers', options.brokers ?? 3, 1, 1_000));
    this.brokers = new Brokers(this.clock, this.topics);
    const maxMetadata = checkInteger('maxCommitMetadata', options.maxCommitMetadata ?? 4_096, 0);
    this.coordinator = new Coordinator(this.clock, this.topics, maxMetadata);
    this.requestTimeoutMs = checkDuration('requestTimeoutMs', options.requestTimeoutMs ?? 30_000, 1);

    const [minMs, maxMs] = Array.isArray(latencyMs) ? latencyMs : [latencyMs, latencyMs];
    checkDuration('latencyMs', maxMs, checkDuration('latencyMs', minMs));
    const msPerByte = bytesPerMs === undefined ? 0 : 1 / checkInteger('bytesPerMs', bytesPerMs, 1);
    this.travelMs = (bytes) => minMs + (maxMs - minMs) * this.random() + bytes * msPerByte;
  }

  anyBroker(): number {
    return this.topics.brokers[Math.floor(this.random() * this.topics.brokers.length)];
  }
}
