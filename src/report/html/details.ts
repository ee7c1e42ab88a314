import { findingTitle } from '../../analysis/findings.js';
import type { CandidateReport, Finding, Report } from '../../analysis/types.js';
import { formatCount, formatPercent, formatRate, windowName } from '../../analysis/wording.js';
import { KEY_ENCODINGS } from '../../partitioning/key-encodings.js';
import { costSentence, RESIZE_WARNING, resizeSentence, SIZING_MODEL, windowSentence } from '../sentences.js';
import { badge, type Content, html, type Markup, prose, switcher, table } from './markup.js';
import { fact } from './overview.js';
import type { CandidateData } from './page-data.js';

const SHOWN_HOT_KEYS = 5;

/** The script draws into it, and the arrow keys read it out below. */
function chart(kind: string, label: string): Markup {
  return html`<figure class="needs-script">
    <div class="chart" data-chart="${kind}" tabindex="0" role="application" aria-label="${label}. Use the arrow keys to read it."></div>
    <figcaption aria-live="polite"></figcaption>
  </figure>`;
}

function findingCard(finding: Finding): Markup {
  return html`<article class="card finding">
    <h3>${findingTitle(finding)}</h3>
    <p>${finding.message}</p>
    <dl>${fact('Fix', prose(finding.fix))}${fact('Gives up', finding.givesUp)}</dl>
  </article>`;
}

function loadCard({ hotKeys }: CandidateReport, data: CandidateData, index: number): Markup {
  const rows = hotKeys.slice(0, SHOWN_HOT_KEYS).map(({ label, records, share, byteShare, partition }) => {
    const colour = data.hotKeys.findIndex((drawn) => drawn.label === label);
    return [
      html`<span class="swatch ${colour >= 0 && `key-${colour}`}"></span><bdi class="key">${label}</bdi>`,
      formatPercent(share),
      partition ?? 'any',
      formatCount(records),
      formatPercent(byteShare),
    ];
  });
  return html`<article class="card">
    <header><h3>Load per partition</h3>${switcher(`measure-${index}`, 'Measure', ['Records', 'Bytes'])}</header>
    ${chart('load', 'Load per partition')}
    ${table('Hottest keys', ['Hottest keys', 'Share', 'Partition', 'Records', 'Of bytes'], rows, [1, 2, 3, 4])}
  </article>`;
}

function timeCard({ windows }: CandidateReport, { heatMaps }: CandidateData, index: number): Markup {
  if (!windows) {
    return html`<article class="card"><h3>Load over time</h3>
      <p class="note">There are too few timed records to look for moving hotspots. <code>--time FIELD</code> names the field that holds the time.</p>
    </article>`;
  }
  const spans = [`Around the worst ${windowName(windows.windowMs)}`, 'Whole sample'];
  return html`<article class="card">
    <header><h3>Load over time ${windows.movingHotspot && badge('moving hotspot', 'warn')}</h3>
      ${heatMaps.length > 1 && switcher(`span-${index}`, 'Time span', spans)}</header>
    <p class="lead">${windowSentence(windows)}</p>
    ${chart('heat', 'Heat map of partitions by time')}
  </article>`;
}

function countsCard(candidate: CandidateReport, report: Report): Markup {
  const { verdict, assumptions } = report;
  const isChosen = candidate.key === verdict.key;
  const rows = candidate.sweep.map(({ partitions, busiestShare, emptyPartitions, maxRate, keepsUp }) => [
    formatCount(partitions),
    formatPercent(busiestShare),
    formatCount(emptyPartitions),
    formatRate(maxRate),
    [
      partitions === assumptions.partitions.value && assumptions.partitions.origin !== 'assumed' && badge('today'),
      keepsUp === false && badge('falls behind', 'warn'),
      isChosen && partitions === verdict.partitions && verdict.keepsUp !== false && badge('recommended', 'good'),
    ],
  ]);
  const resize = (isChosen ? verdict.resize : undefined) ?? candidate.resize;
  return html`<article class="card counts">
    <h3>Partition counts</h3>
    <div class="pair">
      ${table('Partition counts', ['Partitions', 'Busiest', 'Empty', 'Keeps up with', 'Note'], rows, [0, 1, 2, 3])}
      <div class="note">
        <p>${SIZING_MODEL}</p>
        ${isChosen && html`<p>${costSentence(report)}</p>`}
        ${resize && html`<p>${resizeSentence(candidate, resize, report.records)}</p>`}
        <p>${RESIZE_WARNING}</p>
      </div>
    </div>
  </article>`;
}

function sliderCard({ stops }: CandidateData, { assumptions, masked }: Report, index: number): Markup {
  const today = stops.findIndex(({ partitions }) => partitions === assumptions.partitions.value);
  const figure = (name: string, field: string): Markup => fact(name, html`<span data-figure="${field}"></span>`);
  return html`<article class="card needs-script">
    <h3>Try another count</h3>
    <div class="slider">
      <label for="count-${index}">Partitions</label>
      <input id="count-${index}" type="range" min="0" max="${stops.length - 1}" value="${today}" autocomplete="off">
      <strong data-figure="partitions"></strong>
    </div>
    <dl class="figures inline">
      ${figure('Busiest partition', 'busiest')}${figure('Empty partitions', 'empty')}
      ${figure('Keys that move', 'keysMoved')}${figure('Records that move', 'recordsMoved')}
    </dl>
    <p class="note legend">The heaviest keys:
      <span><span class="swatch stays"></span>stays where it is today</span>
      <span><span class="swatch moves"></span>moves</span>
      ${masked && 'Keys are masked, so partitions are ranked by load and not numbered.'}</p>
    <div class="landing" aria-hidden="true"></div>
    ${chart('stop', 'Load at the chosen count')}
    <div class="locate">
      <label>Where does a key go? <input type="text" name="key" placeholder="Type a key" maxlength="10000" autocomplete="off" autocapitalize="off" spellcheck="false"></label>
      <label>Written as <select name="encoding">${KEY_ENCODINGS.map((name) => html`<option>${name}</option>`)}</select></label>
      <output aria-live="polite"></output>
    </div>
  </article>`;
}

export function detailsSection(
  candidates: readonly CandidateReport[],
  data: readonly CandidateData[],
  report: Report,
): Markup {
  const panel = (candidate: CandidateReport, index: number): Markup => {
    const { distinct, findings, key } = candidate;
    const ifKeyed = (...cards: Markup[]): Content => distinct > 0 && cards;
    return html`<div class="panel" data-candidate="${index}">
      <h2 class="without-script"><bdi>${key}</bdi></h2>
      ${ifKeyed(loadCard(candidate, data[index], index))}
      ${findings.length > 0 && html`<div class="findings">${findings.map(findingCard)}</div>`}
      ${ifKeyed(timeCard(candidate, data[index], index), sliderCard(data[index], report, index), countsCard(candidate, report))}
    </div>`;
  };
  return html`<section id="details">
    <header class="picker needs-script"><h2>In detail</h2>${switcher(
      'candidate',
      'Candidate key',
      candidates.map(({ key }) => key),
    )}</header>
    ${candidates.map(panel)}
  </section>`;
}
