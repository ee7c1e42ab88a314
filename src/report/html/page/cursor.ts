import { find } from './dom.js';

/** A chart as columns and rows of equal size, inside margins. */
export interface Grid {
  readonly columns: number;
  readonly rows: number;
  readonly margins: { marginTop: number; marginRight: number; marginBottom: number; marginLeft: number };
  /** Where the cursor starts, as [column, row]. */
  readonly start: readonly [number, number];
  describe(column: number, row: number): string;
}

const clamp = (value: number, count: number): number => Math.max(0, Math.min(count - 1, value));

/** Shows the drawing, and lets a pointer, a finger or the arrow keys pick a cell, which the caption describes. */
export function showChart(chart: HTMLElement, drawing: Element, grid: Grid): void {
  const { columns, rows, margins } = grid;
  const area = document.createElement('div');
  const cursor = area.appendChild(document.createElement('div'));
  area.className = 'area';
  area.style.inset = `${margins.marginTop}px ${margins.marginRight}px ${margins.marginBottom}px ${margins.marginLeft}px`;
  drawing.setAttribute('aria-hidden', 'true');
  chart.replaceChildren(drawing, area);

  let [column, row] = grid.start;
  function moveTo(toColumn: number, toRow: number): void {
    [column, row] = [clamp(toColumn, columns), clamp(toRow, rows)];
    const [width, height] = [100 / columns, 100 / rows];
    cursor.style.cssText = `left:${column * width}%;top:${row * height}%;width:${width}%;height:${height}%`;
    find(chart.parentNode as ParentNode, 'figcaption').textContent = grid.describe(column, row);
  }
  moveTo(column, row);

  area.onpointermove = area.onpointerdown = ({ clientX, clientY }) => {
    const { left, top, width, height } = area.getBoundingClientRect();
    moveTo(Math.floor(((clientX - left) / width) * columns), Math.floor(((clientY - top) / height) * rows));
  };
  const steps: Record<string, readonly [number, number] | undefined> = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    Home: [-columns, 0],
    End: [columns, 0],
    ...(rows > 1 && { ArrowUp: [0, -1], ArrowDown: [0, 1] }),
  };
  chart.onkeydown = (event) => {
    const step = steps[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(column + step[0], row + step[1]);
  };
}
