import type { Cluster, TopicPartition } from '../cluster/port.js';
import { TopicDirectory } from '../cluster/topic-directory.js';
import { hasCode, KeylaneError, messageOf, type RecordCoordinate } from '../errors.js';
import { checkDuration, invalidOption } from '../option-checks.js';
import { streamRules } from '../reroute/stream-consumer.js';
import type { ConsumerContext } from './context.js';
import { checkPartition, checkPartitions } from './coordinates.js';
import { Ownership } from './group/ownership.js';
import { Dispatcher } from './handling/dispatcher.js';
import { Levers } from './handling/levers.js';
import { RecordDecoder } from './handling/record-decoder.js';
import { BufferBudget } from './lanes/buffer-budget.js';
import { LeverListener } from './levers/listener.js';
import { Ordering } from './ordering.js';
import { Reporter } from './reporter.js';
import { Session } from './session.js';
import { type AnyOptions, type Settings, settingsOf } from './settings.js';
import { findProblems, gatherStats } from './stats.js';
import type { StreamRules } from './stream-rules.js';
import type { Consumer, ConsumerEvents, ConsumerHealth, ConsumerOptions, ConsumerStats } from './types.js';

const DEFAULT_SIGNALS: readonly NodeJS.Signals[] = ['SIGTERM', 'SIGINT'];

/** Adds to a stream's rules. The context is ready by the time that they start. */
export type RefineRules = (rules: StreamRules, context: () => ConsumerContext) => StreamRules;

class LaneConsumer implements Consumer {
  readonly #context: ConsumerContext;
  readonly #dispatcher: Dispatcher;
  readonly #ownership: Ownership;
  readonly #levers: Levers;
  readonly #cleanups: (() => void)[] = [];
  #session: Session | undefined;
  #hasStarted = false;
  #starting: Promise<void> | undefined;
  #stopping: Promise<void> | undefined;
  #fatal: KeylaneError | undefined;

  constructor(cluster: Cluster, settings: Settings, refine?: RefineRules) {
    const { stream, orderBy, valueSerializer } = settings;
    const own = stream === undefined ? undefined : streamRules(cluster, { ...settings, stream });
    const rules = own && refine ? refine(own, () => this.#context) : own;
    this.#context = {
      cluster,
      clock: cluster.clock,
      settings,
      reporter: new Reporter(cluster.clock, settings.logger),
      ordering: new Ordering(orderBy, valueSerializer !== undefined),
      decoder: new RecordDecoder(settings, rules),
      budget: new BufferBudget(settings.maxBufferedBytes),
      directory: new TopicDirectory(cluster),
      partitions: new Map(),
      rules,
      fail: (error) => this.#fail(error),
    };
    this.#dispatcher = new Dispatcher(this.#context, (isStarved) => this.#session?.intake.afterRound(isStarved));
    this.#ownership = new Ownership(this.#context, this.#dispatcher);
    this.#levers = new Levers(this.#context, this.#dispatcher);
  }

  start(): Promise<void> {
    if (this.#stopping) {
      return Promise.reject(
        new KeylaneError('This consumer has stopped. Create a new one.', { code: 'CONSUMER_STOPPED' }),
      );
    }
    this.#starting ??= this.#start();
    return this.#starting;
  }

  async stop({ timeoutMs = this.#context.settings.drainTimeoutMs }: { timeoutMs?: number } = {}): Promise<void> {
    checkDuration('timeoutMs', timeoutMs);
    this.#stopping ??= this.#stop(timeoutMs);
    await this.#stopping;
  }

  pause(partitions?: readonly TopicPartition[]): void {
    this.#ownership.setPaused(true, checkPartitions(partitions));
  }

  resume(partitions?: readonly TopicPartition[]): void {
    this.#ownership.setPaused(false, checkPartitions(partitions));
    this.#session?.intake.poll();
  }

  stats(): ConsumerStats {
    return gatherStats(this.#context, this.#dispatcher);
  }

  health(): ConsumerHealth {
    if (this.#fatal) return { live: false, ready: false, problems: [this.#fatal.message] };
    const problems = findProblems(this.#context, this.#dispatcher);
    const isMember = this.#context.clock.monotonicMs() <= this.#dispatcher.leaseEndMs;
    if (this.#stopping) problems.unshift('The consumer is stopping or has stopped.');
    else if (!isMember)
      problems.unshift(`The consumer has no confirmed place in group ${this.#context.settings.group}.`);
    return { live: true, ready: isMember && !this.#stopping, problems };
  }

  on<E extends keyof ConsumerEvents>(event: E, listener: (details: ConsumerEvents[E]) => void): () => void {
    return this.#context.reporter.on(event, listener);
  }

  async skip(at: RecordCoordinate): Promise<void> {
    await this.#levers.skip(at);
    await this.#session?.committer.commit();
  }

  async deadLetter(at: RecordCoordinate): Promise<void> {
    await this.#levers.deadLetter(at);
    await this.#session?.committer.commit();
  }

  retry(at: RecordCoordinate): Promise<void> {
    return this.#levers.retry(at);
  }

  async acceptLoss(partition: TopicPartition): Promise<void> {
    this.#ownership.acceptLoss(checkPartition('partition', partition));
    this.#session?.intake.poll();
    await this.#session?.committer.commit();
  }

  async #start(): Promise<void> {
    const { telemetry, group, stopOnSignals } = this.#context.settings;
    try {
      this.#session = new Session(this.#context, this.#dispatcher, this.#ownership);
      const listener = new LeverListener(this.#context, this, () => this.#session?.memberId);
      this.#cleanups.push(() => listener.stop());
      if (telemetry) this.#cleanups.push(telemetry.observe(group, () => this.stats()));
      for (const signal of stopOnSignals === true ? DEFAULT_SIGNALS : stopOnSignals || []) {
        const stop = (): void => void this.stop();
        process.once(signal, stop);
        this.#cleanups.push(() => process.off(signal, stop));
      }
      await this.#session.start();
      this.#hasStarted = true;
    } catch (error) {
      if (!this.#stopping) this.#fatal = this.#explain(error);
    }
    if (!this.#fatal) return;
    await this.stop();
    throw this.#fatal;
  }

  async #stop(timeoutMs: number): Promise<void> {
    await this.#session?.stop(timeoutMs);
    for (const cleanup of this.#cleanups) cleanup();
    this.#context.reporter.emit('stopped', { error: this.#fatal });
  }

  #explain(cause: unknown): KeylaneError {
    const { instanceId, group } = this.#context.settings;
    if (hasCode(cause, 'FENCED_INSTANCE_ID')) {
      const message = `Another member of group ${group} took the instanceId ${instanceId}, so this one stops. Give each process its own.`;
      return new KeylaneError(message, { code: 'FENCED_INSTANCE_ID', cause });
    }
    if (cause instanceof KeylaneError) return cause;
    return new KeylaneError(`The consumer of group ${group} cannot go on: ${messageOf(cause)}`, {
      code: 'CONSUMER_FAILED',
      cause,
    });
  }

  #fail(cause: unknown): void {
    // Nothing can be committed any more, so waiting for that would only keep the process alive.
    if (hasCode(cause, 'CLUSTER_CLOSED')) this.#ownership.close([...this.#context.partitions.values()], false);
    if (this.#stopping) return;
    this.#fatal = this.#explain(cause);
    const { reporter } = this.#context;
    reporter.error(this.#fatal, true);
    const isNoticed = !this.#hasStarted || reporter.isHeard('stopped') || reporter.isHeard('error');
    // The process ends once nothing keeps it alive, and must not then look as if it had done its work.
    if (!isNoticed && !hasCode(cause, 'CLUSTER_CLOSED')) process.exitCode ??= 1;
    void this.stop();
  }
}

/** A member of a consumer group that runs each key's records in order, and many keys at once. Nothing happens until `start`. */
export function createConsumer<K = Buffer, V = Buffer>(cluster: Cluster, options: ConsumerOptions<K, V>): Consumer {
  return createRefinedConsumer(cluster, options as AnyOptions);
}

export function createRefinedConsumer(cluster: Cluster, options: AnyOptions, refine?: RefineRules): Consumer {
  if (typeof cluster?.openGroup !== 'function') {
    throw invalidOption('The first argument', 'a cluster from `await connect(…)` or `memoryCluster()`', typeof cluster);
  }
  return new LaneConsumer(cluster, settingsOf(options), refine);
}
