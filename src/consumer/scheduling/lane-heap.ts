import type { Lane } from '../lanes/lane.js';

/** Lanes by lowest `priority`. Each knows its own index, so any of them can be removed. */
export class LaneHeap {
  readonly lanes: Lane[] = [];
  /** While fewer of its lanes than this are running, it is served first. */
  readonly slots: number;
  running = 0;

  constructor(slots: number) {
    this.slots = slots;
  }

  push(lane: Lane): void {
    this.lanes.push(lane);
    this.#rise(lane, this.lanes.length - 1);
  }

  remove(lane: Lane): void {
    const index = lane.heapIndex;
    const last = this.lanes.pop() as Lane;
    lane.heapIndex = -1;
    if (last !== lane) this.#rise(last, this.#sinkHole(index));
  }

  /** Moves a hole down to a leaf. The last lane nearly always belongs there, so this halves the comparisons. */
  #sinkHole(start: number): number {
    const { lanes } = this;
    let index = start;
    for (let child = 2 * index + 1; child < lanes.length; child = 2 * index + 1) {
      if (child + 1 < lanes.length && lanes[child + 1].priority < lanes[child].priority) child++;
      lanes[index] = lanes[child];
      lanes[index].heapIndex = index;
      index = child;
    }
    return index;
  }

  #rise(lane: Lane, start: number): void {
    const { lanes } = this;
    let index = start;
    while (index > 0) {
      const parent = lanes[(index - 1) >> 1];
      if (parent.priority <= lane.priority) break;
      lanes[index] = parent;
      parent.heapIndex = index;
      index = (index - 1) >> 1;
    }
    lanes[index] = lane;
    lane.heapIndex = index;
  }
}
