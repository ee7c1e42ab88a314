import { type Ledger, NONE } from './ledger.js';
import type { Violations } from './violations.js';

interface Running {
  readonly id: number;
  readonly member: string;
}

/** A lane runs one handler at a time, across all members. */
export class OneAtATime {
  readonly #ledger: Ledger;
  readonly #violations: Violations;
  readonly #byLane = new Map<number, readonly Running[]>();

  constructor(ledger: Ledger, violations: Violations) {
    this.#ledger = ledger;
    this.#violations = violations;
  }

  started(id: number, member: string): void {
    const ledger = this.#ledger;
    const lane = ledger.lane(id);
    if (lane === NONE) return;
    const running = this.#byLane.get(lane) ?? [];
    if (running.length > 0) {
      this.#violations.add('overlapping', () => `${ledger.describe(id)} ran beside ${ledger.describe(running[0].id)}`);
    }
    this.#byLane.set(lane, [...running, { id, member }]);
  }

  ended(id: number, member: string): void {
    this.#remove(this.#ledger.lane(id), (each) => each.id === id && each.member === member);
  }

  memberLost(member: string): void {
    for (const lane of this.#byLane.keys()) this.#remove(lane, (each) => each.member === member);
  }

  #remove(lane: number, isOver: (running: Running) => boolean): void {
    const left = this.#byLane.get(lane)?.filter((each) => !isOver(each));
    if (left?.length) this.#byLane.set(lane, left);
    else this.#byLane.delete(lane);
  }
}
