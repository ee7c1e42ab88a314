import { type Ledger, NONE } from './ledger.js';
import type { Violations } from './violations.js';

interface Running {
  readonly id: number;
  readonly member: string;
}

const IDLE: readonly Running[] = [];

/** A lane runs one handler at a time, across all members. */
export class OneAtATime {
  readonly #ledger: Ledger;
  readonly #violations: Violations;
  readonly #byLane: (readonly Running[])[] = [];

  constructor(ledger: Ledger, violations: Violations) {
    this.#ledger = ledger;
    this.#violations = violations;
  }

  started(id: number, member: string): void {
    const ledger = this.#ledger;
    const lane = ledger.lane(id);
    if (lane === NONE) return;
    while (this.#byLane.length <= lane) this.#byLane.push(IDLE);
    const running = this.#byLane[lane];
    if (running.length > 0) {
      this.#violations.add('overlapping', () => `${ledger.describe(id)} ran beside ${ledger.describe(running[0].id)}`);
    }
    this.#byLane[lane] = running === IDLE ? [{ id, member }] : [...running, { id, member }];
  }

  ended(id: number, member: string): void {
    const lane = this.#ledger.lane(id);
    if (lane !== NONE) this.#remove(lane, (each) => each.id === id && each.member === member);
  }

  memberLost(member: string): void {
    for (const lane of this.#byLane.keys()) this.#remove(lane, (each) => each.member === member);
  }

  #remove(lane: number, isOver: (running: Running) => boolean): void {
    const running = this.#byLane[lane] ?? IDLE;
    if (running !== IDLE) this.#byLane[lane] = running.every(isOver) ? IDLE : running.filter((each) => !isOver(each));
  }
}
