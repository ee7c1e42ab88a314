import { sleep } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import type { RecordCoordinate } from '../errors.js';
import { type GuaranteeChecker, guaranteeChecker } from '../testing/checkers/guarantee-checker.js';
import { RehearsalGroup } from './group.js';
import type { Scratch } from './scratch.js';
import { sendWorkload } from './sending.js';
import type { Trial } from './trials.js';
import type { RehearsalSettings, Run, RunName } from './types.js';

/** A group that finishes nothing for this long, beyond its handler time, has lost what is left. */
const STALL_MS = 60_000;
const STOP_MS = 5_000;
const MIN_POLL_MS = 50;

export interface TrialContext {
  readonly settings: RehearsalSettings;
  readonly sizes: readonly number[];
  readonly signal: AbortSignal;
  onProgress(run: RunName, handled: number): void;
}

function percentiles(startsMs: Float64Array, waitingSinceMs: (id: number) => number): Run['waitMs'] {
  const waits = startsMs.map((startMs, id) => startMs - waitingSinceMs(id)).filter((waitMs) => !Number.isNaN(waitMs));
  waits.sort();
  const at = (share: number): number => waits[Math.floor(waits.length * share)] ?? 0;
  return { p50: at(0.5), p99: at(0.99) };
}

/** A scratch topic or stream and the trials that read it. A backlog is sent once for all of them. */
export class Stage {
  readonly #cluster: Cluster;
  readonly #scratch: Scratch;
  readonly #context: TrialContext;
  readonly #checks: Map<Trial, GuaranteeChecker>;
  readonly #arrivalsMs: Float64Array;
  /** Records by topic and partition. */
  readonly #loads = new Map<string, number[]>();

  constructor(cluster: Cluster, scratch: Scratch, trials: readonly Trial[], context: TrialContext) {
    this.#cluster = cluster;
    this.#scratch = scratch;
    this.#context = context;
    const checkerOf = (trial: Trial) =>
      guaranteeChecker({ placement: (key) => trial.placementOf?.(key as Uint8Array) });
    this.#checks = new Map(trials.map((trial) => [trial, checkerOf(trial)]));
    this.#arrivalsMs = new Float64Array(context.sizes.length);
  }

  async prepare(): Promise<void> {
    const { settings, signal } = this.#context;
    const [{ destination }] = this.#checks.keys();
    await destination.create(this.#cluster, this.#scratch.name);
    if (settings.rate === undefined) await this.#send(signal);
  }

  /** After `cutOffMs` the run ends early, with the figures so far. */
  async run(trial: Trial, cutOffMs = Number.POSITIVE_INFINITY): Promise<Omit<Run, 'simulated'>> {
    this.#context.signal.throwIfAborted();
    const check = this.#checks.get(trial) as GuaranteeChecker;
    const group = new RehearsalGroup(this.#cluster, this.#scratch, trial, this.#context.settings, check);
    const complete = await this.#drive(trial, group, check, cutOffMs).finally(() => group.stop(STOP_MS));
    this.#checks.delete(trial);

    const { sent, handled, lost, outOfOrder, overlapping, repeats, examples } = check.report({ complete });
    // Connecting and the first fetch would weigh on a short run and say nothing of a long one.
    const startMs = group.firstStartMs ?? 0;
    const durationMs = Math.max(0, group.lastFinishMs - startMs);
    const loads = [...this.#loads.values()].flat();
    return {
      name: trial.name,
      consumers: trial.consumers,
      complete,
      sent,
      handled,
      lost,
      outOfOrder,
      overlapping,
      repeats,
      durationMs,
      recordsPerSecond: (handled * 1_000) / Math.max(1, durationMs),
      waitMs: percentiles(group.startsMs, (id) => Math.max(startMs, this.#arrivalsMs[id])),
      partitionsUsed: loads.length,
      busiestShare: loads.reduce((most, records) => Math.max(most, records), 0) / sent,
      violations: examples.map((text) => text.replaceAll(this.#scratch.name, 'scratch')),
    };
  }

  /** Returns whether the run came to its end. */
  async #drive(trial: Trial, group: RehearsalGroup, check: GuaranteeChecker, cutOffMs: number): Promise<boolean> {
    const { settings, sizes, onProgress } = this.#context;
    const { rate, handlerMs, batchRecordMs } = settings;
    const { clock } = this.#cluster;
    const ending = new AbortController();
    const signal = AbortSignal.any([this.#context.signal, ending.signal]);
    const stallMs = STALL_MS + 2 * (handlerMs + batchRecordMs * (trial.maxBatch ?? 0));
    await group.assemble(signal);
    const startMs = clock.monotonicMs();
    group.resume();

    let sentAllMs = Number.POSITIVE_INFINITY;
    const sending = (rate === undefined ? Promise.resolve() : this.#send(signal)).then(
      () => {
        sentAllMs = clock.monotonicMs();
      },
      (error) => ending.abort(error),
    );
    try {
      while (check.outstanding > 0 || sentAllMs === Number.POSITIVE_INFINITY) {
        if (clock.monotonicMs() - startMs > cutOffMs) return check.handled === sizes.length;
        await sleep(clock, Math.max(MIN_POLL_MS, handlerMs, 1_000 / (rate ?? Number.POSITIVE_INFINITY)), signal);
        signal.throwIfAborted();
        if (group.failure) throw group.failure;
        if (clock.monotonicMs() - Math.max(sentAllMs, group.lastFinishMs) > stallMs) break;
        onProgress(trial.name, check.handled);
      }
      return true;
    } finally {
      ending.abort();
      await sending;
    }
  }

  #send(signal: AbortSignal): Promise<void> {
    const checks = [...this.#checks];
    const { destination } = checks[0][0];
    const { settings, sizes } = this.#context;
    const onSent = (id: number): void => {
      this.#arrivalsMs[id] = this.#cluster.clock.monotonicMs();
      for (const [trial, check] of checks) check.sent(destination.keys[id], trial.orderOf(id));
    };
    const onConfirmed = (id: number, at: RecordCoordinate): void => {
      for (const [, check] of checks) check.confirmed(id, at);
      if (!this.#loads.has(at.topic)) this.#loads.set(at.topic, []);
      const loads = this.#loads.get(at.topic) as number[];
      loads[at.partition] = (loads[at.partition] ?? 0) + 1;
    };
    return sendWorkload({
      cluster: this.#cluster,
      name: this.#scratch.name,
      destination,
      settings,
      sizes,
      onSent,
      onConfirmed,
      signal,
    });
  }
}
