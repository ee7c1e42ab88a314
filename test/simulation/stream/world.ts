import { formatCoordinate, KeylaneError, type RecordCoordinate } from '../../../src/errors.js';
import { ControlLog } from '../../../src/reroute/control/control-log.js';
import { partitionsOf } from '../../../src/reroute/cut.js';
import { MAX_CLOCK_DRIFT } from '../../../src/reroute/lease.js';
import { memoryCluster, sleep, virtualClock } from '../../../src/testing/index.js';
import { Dice } from '../harness/dice.js';
import type { Tally, Trace } from '../harness/simulation.js';
import { CONTROL, drawScenario, STREAM } from './scenario.js';

export interface Sent {
  readonly id: number;
  readonly producer: string;
  /** What must stay in order under every plan of the run. */
  readonly lane: string | null;
  readonly isStuck: boolean;
  readonly sentTick: number;
  /** `unknown` also stands for a send whose producer died. */
  outcome?: 'confirmed' | 'notWritten' | 'unknown';
  at?: RecordCoordinate;
  confirmedTick?: number;
  /** Whether any copy in the log has salt. */
  wasSalted?: boolean;
}

export const describeSent = ({ id, lane, at }: Sent): string =>
  `record ${id} of ${lane}${at ? ` (${formatCoordinate(at)})` : ''}`;

/** The cluster, and all that was sent to it. */
export class World {
  readonly dice: Dice;
  readonly scenario;
  readonly clock = virtualClock();
  readonly cluster;
  readonly sent: Sent[] = [];
  readonly tally: Tally = {};
  isStuck = true;
  readonly #trace: Trace;
  readonly #violations: string[] = [];
  #ticks = 0;
  #processes = 0;

  constructor(seed: number, trace: Trace) {
    this.dice = new Dice(seed);
    this.scenario = drawScenario(this.dice);
    this.#trace = trace;
    const latencyMs = [0.1, this.scenario.maxLatencyMs] as const;
    this.cluster = memoryCluster({ clock: this.clock, seed, latencyMs, requestTimeoutMs: 4_000 });
    this.log(() => JSON.stringify(this.scenario));
    this.cluster.onCommit(({ client, group, ...at }) => this.log(() => `${client} commits ${formatCoordinate(at)}`));
    this.cluster.onAppend(({ topic, partition, firstOffset, records }) => {
      for (const [index, { value, headers }] of records.entries()) {
        this.log(
          () =>
            `${formatCoordinate({ topic, partition, offset: firstOffset + index })} = ${value} ${headers.join(' ')}`,
        );
        if (headers.some(([name]) => name === 'keylane-salt')) this.sent[JSON.parse(String(value)).id].wasSalted = true;
      }
    });
  }

  /** Orders events that happen at the same virtual time. */
  tick(): number {
    return ++this.#ticks;
  }

  /** A process. With drift, its clock is as far out as the protocol allows. */
  process(role: 'producer' | 'member' | 'operator') {
    const client = this.cluster.client(`${role}-${++this.#processes}`);
    const drift = { producer: -MAX_CLOCK_DRIFT, member: 0, operator: MAX_CLOCK_DRIFT }[role];
    const rate = this.scenario.hasDrift ? 1 + drift : 1;
    client.setClockRate(rate);
    const log = (message: string): void => this.log(() => `${client.name}: ${message}`);
    return { client, rate, logger: { info: log, warn: log, error: log } };
  }

  async dataPartitions() {
    const { extents } = await new ControlLog(this.cluster, STREAM).readExisting();
    return partitionsOf(await this.cluster.describeTopics([...extents.keys()]));
  }

  /** Resolves at the instant when the next change opens. */
  nextPrepare(): Promise<void> {
    return new Promise((resolve) => {
      const stop = this.cluster.onAppend(({ topic, records }) => {
        if (topic === CONTROL.topic && String(records[0].key) === 'PREPARE') resolve(stop());
      });
    });
  }

  sleep(ms: number): Promise<void> {
    return sleep(this.clock, ms);
  }

  /** A random time, up to so many leases. */
  leases(most: number): number {
    return this.dice.between(0, most * this.scenario.leaseMs);
  }

  /** Waits until `obstacle` names none. */
  async eventually(limitMs: number, obstacle: () => string | undefined): Promise<void> {
    const endMs = this.clock.monotonicMs() + limitMs;
    for (let left = obstacle(); left !== undefined; left = obstacle()) {
      if (this.clock.monotonicMs() > endMs) this.violated(`after ${limitMs} ms, ${left}`);
      this.judge();
      await this.sleep(200);
    }
  }

  log(line: () => string): void {
    this.#trace?.(`${this.clock.monotonicMs().toFixed(1).padStart(9)} ${line()}`);
  }

  count(event: string, times = 1): void {
    this.tally[event] = (this.tally[event] ?? 0) + times;
  }

  violated(what: string): void {
    this.log(() => `VIOLATION ${what}`);
    this.#violations.push(what);
  }

  judge(): void {
    if (this.#violations.length === 0) return;
    const message = ['A guarantee was broken.', ...this.#violations.slice(0, 3)].join('\n  ');
    throw new KeylaneError(message, { code: 'GUARANTEE_BROKEN' });
  }
}
