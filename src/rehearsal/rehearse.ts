import { memoryCluster, virtualClock } from '../cluster/memory/index.js';
import type { Cluster } from '../cluster/port.js';
import { formatKey } from '../partitioning/key-text.js';
import { withScratch } from './scratch.js';
import { Stage, type TrialContext } from './stage.js';
import { breaksPromise, principalOf, type Trial, trialsFor } from './trials.js';
import type { Rehearsal, RehearsalSettings, Run, RunName } from './types.js';
import type { Workload } from './workload.js';

/** Brokers in the same data centre, over a gigabit link. */
const NETWORK = { latencyMs: 0.5, bytesPerMs: 125_000 };
/** On a real cluster the slow ways that keylane is compared with stop after this long. */
export const BASELINE_CUT_OFF_MS = 20_000;
/** A larger group that gains less than this is the last one tried. */
export const WORTHWHILE_GAIN = 1.1;

export interface RehearsalControls {
  /** Default: a memory cluster on virtual time. */
  readonly cluster?: Cluster;
  readonly signal?: AbortSignal;
  onProgress?(run: RunName, handled: number): void;
}

/** What a plan replaces may be hopelessly slow too. */
function isBaseline({ name, destination }: Trial, { plan }: RehearsalSettings): boolean {
  if (name === 'perPartition' || name === 'unordered') return true;
  return plan !== undefined && name !== 'plan' && destination.midway === undefined;
}

/** Trials can share their records when these wait as a backlog in the same place. */
function byStage(trials: readonly Trial[], { rate }: RehearsalSettings): Trial[][] {
  if (rate !== undefined) return trials.map((trial) => [trial]);
  const destinations = new Set(trials.map(({ destination }) => destination));
  return [...destinations].map((place) => trials.filter(({ destination }) => destination === place));
}

/** The simulated runs that differ only in their number of consumers, the smallest first. */
export function groupSizeRuns(runs: readonly Run[]): Run[] {
  return runs.filter((run) => run.simulated && (run === principalOf(runs) || run.name === 'moreConsumers'));
}

function gainsLittle(runs: readonly Run[]): boolean {
  const [smaller, larger] = groupSizeRuns(runs).slice(-2);
  return larger !== undefined && larger.recordsPerSecond < smaller.recordsPerSecond * WORTHWHILE_GAIN;
}

/** Adds to `runs`. Without a cluster, each stage gets one in memory, on virtual time. */
async function runTrials(
  real: Cluster | undefined,
  trials: readonly Trial[],
  context: TrialContext,
  runs: Run[],
): Promise<void> {
  const isWanted = ({ name }: Trial): boolean => name !== 'moreConsumers' || !gainsLittle(runs);
  for (const sharing of byStage(trials, context.settings)) {
    if (!sharing.some(isWanted)) continue;
    context.signal.throwIfAborted();
    const runOn = (cluster: Cluster): Promise<void> =>
      withScratch(cluster, async (scratch) => {
        const stage = new Stage(cluster, scratch, sharing[0].destination, context);
        await stage.prepare();
        for (const trial of sharing) {
          const cutOffMs = real && isBaseline(trial, context.settings) ? BASELINE_CUT_OFF_MS : undefined;
          if (isWanted(trial)) runs.push({ ...(await stage.run(trial, cutOffMs)), simulated: !real });
        }
      });
    const clock = virtualClock();
    const simulate = (): Promise<void> => runOn(memoryCluster({ clock, ...NETWORK }));
    await (real ? runOn(real) : clock.run(simulate, { limitMs: Number.POSITIVE_INFINITY }));
  }
}

/** Twice and four times the group. A member without a partition would be idle. */
function largerGroups({ consumers, partitions }: RehearsalSettings): number[] {
  const counts = [2, 4].map((factor) => Math.min(consumers * factor, partitions));
  return [...new Set(counts)].filter((count) => count > consumers);
}

/** The least time that keylane's own run can take. */
export function shortestRunMs({ sizes, planKeys }: Workload, settings: RehearsalSettings): number {
  const { handlerMs, concurrency, consumers, rate = Number.POSITIVE_INFINITY, plan } = settings;
  const serial = Object.keys(plan?.salt ?? {}).length > 0 ? 0 : (planKeys.top?.records ?? 0);
  return Math.max(
    handlerMs * Math.max(serial, sizes.length / (concurrency * consumers)),
    (sizes.length * 1_000) / rate,
  );
}

/** Runs the workload through keylane's producer and consumer, and through what they are compared with. */
export async function rehearse(
  workload: Workload,
  settings: RehearsalSettings,
  { cluster, signal = new AbortController().signal, onProgress = () => {} }: RehearsalControls = {},
): Promise<Rehearsal> {
  const runs: Run[] = [];
  const context = { settings, sizes: workload.sizes, signal, onProgress };
  const trials = trialsFor(workload, settings);
  // A gain is taken between simulated runs, so a measured group is simulated as well.
  const counts = largerGroups(settings);
  if (cluster && counts.length > 0) counts.unshift(settings.consumers);
  const larger = counts.map(
    (consumers): Trial => ({ ...principalOf(trials), name: 'moreConsumers', consumers, placementOf: undefined }),
  );
  // Larger groups are always simulated: members that share this process would measure its processor, not the group.
  if (cluster) await runTrials(cluster, trials, context, runs);
  await runTrials(undefined, cluster ? larger : [...trials, ...larger], context, runs);

  const { sent, handled, lost, outOfOrder, simulated } = principalOf(runs);
  const { top } = workload.planKeys;
  return {
    sent,
    handled,
    lost,
    outOfOrder,
    passed: !runs.some(breaksPromise),
    simulated,
    input: workload.name,
    settings,
    distinctKeys: workload.keys.distinct,
    keyless: workload.keys.missing,
    topKey: top ? { key: formatKey(top.bytes), records: top.records } : null,
    notes: workload.notes,
    runs,
  };
}
