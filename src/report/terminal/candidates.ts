import { findingTitle } from '../../analysis/findings.js';
import { indexOfLargest, shareOf } from '../../analysis/numbers.js';
import type { CandidateReport, Finding, Report } from '../../analysis/types.js';
import { formatCount, formatPercent, plural } from '../../analysis/wording.js';
import { escapeInvisible } from '../../partitioning/key-text.js';
import {
  needsCell,
  orderCell,
  resizeSentence,
  verdictFirst,
  windowSentence,
  worstWindowSentence,
} from '../sentences.js';
import { advice, bullet, type FittedColumn, fittedTable, heading, loadBars, right } from './blocks.js';
import { style, terminalWidth } from './style.js';
import { paragraph, truncate } from './text.js';

const SHOWN_HOT_KEYS = 5;
const HEIGHTS = '▁▂▃▄▅▆▇█';
const MAX_STRIP_PARTITIONS = 16;

/** `full` has the hottest keys and the bars, `advice` the findings with their fixes, and `brief` the two gravest. */
export type Detail = 'full' | 'advice' | 'brief';

function findingLines(finding: Finding, index: number, all: readonly Finding[]): string[] {
  const { message, fix, givesUp } = finding;
  const isRepeat = all[index - 1]?.fix === fix;
  return advice(findingTitle(finding), message, isRepeat ? { Fix: 'As above.' } : { Fix: fix, 'Gives up': givesUp });
}

function hotKeyLines({ hotKeys }: CandidateReport): string[] {
  const rows = hotKeys
    .slice(0, SHOWN_HOT_KEYS)
    .map(({ label, records, share, byteShare, partition }) => [
      truncate(label, Math.min(44, terminalWidth() - 22)),
      formatCount(records),
      formatPercent(share),
      formatPercent(byteShare),
      String(partition ?? 'any'),
    ]);
  const figures = [right('records', 1), right('share'), right('of bytes', 2), right('partition')];
  return fittedTable([{ title: 'hottest keys' }, ...figures], rows);
}

function barLines({ partitions, hotKeys }: CandidateReport): string[] {
  const notable = hotKeys.filter(({ share }) => share >= 0.2 / partitions.count);
  const note = (partition: number): string =>
    notable
      .filter((key) => key.partition === partition)
      .map(({ label }) => label)
      .join(', ');
  return loadBars(partitions.records, { note });
}

function adviceLines(candidate: CandidateReport, detail: Detail): string[] {
  if (detail !== 'brief') return candidate.findings.flatMap(findingLines);
  return candidate.findings.slice(0, 2).flatMap(({ message }) => bullet(message, style.yellow('!')));
}

export function candidateLines(candidate: CandidateReport, report: Report, detail: Detail): string[] {
  const { key, distinct, missing, sketched, windows, resize } = candidate;
  const inFull = detail === 'full' && distinct > 0;
  const showsResize = resize && distinct > 0 && detail !== 'brief' && key !== report.verdict.key;
  const blocks = [
    inFull ? hotKeyLines(candidate) : [],
    inFull ? barLines(candidate) : [],
    inFull && windows ? paragraph((windows.movingHotspot ? worstWindowSentence : windowSentence)(windows)) : [],
    [
      ...adviceLines(candidate, detail),
      ...(showsResize ? paragraph(resizeSentence(candidate, resize, report.records)) : []),
    ],
  ].filter((block) => block.length > 0);
  if (blocks.length === 0) return [];
  const keyless = missing > 0 ? `, and ${plural(missing, 'record')} without one` : '';
  return [
    ...heading(key, `${sketched ? 'about ' : ''}${plural(distinct, 'key')}${keyless}`),
    ...blocks.flatMap((block, index) => (index > 0 ? ['', ...block] : block)),
  ];
}

/** One character for each partition, against the busiest. */
function loadStrip({ partitions: { records } }: CandidateReport): string {
  const most = records[indexOfLargest(records)];
  return records.map((load) => (load === 0 ? '·' : HEIGHTS[Math.ceil((load / most) * HEIGHTS.length) - 1])).join('');
}

type ComparedColumn = FittedColumn & { readonly cell: (candidate: CandidateReport) => string };

function comparedColumns(report: Report): ComparedColumn[] {
  const { orderBy, verdict, records, assumptions } = report;
  const name = ({ key }: CandidateReport): string => {
    const shown = truncate(escapeInvisible(key), Math.min(30, Math.floor(terminalWidth() / 3)));
    return key === verdict.key ? style.green(shown) : shown;
  };
  const summary = ({ summary: text }: CandidateReport): string => truncate(text, Math.floor(terminalWidth() / 3));
  const columns: (ComparedColumn | false)[] = [
    { title: 'key', cell: name },
    { ...right('keys', 3), cell: ({ distinct }) => formatCount(distinct) },
    { ...right('missing', 4), cell: ({ missing }) => formatPercent(shareOf(missing, records)) },
    { ...right('top key', 6), cell: ({ hotKeys }) => formatPercent(hotKeys[0]?.share ?? 0) },
    { ...right('busiest'), cell: ({ skew }) => formatPercent(skew.busiestShare) },
    assumptions.partitions.value <= MAX_STRIP_PARTITIONS && {
      title: 'load',
      spare: 5,
      cell: (candidate) => style.cyan(loadStrip(candidate)),
    },
    assumptions.rate?.origin === 'given' && { ...right('needs', 2), cell: needsCell },
    orderBy !== undefined && { title: 'in order', cell: (candidate) => orderCell(candidate, report) },
    { title: '', spare: 1, cell: summary },
  ];
  return columns.filter((column) => column !== false);
}

export function comparisonLines(report: Report): string[] {
  if (report.candidates.length < 2) return [];
  const columns = comparedColumns(report);
  const rows = verdictFirst(report).map((candidate) => columns.map(({ cell }) => cell(candidate)));
  const order = report.orderBy === undefined ? '; each key keeps only its own records in order' : '';
  return [
    ...heading('Candidates', `on ${plural(report.assumptions.partitions.value, 'partition')}${order}`),
    ...fittedTable(columns, rows),
  ];
}
