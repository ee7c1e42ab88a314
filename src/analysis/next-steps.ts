import { DEFAULT_SCHEME } from '../partitioning/schemes.js';
import type { Setting, Study } from './candidate.js';
import { hasFinding } from './choice.js';
import type { NextStep, PlanReport, Verdict } from './types.js';
import { flagWords, listed, shellWord } from './wording.js';

const MAX_HINTED_FIELDS = 8;
/** A rehearsal of more takes minutes, and refuses a few times as many. */
const MAX_REHEARSED_RECORDS = 500_000;

/** A dump's report shows only its own key, so the reader may not know the names of the fields. */
function fieldHint({ counts: { input }, names }: Setting): string {
  // A field can be named after an id, as in a map of accounts.
  if (!input.hasOwnKeys || names.masked) return '';
  const fields = input.fields.filter(
    ({ name, kind }) => !name.startsWith('@') && (kind === 'text' || kind === 'integer'),
  );
  const shown = fields.slice(0, MAX_HINTED_FIELDS).map(({ name }) => name);
  return shown.length > 0
    ? ` The values have ${listed(shown)}${fields.length > shown.length ? ', among others' : ''}.`
    : '';
}

const planFileOf = (plan: PlanReport | undefined, { options }: Setting): string | undefined =>
  plan?.noneHelps ? undefined : options.planFile;

/** Beside a plan, rehearse takes the key and the count as today's. */
function rehearsalFlags(key: string, partitions: number, plan: PlanReport | undefined, setting: Setting): string[] {
  const planFile = planFileOf(plan, setting);
  const { orderBy, handlerMs } = setting.options;
  const scheme = setting.assumptions.partitioner.value;
  const today = planFile ? plan?.before : undefined;
  return flagWords({
    '--key': today?.key ?? key,
    '--partitions': today?.topics[0].records.length ?? partitions,
    '--partitioner': scheme === DEFAULT_SCHEME ? undefined : scheme,
    '--handler-ms': handlerMs,
    '--limit': setting.counts.records > MAX_REHEARSED_RECORDS ? MAX_REHEARSED_RECORDS : undefined,
    '--with-plan': planFile,
    '--order-by': planFile && orderBy,
  });
}

export function nextSteps(
  verdict: Verdict,
  studies: readonly Study[],
  plan: PlanReport | undefined,
  setting: Setting,
): NextStep[] {
  const { options, observed } = setting;
  const chosen = studies.find(({ report }) => report.key === verdict.key);
  if (!chosen) return [];
  const input = options.inputArguments ?? ['FILE'];
  const command = (name: string, ...flags: string[]): string =>
    ['keylane', name, ...input, ...flags].map(shellWord).join(' ');
  const steps: NextStep[] = [];
  if (observed?.keysInSeveralPartitions) {
    steps.push({ text: 'Find out why keys are in more than one partition.', command: command('audit') });
  }
  if (options.orderBy === undefined && !options.unordered) {
    steps.push({
      text: `Say what must stay in order with --order-by FIELD, or that nothing must with --unordered.${fieldHint(setting)}`,
    });
  }
  const unknown = [options.rate === undefined && '--rate', options.handlerMs === undefined && '--handler-ms'];
  const flags = unknown.filter((flag) => flag !== false);
  if (flags.length > 0) steps.push({ text: `Size the count for your own system with ${listed(flags)}.` });
  const needsPlan = chosen.report.suggested || verdict.resize || hasFinding(chosen, 'hot-key');
  if (needsPlan && options.recommend === undefined && options.withPlan === undefined) {
    steps.push({ text: 'Add --plan plan.yaml to write this change as a plan, and see the load before and after.' });
  }
  steps.push({
    text: 'Run this traffic through a producer and a consumer, with the order checked.',
    command: command('rehearse', ...rehearsalFlags(chosen.report.key, verdict.partitions, plan, setting)),
  });
  const planFile = planFileOf(plan, setting);
  if (planFile && options.recommend) {
    steps.push({
      text: 'The plan is written. See what it would do to your cluster.',
      command: `keylane apply ${shellWord(planFile)} --dry-run`,
    });
  }
  return steps;
}
