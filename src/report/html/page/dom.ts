export function find<E extends HTMLElement = HTMLElement>(within: ParentNode, selector: string): E {
  return within.querySelector(selector) as E;
}

/** The index of the checked radio button whose name starts with `name`, or 0 without any. */
export function chosenIn(within: ParentNode, name: string): number {
  return Number(within.querySelector<HTMLInputElement>(`input[name^="${name}"]:checked`)?.value ?? 0);
}

/** A page that is hidden, or being laid out, has no width yet. */
export const widthOf = (element: HTMLElement): number => Math.max(240, element.clientWidth);

/** `Partition 4`, or a range for a bar or row that stands for several. */
export function partitionsAt(index: number, size: number, partitions: number): string {
  const [first, last] = [index * size, Math.min(partitions, (index + 1) * size) - 1];
  return first === last ? `Partition ${first}` : `The busiest of partitions ${first}–${last}`;
}

/** Whole numbers from 0 to below `count`, at a round step that leaves each `room` pixels. */
export function wholeTicks(count: number, length: number, room: number): number[] {
  const least = (count * room) / length;
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  const step = ([1, 2, 5].find((each) => each * power >= least) ?? 10) * power;
  return Array.from({ length: Math.ceil(count / step) }, (_, index) => index * step);
}
