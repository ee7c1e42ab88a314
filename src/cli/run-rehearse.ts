import type { Cluster } from '../cluster/port.js';
import { KeylaneError } from '../errors.js';
import { readPlanFile } from '../partitioning/plan/file.js';
import { rehearse, shortestRunMs } from '../rehearsal/rehearse.js';
import { rehearsalLines, runTitle } from '../rehearsal/report.js';
import type { Rehearsal, RehearsalSettings } from '../rehearsal/types.js';
import { readWorkload, type Workload } from '../rehearsal/workload.js';
import { formatCount, formatDuration } from '../report/terminal/index.js';
import type { TrafficInfo } from '../traffic/types.js';
import { hasBrokers, withCluster } from './connection.js';
import { usageError } from './flags.js';
import { type InputFlags, withTraffic } from './input.js';
import { printJson, printLines, printNote } from './output.js';
import { startProgress } from './progress.js';

export interface RehearseFlags extends InputFlags, Omit<RehearsalSettings, 'key' | 'partitions' | 'plan'> {
  readonly key?: string;
  readonly partitions?: number;
  readonly withPlan?: string;
  readonly limit?: number;
  readonly inMemory?: boolean;
  readonly json?: boolean;
}

const LONG_RUN_MS = 120_000;
/** Heartbeats and empty fetches run on virtual time too. */
const LONG_SIMULATION_MS = 12 * 3_600_000;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Picks its fields by name, since the settings are printed and the flags may hold a password. */
function settingsOf(flags: RehearseFlags, traffic: TrafficInfo, plan: RehearsalSettings['plan']): RehearsalSettings {
  const { key = traffic.hasOwnKeys ? '@key' : undefined, partitions = traffic.partitions } = flags;
  const { partitioner, handlerMs, concurrency, consumers, rate, orderBy, maxBatch, batchRecordMs, resizeTo } = flags;
  if (key === undefined) throw usageError('Name the partition key with --key. "keylane analyze" helps to choose one.');
  if (partitions === undefined) throw usageError('Give the partition count with --partitions.');
  if (resizeTo === partitions) throw usageError(`--resize-to must differ from the count today, ${partitions}.`);
  return {
    key,
    partitions,
    partitioner,
    handlerMs,
    concurrency,
    consumers,
    rate,
    orderBy,
    maxBatch,
    batchRecordMs,
    plan,
    resizeTo,
  };
}

async function withProgress(
  workload: Workload,
  settings: RehearsalSettings,
  cluster?: Cluster,
  signal?: AbortSignal,
): Promise<Rehearsal> {
  const progress = startProgress();
  const total = formatCount(workload.sizes.length);
  return rehearse(workload, settings, {
    cluster,
    signal,
    onProgress: (run, handled) =>
      progress.update(() => `Rehearsing ${runTitle(run, settings)}: ${formatCount(handled)} of ${total} records`),
  }).finally(progress.stop);
}

/** The first signal ends the run and removes its scratch topics; a second one ends the process. */
async function onCluster(workload: Workload, settings: RehearsalSettings, cluster: Cluster): Promise<Rehearsal> {
  const stopping = new AbortController();
  const stop = (): void =>
    stopping.abort(
      new KeylaneError('The rehearsal was stopped, and its scratch topics are removed.', { code: 'STOPPED' }),
    );
  for (const signal of STOP_SIGNALS) process.once(signal, stop);
  try {
    return await withProgress(workload, settings, cluster, stopping.signal);
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
  }
}

export async function runRehearse(files: readonly string[], flags: RehearseFlags): Promise<void> {
  const plan = flags.withPlan === undefined ? undefined : await readPlanFile(flags.withPlan);
  const { settings, workload } = await withTraffic(files, flags, async (traffic, { onProgress }) => {
    const settings = settingsOf(flags, traffic, plan);
    return { settings, workload: await readWorkload(traffic, settings, flags.limit, onProgress) };
  });
  // With --topic the brokers are named for reading, and are likely the production ones.
  const isReal = hasBrokers(flags) && !flags.inMemory && flags.topic === undefined;
  const durationMs = shortestRunMs(workload, settings);
  if (durationMs > (isReal ? LONG_RUN_MS : LONG_SIMULATION_MS)) {
    const cost = isReal ? 'on a real cluster' : 'of virtual time, which is slow to simulate';
    printNote(`This takes at least ${formatDuration(durationMs)} ${cost}. --limit shortens it.`);
  }
  const rehearsal = await (isReal
    ? withCluster(flags, (cluster) => onCluster(workload, settings, cluster))
    : withProgress(workload, settings));
  if (flags.json) printJson(rehearsal);
  else printLines(rehearsalLines(rehearsal));
  if (!rehearsal.passed) process.exitCode = 1;
}
