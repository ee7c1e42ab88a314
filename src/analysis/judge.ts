import { KeylaneError } from '../errors.js';
import { schemeNamed } from '../partitioning/schemes.js';
import { type Setting, type Study, studyCandidate } from './candidate.js';
import { type Choice, choose } from './choice.js';
import type { TrafficCounts } from './counting/types.js';
import type { EvictedLoads } from './hashed-keys.js';
import { KeyNames } from './key-names.js';
import { KeySpread } from './key-spread.js';
import { nextSteps } from './next-steps.js';
import { observe } from './observed.js';
import { type AnalyzeOptions, settleAssumptions } from './options.js';
import { comparePlan, type PlanLoad, planFindings } from './plan-load.js';
import { type Recommendation, recommendPlan, whyNoPlanHelps } from './recommend-plan.js';
import { judgeSample } from './sample-trust.js';
import { timeWindows } from './time-windows.js';
import type { Finding, Report, Verdict } from './types.js';
import { verdictFor } from './verdict.js';

export interface Analysis {
  readonly report: Report;
  /** One for each of the report's candidates. */
  readonly studies: readonly Study[];
  readonly setting: Setting;
  readonly recommendation?: Recommendation;
}

/** What one pass over the input gave. */
export interface Reading {
  readonly counts: TrafficCounts;
  /** The first so many candidates are reported. The rest were counted in case none of those will do. */
  readonly reported: number;
  /** By candidate. */
  readonly evicted?: readonly EvictedLoads[];
  /** The load under the user's plan, and the candidate that is its key. */
  readonly planned?: { readonly load: PlanLoad; readonly candidate: number };
}

function settingFor(counts: TrafficCounts, options: AnalyzeOptions): Setting {
  const { input, sample, records } = counts;
  const windows = counts.time && timeWindows(sample, records);
  const observed = counts.observed?.[0] && observe(counts.observed[0], input.partitions ?? options.partitions);
  const measured = {
    partitions: input.partitions,
    observed,
    rate: windows && counts.arrivals.peakRate(windows.widthMs),
  };
  const names = new KeyNames(options.mask ?? false);
  return { counts, options, assumptions: settleAssumptions(options, measured), names, windows, observed };
}

/** The keys that the user runs or has in mind, as against those that keylane found. */
function ownKeys(given: readonly Study[], { options }: Setting): readonly Study[] {
  return options.keys?.length ? given : given.filter(({ report }) => report.key === '@key');
}

function planAdvice({ chosen, replaced }: Choice, given: readonly Study[], verdict: Verdict, setting: Setting) {
  if (!chosen) throw new KeylaneError(`No plan can be made. ${verdict.reasons[0]}`, { code: 'NO_KEY' });
  const { plan, comments, load } = recommendPlan(chosen, verdict, setting);
  if (setting.names.masked && Object.keys({ ...plan.tenants, ...plan.salt }).length > 0) {
    throw new KeylaneError(
      'The plan has to name its hot keys, which --mask forbids, so nothing was written. Write the plan in a run without --mask.',
      { code: 'PLAN_NAMES_KEYS' },
    );
  }
  const before = replaced ?? ownKeys(given, setting)[0] ?? chosen;
  const report = comparePlan('recommended', load, { before, after: chosen }, setting);
  const summary =
    before === chosen && ownKeys(given, setting).includes(chosen) && whyNoPlanHelps(plan, chosen, setting);
  if (summary) return { report: { ...report, summary, noneHelps: true as const }, recommendation: { plan, comments } };
  const header = `Recommended by keylane analyze for ${setting.counts.input.name}.\n${report.summary}\n${report.order}`;
  return { report, recommendation: { plan, comments: { ...comments, header } } };
}

/** A better key that keylane suggests must not let the user's own pass. */
function findingsToGate(given: readonly Study[], { chosen }: Choice, setting: Setting): Finding[] {
  const own = ownKeys(given, setting);
  return (own.length > 0 ? own : chosen ? [chosen] : given).flatMap(({ report }) => report.findings);
}

/** From counts to findings to a verdict. */
export function judge({ counts, reported, evicted, planned }: Reading, options: AnalyzeOptions): Analysis {
  const setting = settingFor(counts, options);
  const scheme = schemeNamed(setting.assumptions.partitioner.value);
  const study = (index: number): Study =>
    studyCandidate(new KeySpread(counts.candidates[index], scheme, evicted?.[index]), setting);
  const given = Array.from({ length: reported }, (_, index) => study(index));
  const fallback = (key: string): Study | undefined => {
    const index = counts.candidates.findIndex(({ name }) => name === key);
    return index < reported ? undefined : study(index);
  };
  const choice = choose(given, fallback, setting);
  const { chosen } = choice;
  const studies =
    chosen && !given.includes(chosen)
      ? [...given, { ...chosen, report: { ...chosen.report, suggested: true } }]
      : given;
  const sample = judgeSample(studies, chosen, setting);
  const verdict = verdictFor(choice, given, sample, setting);
  const advice = options.recommend && planAdvice(choice, given, verdict, setting);
  const plan = planned
    ? comparePlan('given', planned.load, { before: given[0], after: given[planned.candidate] }, setting)
    : advice?.report;
  const gated = planned
    ? planFindings(planned.load, given[planned.candidate], setting)
    : findingsToGate(given, choice, setting);
  const report: Report = {
    formatVersion: 1,
    input: { name: counts.input.name, format: counts.input.format },
    records: counts.records,
    bytes: counts.bytes,
    masked: setting.names.masked,
    orderBy: options.orderBy,
    verdict,
    assumptions: setting.assumptions,
    sample,
    observed: setting.observed,
    candidates: studies.map((each) => each.report),
    plan,
    nextSteps: nextSteps(verdict, studies, plan, setting),
    failures: options.failOn && gated.filter(({ kind }) => options.failOn?.includes(kind)),
  };
  return { report, studies, setting, recommendation: advice?.recommendation };
}
