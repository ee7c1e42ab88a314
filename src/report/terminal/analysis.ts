import { indexOfLargest, sum } from '../../analysis/numbers.js';
import type { CandidateReport, PlanLoadReport, PlanReport, Report } from '../../analysis/types.js';
import { formatCount, formatPercent, formatRate } from '../../analysis/wording.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import {
  assumptionRows,
  costSentence,
  RESIZE_WARNING,
  resizeSentence,
  SIZING_MODEL,
  verdictFirst,
} from '../sentences.js';
import { bullet, fittedTable, heading, loadBars, right } from './blocks.js';
import { candidateLines, comparisonLines, type Detail } from './candidates.js';
import { style } from './style.js';
import { paragraph, wrap } from './text.js';

/** With more named keys than this, only the verdict's gets bars. */
const MAX_KEYS_IN_FULL = 2;
const TRUST_PAINT = { good: style.green, fair: style.yellow, poor: style.red };

function verdictLines({ verdict }: Report): string[] {
  const headline = wrap(escapeInvisible(`Verdict: ${verdict.headline}`)).map(style.bold);
  return [...headline, ...verdict.reasons.flatMap((reason) => bullet(reason))];
}

function sampleLines({ sample, input }: Report): string[] {
  return [
    ...heading('Sample', sample.level, TRUST_PAINT[sample.level]),
    ...paragraph(`${input.name} (${input.format}): ${sample.summary}`),
    ...sample.cautions.flatMap((caution) => bullet(caution, style.yellow('!'))),
    ...sample.notes.flatMap((note) => bullet(note)),
  ];
}

/** The bars of a candidate are worked out from its keys. Where the topic is worse than that, its real load is shown too. */
function observedLines({ observed, candidates }: Report): string[] {
  if (!observed) return [];
  const misplaced = candidates.some(({ findings }) => findings.some(({ kind }) => kind === 'uneven-placement'));
  return [
    ...heading('Written with'),
    ...paragraph(observed.summary),
    ...(misplaced || observed.keylessPile
      ? ['', ...paragraph('Where the records are now:'), ...loadBars(observed.records)]
      : []),
  ];
}

function countLines(report: Report, chosen: CandidateReport): string[] {
  const { verdict, assumptions } = report;
  const rows = chosen.sweep.map(({ partitions, busiestShare, emptyPartitions, maxRate, keepsUp }) => [
    formatCount(partitions),
    formatPercent(busiestShare),
    formatCount(emptyPartitions),
    formatRate(maxRate),
    [
      keepsUp === false && style.yellow('too few'),
      partitions === assumptions.partitions.value && assumptions.partitions.origin !== 'assumed' && 'today',
      partitions === verdict.partitions && verdict.keepsUp !== false && style.green('recommended'),
    ]
      .filter(Boolean)
      .join(', '),
  ]);
  return [
    ...heading('Partition counts', `for ${chosen.key}`),
    ...fittedTable(
      [right('partitions'), right('busiest'), right('empty', 2), right('keeps up with', 1), { title: '' }],
      rows,
    ),
    ...paragraph(`${SIZING_MODEL} ${costSentence(report)}`),
  ];
}

function resizeLines({ verdict, records }: Report, chosen: CandidateReport): string[] {
  const resizes = [chosen.resize, verdict.resize?.to === chosen.resize?.to ? undefined : verdict.resize];
  const sentences = resizes.flatMap((resize) => (resize ? [resizeSentence(chosen, resize, records)] : []));
  return sentences.length > 0 ? [...heading('Resize'), ...paragraph([...sentences, RESIZE_WARNING].join(' '))] : [];
}

function planLines({ source, summary, order, before, after, noneHelps }: PlanReport): string[] {
  if (noneHelps) return [...heading('No plan'), ...paragraph(summary)];
  const everyLoad = [before, after].flatMap(({ topics }) => topics.flatMap(({ records }) => records));
  const scale = everyLoad[indexOfLargest(everyLoad)];
  const side = (title: string, { key, topics }: PlanLoadReport): string[] =>
    topics.flatMap(({ topic, records }) => [
      '',
      ...paragraph(`${title}: ${key}${topics.length > 1 ? `, in ${topic}` : ''}`),
      ...loadBars(records, { scale, total: sum(topics.map((each) => sum(each.records))) }),
    ]);
  return [
    ...heading(source === 'given' ? 'With the plan' : 'Recommended plan'),
    ...paragraph(`${summary} ${order}`),
    ...side('Before', before),
    ...side('After', after),
  ];
}

function closingLines({ assumptions, nextSteps }: Report): string[] {
  const rows = assumptionRows(assumptions).map(([what, value, ...rest]) => [what, value, ...rest.map(style.dim)]);
  const steps = nextSteps.flatMap(({ text, command }) => [
    ...bullet(text),
    ...(command ? [`      ${style.cyan(escapeInvisible(command))}`] : []),
  ]);
  return [
    ...heading('Based on'),
    ...fittedTable([{ title: '' }, { title: '' }, { title: '', spare: 1 }, { title: '', spare: 2 }], rows),
    ...(steps.length > 0 ? [...heading('Next'), ...steps] : []),
  ];
}

export interface LayoutOptions {
  /** The keys that the user named, as against those that keylane found. */
  readonly namedKeys: readonly string[];
  /** Shows every candidate in full. */
  readonly all?: boolean;
}

export function analysisLines(report: Report, { namedKeys, all }: LayoutOptions): string[] {
  const ordered = verdictFirst(report);
  const chosen = ordered.find(({ key }) => key === report.verdict.key);
  const detailOf = ({ key }: CandidateReport): Detail => {
    if (all || key === chosen?.key || key === '@key') return 'full';
    if (!namedKeys.includes(key)) return 'brief';
    return namedKeys.length <= MAX_KEYS_IN_FULL ? 'full' : 'advice';
  };
  const details = (candidate: CandidateReport): string[] => candidateLines(candidate, report, detailOf(candidate));
  const hasMore = ordered.some((candidate) => detailOf(candidate) !== 'full');
  return [
    ...verdictLines(report),
    ...sampleLines(report),
    ...observedLines(report),
    ...details(ordered[0]),
    ...comparisonLines(report),
    ...ordered.slice(1).flatMap(details),
    ...(hasMore ? ['', ...paragraph('Add --all to see every candidate in full.').map(style.dim)] : []),
    ...(chosen && (all || chosen.skew.level !== 'unknown') ? countLines(report, chosen) : []),
    ...(chosen ? resizeLines(report, chosen) : []),
    ...(report.plan ? planLines(report.plan) : []),
    ...closingLines(report),
  ];
}
