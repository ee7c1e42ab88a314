import { sleep } from '../clock.js';
import type { Cluster } from '../cluster/port.js';
import { type Consumer, type ConsumerOptions, createConsumer } from '../consumer/index.js';
import { KeylaneError } from '../errors.js';
import { silentLogger } from '../logger.js';
import type { GuaranteeChecker } from '../testing/checkers/guarantee-checker.js';
import type { Scratch } from './scratch.js';
import { idOf } from './sending.js';
import { StandIn } from './stand-in.js';
import type { Trial } from './trials.js';
import type { RehearsalSettings } from './types.js';

const SETTLE_POLL_MS = 50;
const SETTLE_TIMEOUT_MS = 120_000;

/** The consumers of one run. Their handlers only wait, and tell the checker. */
export class RehearsalGroup {
  /** When each record's handler started, or NaN. */
  readonly startsMs: Float64Array;
  firstStartMs: number | undefined;
  lastFinishMs = 0;
  /** Why a member cannot go on. */
  failure: KeylaneError | undefined;
  readonly #cluster: Cluster;
  readonly #name: string;
  readonly #members: readonly Consumer[];

  constructor(cluster: Cluster, scratch: Scratch, trial: Trial, settings: RehearsalSettings, check: GuaranteeChecker) {
    const { clock } = cluster;
    const { maxBatch, lanes, destination } = trial;
    this.#cluster = cluster;
    this.#name = scratch.newGroup();
    this.startsMs = new Float64Array(destination.keys.length).fill(Number.NaN);

    const standIn = new StandIn(clock);
    const handle = (ids: readonly number[], meanMs: number, member: string): Promise<void> =>
      new Promise((resolve) => {
        check.started(ids, member);
        const nowMs = clock.monotonicMs();
        this.firstStartMs ??= nowMs;
        for (const id of ids) this.startsMs[id] = nowMs;
        standIn.wait(ids[0], meanMs, () => {
          check.finished(ids, member);
          this.lastFinishMs = clock.monotonicMs();
          resolve();
        });
      });
    const handlerOf = (member: string): Partial<ConsumerOptions> =>
      maxBatch === undefined
        ? { eachRecord: ({ value }) => handle([idOf(value)], settings.handlerMs, member) }
        : {
            maxBatch,
            eachKeyBatch(records) {
              const ids = records.map(({ value }) => idOf(value));
              return handle(ids, settings.handlerMs + settings.batchRecordMs * ids.length, member);
            },
          };

    this.#members = Array.from({ length: trial.consumers }, (_, index) => {
      const consumer = createConsumer(cluster, {
        [destination.kind]: scratch.name,
        group: this.#name,
        concurrency: settings.concurrency,
        orderBy: typeof lanes === 'function' ? ({ value }) => lanes(idOf(value)) : lanes,
        logger: silentLogger,
        ...handlerOf(String(index)),
      });
      consumer.on('committed', ({ commits }) => {
        for (const commit of commits) check.committed(commit);
      });
      consumer.on('error', ({ error, fatal }) => {
        if (fatal) this.failure ??= error;
      });
      return consumer;
    });
  }

  /** Returns, with every member paused, once the partitions are shared out: joining is no part of the measurement. */
  async assemble(signal: AbortSignal): Promise<void> {
    const { clock } = this.#cluster;
    for (const member of this.#members) member.pause();
    await Promise.all(this.#members.map((member) => member.start()));
    const deadlineMs = clock.monotonicMs() + SETTLE_TIMEOUT_MS;
    while (!(await this.#isSettled())) {
      signal.throwIfAborted();
      if (clock.monotonicMs() > deadlineMs) {
        throw new KeylaneError(`Group ${this.#name} was still rebalancing after two minutes.`, {
          code: 'GROUP_UNSETTLED',
        });
      }
      await sleep(clock, SETTLE_POLL_MS);
    }
  }

  resume(): void {
    for (const member of this.#members) member.resume();
  }

  async stop(timeoutMs: number): Promise<void> {
    await Promise.all(this.#members.map((member) => member.stop({ timeoutMs })));
  }

  async #isSettled(): Promise<boolean> {
    const { state, members } = await this.#cluster.describeGroup(this.#name);
    if (state !== 'Stable' || members.length !== this.#members.length) return false;
    const topics = await this.#cluster.describeTopics(members[0].topics);
    const total = topics.reduce((sum, { partitions }) => sum + partitions.length, 0);
    const assigned = members.flatMap(({ partitions }) => partitions).length;
    const opened = this.#members.flatMap((member) => member.stats().partitions).length;
    return assigned === total && opened === total;
  }
}
