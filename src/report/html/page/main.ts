import type { PageData } from '../page-data.js';
import { chosenIn, find } from './dom.js';
import { drawHeatMap } from './heat-map.js';
import { drawLoad } from './load-chart.js';
import { drawSlider } from './slider.js';

const page: PageData = JSON.parse(find(document, '#data').textContent as string);
const details = find(document, '#details');
const panels = [...details.querySelectorAll<HTMLElement>('.panel')];

/** The controls hold all of the page's state, so one function draws whatever they say. */
function draw({ onlySlider = false } = {}): void {
  const index = chosenIn(details, 'candidate');
  const [panel, candidate] = [panels[index], page.candidates[index]];
  for (const each of panels) each.hidden = each !== panel;
  const load = panel.querySelector<HTMLElement>('[data-chart="load"]');
  if (!load) return;
  drawSlider(panel, candidate, page);
  if (onlySlider) return;

  const measure = chosenIn(panel, 'measure');
  const keys = candidate.hotKeys.map(({ label, partition, shares }) => ({ label, partition, share: shares[measure] }));
  drawLoad(load, candidate.loads[measure], { height: 240, measure: ['records', 'bytes'][measure], keys });
  const heatMap = candidate.heatMaps[chosenIn(panel, 'span')];
  if (heatMap) drawHeatMap(find(panel, '[data-chart="heat"]'), heatMap);
}

document.documentElement.classList.add('scripted');
draw();
details.addEventListener('input', ({ target }) => draw({ onlySlider: (target as HTMLInputElement).type !== 'radio' }));
// A browser puts the controls back as they were after a reload, and says nothing of it.
addEventListener('pageshow', () => draw());

let drawnWidth = details.clientWidth;
addEventListener('resize', () => {
  if (details.clientWidth === drawnWidth) return;
  drawnWidth = details.clientWidth;
  draw();
});
