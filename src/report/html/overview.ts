import { indexOfLargest, shareOf, sum } from '../../analysis/numbers.js';
import type { CandidateReport, PlanLoadReport, PlanReport, Report } from '../../analysis/types.js';
import { formatCount, formatPercent, plural, windowName } from '../../analysis/wording.js';
import { assumptionRows, needsCell, orderCell } from '../sentences.js';
import { barsOf } from './bars.js';
import { badge, bullets, type Content, html, type Markup, prose, type Tone, table } from './markup.js';

const TRUST_TONES = { good: 'good', fair: 'warn', poor: 'bad' } as const;
const SMALL_CHART_BARS = 64;
/** A plan may have a thousand tenants. */
const SHOWN_TOPICS = 8;

export function fact(name: string, value: Content): Markup {
  return html`<div><dt>${name}</dt><dd>${value}</dd></div>`;
}

/** Charts that stand side by side share `scale`, the share that fills the height. */
function smallChart(loads: readonly number[], scale: number, total = sum(loads)): Markup {
  const { shares } = barsOf(loads, SMALL_CHART_BARS, total);
  const busiest = indexOfLargest(shares);
  const bar = (share: number, index: number): Markup => {
    const isHot = index === busiest && share * total * loads.length > 1.5 * sum(loads);
    return html`<i class="${isHot && 'hot'}" style="height:${(shareOf(share, scale) * 100).toFixed(1)}%"></i>`;
  };
  const label = `Load on ${plural(loads.length, 'partition')}; the busiest has ${formatPercent(shares[busiest])}`;
  return html`<div class="small-chart" role="img" aria-label="${label}">${shares.map(bar)}</div>`;
}

export function verdictSection({ verdict, candidates, sample, input, observed }: Report): Markup {
  const chosen = candidates.find(({ key }) => key === verdict.key);
  const load = chosen?.sweep.find(({ partitions }) => partitions === verdict.partitions);
  return html`<section id="verdict" class="verdict">
    <div>
      <p class="eyebrow">Verdict</p>
      <h1>${verdict.headline}</h1>
      ${bullets(verdict.reasons)}
    </div>
    ${
      chosen &&
      html`<dl class="figures">
        ${fact('Key', html`<bdi>${chosen.key}</bdi>`)}
        ${fact('Partitions', formatCount(verdict.partitions))}
        ${load && fact('Busiest', formatPercent(load.busiestShare))}
        ${fact('Even share', formatPercent(1 / verdict.partitions))}
      </dl>`
    }
    <div class="sample">
      <p>${badge(`Sample: ${sample.level}`, TRUST_TONES[sample.level])} <bdi>${input.name}</bdi> (${input.format}): ${sample.summary}</p>
      ${bullets(sample.cautions, 'cautions')}
      ${bullets(sample.notes)}
      ${observed && html`<p>${badge('Written with')} ${observed.summary}</p>`}
    </div>
  </section>`;
}

function toneOf({ keepsOrder, summary }: CandidateReport): Tone {
  return keepsOrder === false ? 'bad' : summary === 'even' ? 'good' : 'warn';
}

export function candidatesSection(candidates: readonly CandidateReport[], report: Report): Markup {
  const scale = Math.max(...candidates.map(({ skew }) => skew.busiestShare));
  const isAlone = candidates.length === 1;
  const card = (candidate: CandidateReport): Markup => {
    const { key, distinct, sketched, missing, hotKeys, skew, windows, partitions, summary } = candidate;
    const isChosen = key === report.verdict.key;
    return html`<article class="card candidate ${isChosen && !isAlone && 'chosen'}">
      <header><h3><bdi>${key}</bdi></h3>${isChosen && !isAlone && badge('Verdict', 'good')}</header>
      <p class="summary ${toneOf(candidate)}">${summary}</p>
      ${smallChart(partitions.records, scale)}
      <dl class="facts">
        ${fact('Busiest partition', formatPercent(skew.busiestShare))}
        ${windows && fact(`In the median ${windowName(windows.windowMs)}`, formatPercent(windows.medianBusiestShare))}
        ${fact('Hottest key', formatPercent(hotKeys[0]?.share ?? 0))}
        ${fact('Keys', `${sketched ? 'about ' : ''}${formatCount(distinct)}`)}
        ${fact('Without a key', formatPercent(shareOf(missing, report.records)))}
        ${report.assumptions.rate?.origin === 'given' && fact('Partitions needed', needsCell(candidate))}
        ${fact(report.orderBy === undefined ? 'In order' : `Keeps ${report.orderBy} in order`, orderCell(candidate, report))}
      </dl>
    </article>`;
  };
  return html`<section id="candidates">
    <h2>${isAlone ? 'The key' : 'Candidates'}
      <small>on ${plural(report.assumptions.partitions.value, 'partition')}${!isAlone && ', drawn to one scale'}</small></h2>
    <div class="candidates">${candidates.map(card)}</div>
  </section>`;
}

export function planSection({ source, summary, order, before, after, noneHelps }: PlanReport): Markup {
  if (noneHelps) return html`<section id="plan"><h2>No plan</h2><p class="lead">${summary}</p></section>`;
  const scale = Math.max(before.busiestShare, after.busiestShare);
  const side = (title: string, { key, topics, busiestShare }: PlanLoadReport): Markup => {
    const total = sum(topics.map(({ records }) => sum(records)));
    return html`<article class="card">
      <h3>${title} <small><bdi>${key}</bdi>, busiest partition ${formatPercent(busiestShare)}</small></h3>
      ${topics.slice(0, SHOWN_TOPICS).map(({ topic, records }) => [smallChart(records, scale, total), topics.length > 1 && html`<p class="note">${topic}</p>`])}
      ${topics.length > SHOWN_TOPICS && html`<p class="note">and ${plural(topics.length - SHOWN_TOPICS, 'more topic')}</p>`}
    </article>`;
  };
  return html`<section id="plan">
    <h2>${source === 'given' ? 'With the plan' : 'Recommended plan'}</h2>
    <p class="lead">${summary} ${order}</p>
    <div class="pair">${side('Before', before)}${side('After', after)}</div>
  </section>`;
}

export function closingSection({ nextSteps, assumptions }: Report): Markup {
  const steps = nextSteps.map(
    ({ text, command }) => html`<li>${prose(text)}${command && html`<pre><code>${command}</code></pre>`}</li>`,
  );
  const rows = assumptionRows(assumptions).map(([what, value, origin, flag]) => [
    what,
    value,
    origin,
    html`<code>${flag}</code>`,
  ]);
  return html`<section id="next" class="pair">
    ${steps.length > 0 && html`<div><h2>Next</h2><ol class="card steps">${steps}</ol></div>`}
    <div><h2>Based on</h2><div class="card">${table('Assumptions', ['Setting', 'Value', 'Source', 'Flag'], rows)}</div></div>
  </section>`;
}
