import { sleep } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import type { RecordCoordinate } from '../errors.js';
import { type GuaranteeChecker, guaranteeChecker } from '../testing/checkers/guarantee-checker.js';
import { RehearsalGroup } from './group.js';
import type { Scratch } from './scratch.js';
import { SendLog } from './send-log.js';
import { sendWorkload } from './sending.js';
import type { Destination, Trial } from './trials.js';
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
  readonly #destination: Destination;
  readonly #log: SendLog;

  constructor(cluster: Cluster, scratch: Scratch, destination: Destination, context: TrialContext) {
    this.#cluster = cluster;
    this.#scratch = scratch;
    this.#context = context;
    this.#destination = destination;
    this.#log = new SendLog(context.sizes.length);
  }

  async prepare(): Promise<void> {
    const { settings, signal } = this.#context;
    await this.#destination.create(this.#cluster, this.#scratch.name);
    if (settings.rate === undefined) await this.#send(signal);
  }

  /** After `cutOffMs` the run ends early, with the figures so far. */
  async run(trial: Trial, cutOffMs = Number.POSITIVE_INFINITY): Promise<Omit<Run, 'simulated'>> {
    this.#context.signal.throwIfAborted();
    const check = this.#checkerFor(trial);
    const group = new RehearsalGroup(this.#cluster, this.#scratch, trial, this.#context.settings, check);
    const complete = await this.#drive(trial, group, check, cutOffMs).finally(() => group.stop(STOP_MS));

    const { sent, handled, lost, outOfOrder, overlapping, repeats, examples } = check.report({ complete });
    // Connecting and the first fetch would weigh on a short run and say nothing of a long one.
    const startMs = group.firstStartMs ?? 0;
    const durationMs = Math.max(0, group.lastFinishMs - startMs);
    const { loads, sentMs } = this.#log;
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
      waitMs: percentiles(group.startsMs, (id) => Math.max(startMs, sentMs[id])),
      partitionsUsed: loads.length,
      busiestShare: loads.reduce((most, records) => Math.max(most, records), 0) / sent,
      violations: examples.map((text) => text.replaceAll(this.#scratch.name, 'scratch')),
    };
  }

  /** A checker holds every key, so each trial's is made only when its turn comes, and then told of the backlog. */
  #checkerFor(trial: Trial): GuaranteeChecker {
    const check = guaranteeChecker({ placement: (key) => trial.placementOf?.(key as Uint8Array) });
    if (this.#context.settings.rate !== undefined) return check;
    this.#destination.keys.forEach((key, id) => {
      check.sent(key, trial.orderOf(id));
      const at = this.#log.coordinateOf(id);
      if (at) check.confirmed(id, at);
    });
    return check;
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
    const sending = (rate === undefined ? Promise.resolve() : this.#send(signal, { trial, check })).then(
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

  /** `running` is the trial that reads the records while they are sent. */
  #send(signal: AbortSignal, running?: { readonly trial: Trial; readonly check: GuaranteeChecker }): Promise<void> {
    const destination = this.#destination;
    const { settings, sizes } = this.#context;
    const onSent = (id: number): void => {
      this.#log.sentMs[id] = this.#cluster.clock.monotonicMs();
      running?.check.sent(destination.keys[id], running.trial.orderOf(id));
    };
    const onConfirmed = (id: number, at: RecordCoordinate): void => {
      this.#log.confirmed(id, at);
      running?.check.confirmed(id, at);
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
