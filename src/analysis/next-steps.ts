import type { Setting, Study } from './candidate.js';
import { hasFinding } from './choice.js';
import type { NextStep, Verdict } from './types.js';
import { shellWord } from './wording.js';

export function nextSteps(
  verdict: Verdict,
  studies: readonly Study[],
  { options, assumptions, observed }: Setting,
): NextStep[] {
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
      text: 'Say what must stay in order with --order-by FIELD, or that nothing must with --unordered.',
    });
  }
  if (assumptions.rate?.origin !== 'given' || assumptions.handlerMs.origin !== 'given') {
    steps.push({ text: 'Size the count for your own peak with --rate and --handler-ms.' });
  }
  const needsPlan = chosen.report.suggested || verdict.resize || hasFinding(chosen, 'hot-key');
  if (needsPlan && options.recommend === undefined && options.withPlan === undefined) {
    steps.push({ text: 'Add --plan plan.yaml to write this change as a plan, and see the load before and after.' });
  }
  if (!input.includes('--topic')) {
    const handler = options.handlerMs === undefined ? [] : ['--handler-ms', String(options.handlerMs)];
    steps.push({
      text: 'Run this traffic through a producer and a consumer, with the order checked.',
      command: command('rehearse', '--key', chosen.report.key, '--partitions', String(verdict.partitions), ...handler),
    });
  }
  return steps;
}
