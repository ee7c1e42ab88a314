import { formatCount, formatPercent, plural } from '../../../analysis/wording.js';
import { messageOf } from '../../../errors.js';
import { encodeKey, type KeyEncoding } from '../../../partitioning/key-encodings.js';
import { partitionFor } from '../../../partitioning/partition-for.js';
import type { CandidateData, PageData, Stop } from '../page-data.js';
import { find } from './dom.js';
import { drawLoad, SIDE_MARGINS } from './load-chart.js';

const DOT_PITCH = 13;

/** The dots are kept from one count to the next, so that the style sheet can slide them. */
function placeDots(landing: HTMLElement, labels: readonly string[], { places, moves, perBar, shares }: Stop): void {
  while (landing.children.length < labels.length) landing.append(document.createElement('i'));
  const barWidth = (landing.clientWidth - SIDE_MARGINS.marginLeft - SIDE_MARGINS.marginRight) / shares.length;
  const perRow = Math.max(1, Math.floor((barWidth * 0.8) / DOT_PITCH));
  const bars = places.map((place) => Math.floor(place / perBar));
  bars.forEach((bar, index) => {
    const together = bars.filter((other) => other === bar).length;
    const turn = bars.slice(0, index).filter((other) => other === bar).length;
    const across = (turn % perRow) - (Math.min(perRow, together) - 1) / 2;
    const pitch = Math.min(DOT_PITCH, landing.clientHeight / (Math.ceil(together / perRow) + 1));
    const dot = landing.children[index] as HTMLElement;
    dot.title = labels[index];
    dot.className = moves[index] ? 'moves' : 'stays';
    dot.style.left = `${SIDE_MARGINS.marginLeft + (bar + 0.5) * barWidth + across * DOT_PITCH}px`;
    dot.style.bottom = `${Math.floor(turn / perRow) * pitch}px`;
  });
}

function whereItGoes(text: string, encoding: KeyEncoding, count: number, { today, partitioner }: PageData): string {
  if (text === '')
    return `Keys are placed by the ${partitioner} partitioner. Join the parts of a composite key with |.`;
  try {
    const key = encodeKey(text, encoding);
    const [now, then] = [today, count].map((partitions) => partitionFor(key, partitions, partitioner));
    const atToday = `Partition ${now} of ${formatCount(today)}.`;
    if (count === today) return atToday;
    return `${atToday} With ${plural(count, 'partition')} it ${now === then ? 'stays there' : `moves to partition ${then}`}.`;
  } catch (error) {
    return messageOf(error);
  }
}

export function drawSlider(panel: HTMLElement, { stops, followed, hotKeys }: CandidateData, page: PageData): void {
  const slider = find<HTMLInputElement>(panel, 'input[type="range"]');
  const stop = stops[slider.valueAsNumber];
  slider.setAttribute(
    'aria-valuetext',
    `${plural(stop.partitions, 'partition')}, busiest ${formatPercent(stop.busiestShare)}`,
  );
  const figures = {
    partitions: formatCount(stop.partitions),
    busiest: formatPercent(stop.busiestShare),
    empty: formatCount(stop.emptyPartitions),
    keysMoved: formatPercent(stop.keysMoved),
    recordsMoved: formatPercent(stop.recordsMoved),
  };
  for (const [name, text] of Object.entries(figures)) find(panel, `[data-figure="${name}"]`).textContent = text;
  const keys = hotKeys.flatMap(({ label, shares: [share] }) => {
    const partition = stop.places[followed.indexOf(label)];
    return partition === undefined ? [] : [{ label, share, partition }];
  });
  drawLoad(find(panel, '[data-chart="stop"]'), stop, { height: 190, measure: 'records', keys, isRanked: page.masked });
  placeDots(find(panel, '.landing'), followed, stop);

  const { value: text } = find<HTMLInputElement>(panel, '[name="key"]');
  const encoding = find<HTMLSelectElement>(panel, '[name="encoding"]').value as KeyEncoding;
  find(panel, 'output').textContent = whereItGoes(text, encoding, stop.partitions, page);
}
