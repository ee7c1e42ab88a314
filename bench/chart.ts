import { type Row, times } from './row.js';

const LABEL_WIDTH = 500;
const PLOT_WIDTH = 380;
const ROW_HEIGHT = 24;
const TOP = 56;

const asText = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

/** Bars from 1× on a logarithmic scale: to the right where keylane is ahead, to the left where a peer is. */
export function barChart(bars: readonly NonNullable<Row['bar']>[]): string {
  const low = Math.log10(Math.min(0.7, ...bars.map((bar) => bar.times)));
  const high = Math.log10(Math.max(10, ...bars.map((bar) => bar.times)));
  const x = (ratio: number): number =>
    Math.round(LABEL_WIDTH + ((Math.log10(ratio) - low) / (high - low)) * PLOT_WIDTH);
  const bottom = TOP + bars.length * ROW_HEIGHT;
  const ticks = [1, 2, 10, 100, 1000]
    .filter((tick) => Math.log10(tick) <= high)
    .map(
      (tick) =>
        `<path d="M${x(tick)} ${TOP - 6}V${bottom}" stroke="${tick === 1 ? '#57606a' : '#d8dee4'}"/>` +
        `<text x="${x(tick)}" y="${TOP - 12}" text-anchor="middle" fill="#57606a">${tick}×</text>`,
    );
  const rows = bars.map(({ label, times: ratio }, index) => {
    const y = TOP + index * ROW_HEIGHT;
    const [left, right] = [x(Math.min(1, ratio)), x(Math.max(1, ratio))];
    return (
      `<text x="${LABEL_WIDTH - 10}" y="${y + 15}" text-anchor="end">${asText(label)}</text>` +
      `<rect x="${left}" y="${y + 3}" width="${Math.max(1, right - left)}" height="16" fill="${ratio < 1 ? '#bc4c00' : '#0969da'}"/>` +
      `<text x="${right + 6}" y="${y + 15}">${times(ratio)}</text>`
    );
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${LABEL_WIDTH + PLOT_WIDTH + 70} ${bottom + 12}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328" role="img">`,
    '<title>How many times better keylane does than each peer</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="12" y="22" font-size="15" font-weight="bold">How many times better keylane does than each peer</text>',
    ...ticks,
    ...rows,
    '</svg>\n',
  ].join('\n');
}
