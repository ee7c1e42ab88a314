import { style } from './style.js';
import { displayWidth, pad } from './text.js';

export interface Column {
  readonly title: string;
  readonly align?: 'left' | 'right';
}

export const right = (title: string): Column => ({ title, align: 'right' });

/** Aligned lines, under a heading unless every title is empty. Cells may be coloured, and must already be safe. */
export function table(
  columns: readonly (Column | string)[],
  rows: readonly (readonly string[])[],
  indent = '  ',
): string[] {
  const layout = columns.map((column): Column => (typeof column === 'string' ? { title: column } : column));
  const widths = layout.map(({ title }, index) =>
    rows.reduce((widest, row) => Math.max(widest, displayWidth(row[index] ?? '')), displayWidth(title)),
  );
  const line = (cells: readonly string[]): string =>
    (indent + layout.map(({ align }, index) => pad(cells[index] ?? '', widths[index], align)).join('  ')).trimEnd();
  const titles = layout.map(({ title }) => title);
  return [...(titles.some(Boolean) ? [style.dim(line(titles))] : []), ...rows.map(line)];
}

const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

/** A bar that fills `fraction` of `width` columns. Anything above zero is visible. */
export function bar(fraction: number, width: number): string {
  if (!(fraction > 0)) return '';
  const eighths = Math.max(1, Math.round(Math.min(1, fraction) * width * 8));
  return '█'.repeat(eighths >> 3) + EIGHTHS[eighths & 7];
}
