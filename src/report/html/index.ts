import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Analysis } from '../../analysis/analyze.js';
import type { Study } from '../../analysis/candidate.js';
import { plural } from '../../analysis/wording.js';
import { verdictFirst } from '../sentences.js';
import { barsOf, rounded } from './bars.js';
import { detailsSection } from './details.js';
import { heatMapsOf } from './heat-maps.js';
import { badge, html } from './markup.js';
import { candidatesSection, closingSection, planSection, verdictSection } from './overview.js';
import type { CandidateData, PageData } from './page-data.js';
import { stopsOf } from './slider-stops.js';

const FOLLOWED_KEYS = 40;
/** The style sheet has a colour for each. */
const COLOURED_KEYS = 5;

/** The build bundles these. The path holds from src as well as from dist. */
const readBundled = (name: string): string =>
  readFileSync(new URL(`../../../dist/report/html/${name}`, import.meta.url), 'utf8');

function candidateData(study: Study, { report, setting }: Analysis): CandidateData {
  const { spread, report: own } = study;
  const today = own.partitions.count;
  const followed = spread.heaviest(FOLLOWED_KEYS).filter((id) => spread.hashed.partitionOf(id, today) >= 0);
  const hotKeys = own.hotKeys.slice(0, COLOURED_KEYS).flatMap(({ label, partition, share, byteShare }) => {
    const isVisible = partition !== null && Math.max(share, byteShare) >= 0.1 / today;
    return isVisible ? [{ label, partition, shares: [rounded(share), rounded(byteShare)] as const }] : [];
  });
  return {
    loads: [barsOf(own.partitions.records), barsOf(own.partitionBytes)],
    hotKeys,
    heatMaps: heatMapsOf(study, setting.windows),
    followed: followed.map((id) => setting.names.label(spread.key(id))),
    stops: stopsOf(study, followed, report),
  };
}

/** The whole report as one page, which loads nothing and sends nothing. */
export function renderHtml(analysis: Analysis): string {
  const { report, studies } = analysis;
  const candidates = verdictFirst(report);
  const data: PageData = {
    partitioner: report.assumptions.partitioner.value,
    today: report.assumptions.partitions.value,
    masked: report.masked,
    candidates: candidates.map((each) => candidateData(studies[report.candidates.indexOf(each)], analysis)),
  };
  const script = readBundled('page.js');
  const digest = createHash('sha256').update(script).digest('base64');
  const head = html`<meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${digest}'">
    <title>Partition keys of ${report.input.name} · keylane</title>`;
  const body = html`<header class="masthead">
      <span class="brand"><span class="mark" aria-hidden="true"><i></i><i></i><i></i></span>keylane</span>
      <span class="note"><bdi>${report.input.name}</bdi> · ${plural(report.records, 'record')} ${report.masked && badge('keys masked')}</span>
    </header>
    <main>
      ${verdictSection(report)}
      ${candidatesSection(candidates, report)}
      ${detailsSection(candidates, data.candidates, report)}
      ${report.plan && planSection(report.plan)}
      ${closingSection(report)}
    </main>
    <footer class="note">Made by <code>keylane analyze</code>. This file works offline and sends nothing.
      ${report.masked ? 'Key values are masked.' : html`It names the heaviest keys; <code>--mask</code> hides them.`}</footer>`;
  // Inside a script element, only "<" can end the data early.
  const json = JSON.stringify(data).replaceAll('<', '\\u003c');
  return `<!doctype html>
<html lang="en">
<head>
${head.source}
<style>${readBundled('page.css')}</style>
</head>
<body>
${body.source}
<script type="application/json" id="data">${json}</script>
<script>${script}</script>
</body>
</html>
`;
}
