import type { TopicPartition } from '../../../src/cluster/port.js';
import { KeylaneError } from '../../../src/errors.js';
import { guaranteeChecker, memoryCluster, sleep, virtualClock } from '../../../src/testing/index.js';
import { Dice } from '../harness/dice.js';
import type { Tally, Trace } from '../harness/simulation.js';
import { drawScenario, TOPIC } from './scenario.js';

export interface Written {
  readonly id: number;
  readonly partition: number;
  readonly offset: number;
  readonly key: string | null;
  readonly a: number;
  readonly b: number;
  readonly isStuck: boolean;
  /** The hash under which a checkpoint of this identity lists it. */
  hash(identity: string): number;
}

export const at = (partition: number): TopicPartition => ({ topic: TOPIC, partition });

/** What the parts of one run share. */
export class World {
  readonly clock = virtualClock();
  readonly dice;
  readonly scenario;
  readonly cluster;
  readonly check;
  readonly tally: Tally = {};
  /** By the checker's id. */
  readonly written: Written[] = [];
  readonly violations: string[] = [];
  outageEndMs = 0;
  /** Whether stuck records still fail. */
  isStuck = true;
  readonly #trace: Trace;

  constructor(seed: number, trace: Trace) {
    this.dice = new Dice(seed);
    this.scenario = drawScenario(this.dice);
    const { maxCommitMetadata, maxLatencyMs, conflate } = this.scenario;
    const network = { latencyMs: [0.2, maxLatencyMs], requestTimeoutMs: 2_000 } as const;
    this.cluster = memoryCluster({ clock: this.clock, seed, maxCommitMetadata, ...network });
    this.check = guaranteeChecker({ conflating: conflate });
    this.#trace = trace;
    trace?.(JSON.stringify(this.scenario));
  }

  log(describe: () => string): void {
    this.#trace?.(`${this.clock.monotonicMs().toFixed(1).padStart(9)} ${describe()}`);
  }

  count(event: string, times = 1): void {
    this.tally[event] = (this.tally[event] ?? 0) + times;
  }

  /** For callbacks from the product, which would swallow a throw. */
  violated(message: string): void {
    this.log(() => `VIOLATION ${message}`);
    this.violations.push(`at ${Math.round(this.clock.monotonicMs())} ms: ${message}`);
  }

  sleep(delayMs: number): Promise<void> {
    return sleep(this.clock, delayMs);
  }

  /** Throws if anything has gone wrong so far. */
  judge(): void {
    const found = [...this.check.report({ complete: false }).examples, ...this.violations.slice(0, 3)];
    if (found.length > 0) throw new KeylaneError(found.join('\n'), { code: 'GUARANTEE_BROKEN' });
  }

  /** `missing` says what has yet to happen, or nothing once it has. */
  async eventually(limitMs: number, missing: () => string | undefined): Promise<void> {
    const deadlineMs = this.clock.monotonicMs() + limitMs;
    while (missing() && this.clock.monotonicMs() < deadlineMs && this.violations.length === 0) await this.sleep(200);
    if (missing() && this.violations.length === 0) this.violated(`stalled: ${missing()}`);
    this.judge();
  }
}

export function describeRecord({ id, key, partition, offset }: Written): string {
  return `record ${id} of ${key} (${TOPIC}[${partition}] offset ${offset})`;
}
