import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { analyze } from '../analysis/analyze.js';
import type { AnalyzeOptions } from '../analysis/options.js';
import type { Recommendation } from '../analysis/recommend-plan.js';
import { FINDING_KINDS, type FindingKind, type Report } from '../analysis/types.js';
import { flagWords } from '../analysis/wording.js';
import type { Cluster } from '../cluster/port.js';
import { MAX_STREAM_LENGTH, topicNameProblem } from '../partitioning/plan/names.js';
import type { FailOnWord } from './commands/analyze.js';
import { connectionWords } from './connection.js';
import { usageError } from './flags.js';
import { type InputFlags, withTraffic } from './input.js';
import { printJson, printLines, printNote } from './output.js';
import { checkOutputFile, isReportPage, isSealedPlan, sealPlan } from './output-file.js';

const FINDING_EXIT_CODE = 3;

export interface AnalyzeFlags extends InputFlags, Omit<AnalyzeOptions, 'failOn' | 'withPlan'> {
  readonly key?: readonly string[];
  readonly all?: boolean;
  readonly json?: boolean;
  readonly html?: string;
  readonly plan?: string;
  readonly stream?: string;
  readonly withPlan?: string;
  readonly failOn?: readonly FailOnWord[];
}

function kindsOf(word: FailOnWord): readonly FindingKind[] {
  if (word === 'any') return FINDING_KINDS;
  return word === 'skew' ? ['hot-key', 'too-few-keys', 'collisions', 'uneven-placement'] : [word];
}

function checkFlags({ html, plan, stream, failOn, orderBy, consumers }: AnalyzeFlags): void {
  if (html !== undefined) checkOutputFile('--html', html, isReportPage);
  if (html && plan && resolve(html) === resolve(plan)) throw usageError('--html and --plan need a file each.');
  if (plan !== undefined) checkOutputFile('--plan', plan, isSealedPlan, ' To try a plan out, use --with-plan.');
  if (stream !== undefined) {
    if (plan === undefined)
      throw usageError('--stream names the plan that --plan writes. To read a topic, use --topic.');
    const problem = topicNameProblem(stream, MAX_STREAM_LENGTH);
    if (problem) throw usageError(`--stream cannot be "${stream}": ${problem}.`);
  }
  // A gate that could never close would pass for a check.
  if (failOn?.includes('splits-order') && orderBy === undefined)
    throw usageError('--fail-on splits-order needs --order-by.');
  if (failOn?.includes('idle-consumers') && !consumers) throw usageError('--fail-on idle-consumers needs --consumers.');
}

/** The registry's address is left out, since it may hold a password. */
function inputArguments(files: readonly string[], flags: AnalyzeFlags): string[] {
  const { topic, since, until, avroSchema, dateOrder, inputFormat } = flags;
  const repeated = {
    '--topic': topic,
    '--since': since,
    '--until': until,
    '--avro-schema': avroSchema,
    '--date-order': dateOrder,
    '--input-format': inputFormat,
  };
  return [...files, ...(topic ? connectionWords(flags) : []), ...flagWords(repeated)];
}

async function describeCluster(cluster: Cluster, topic: string): Promise<AnalyzeOptions['cluster']> {
  const [brokers, [info]] = await Promise.all([cluster.listBrokers(), cluster.describeTopics([topic])]);
  return info && { brokers: brokers.length, replication: info.partitions[0].replicas.length };
}

const planFiles = () => import('../partitioning/plan/file.js');

async function writePlan(path: string, { plan, comments }: Recommendation): Promise<void> {
  await writeFile(path, sealPlan((await planFiles()).formatPlan(plan, comments)));
}

function reportFailures(
  { failures = [], assumptions, candidates, observed }: Report,
  asked: readonly FailOnWord[],
): void {
  const unchecked = {
    'cannot-keep-up': !assumptions.rate && 'the rate is unknown. Give it with --rate',
    'moving-hotspot': !candidates.some(({ windows }) => windows) && 'the input has too few times to judge',
    'split-keys': !observed && 'the input names no partitions',
  };
  for (const [kind, reason] of Object.entries(unchecked)) {
    if (reason && asked.includes(kind as FindingKind)) printNote(`keylane: ${kind} was not checked: ${reason}.`);
  }
  for (const { kind, candidate, message } of failures) printNote(`keylane: ${kind} in ${candidate}. ${message}`);
}

export async function runAnalyze(files: readonly string[], flags: AnalyzeFlags): Promise<void> {
  checkFlags(flags);
  const options: AnalyzeOptions = {
    ...flags,
    keys: flags.key,
    failOn: flags.failOn?.flatMap(kindsOf),
    recommend: flags.plan === undefined ? undefined : { stream: flags.stream },
    planFile: flags.plan ?? flags.withPlan,
    withPlan: flags.withPlan === undefined ? undefined : await (await planFiles()).readPlanFile(flags.withPlan),
    inputArguments: inputArguments(files, flags),
  };
  const analysis = await withTraffic(files, flags, async (traffic, { onProgress, cluster }) =>
    analyze(traffic, {
      ...options,
      onProgress,
      cluster: cluster && (await describeCluster(cluster, flags.topic ?? '')),
    }),
  );
  const { report, recommendation } = analysis;
  if (recommendation && flags.plan && !report.plan?.noneHelps) await writePlan(flags.plan, recommendation);
  if (flags.html) await writeFile(flags.html, (await import('../report/html/index.js')).renderHtml(analysis));

  // Set before printing, which ends the process if the reader has left.
  if (report.failures?.length) process.exitCode = FINDING_EXIT_CODE;
  if (flags.json) printJson(report);
  else {
    const { analysisLines } = await import('../report/terminal/analysis.js');
    printLines(analysisLines(report, { namedKeys: flags.key ?? [], all: flags.all }));
  }
  if (flags.html) printNote(`keylane: wrote ${flags.html}.`);
  if (flags.failOn) reportFailures(report, flags.failOn);
}
