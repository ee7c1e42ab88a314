import { type Ledger, Mark, NONE } from './ledger.js';
import type { Violations } from './violations.js';

/** A lane's records reach a partition in the order of sending, and none passes one that failed. */
export class SendOrder {
  readonly #ledger: Ledger;
  /** For each refused send, how many records had been sent by then. */
  readonly #sentAtRefusal = new Map<number, number>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  refused(id: number): void {
    this.#sentAtRefusal.set(id, this.#ledger.size);
  }

  judge(violations: Violations): void {
    const ledger = this.#ledger;
    for (let id = 0; id < ledger.size; id++) {
      if (!ledger.hasAny(id, Mark.confirmed)) continue;
      const passed = this.#passedBy(id);
      if (passed !== NONE) {
        violations.add('outOfSendOrder', () => `${ledger.describe(id)} passed ${ledger.describe(passed)}`);
      }
    }
  }

  #passedBy(id: number): number {
    const ledger = this.#ledger;
    for (let earlier = ledger.previous(id); earlier !== NONE; earlier = ledger.previous(earlier)) {
      if (id < (this.#sentAtRefusal.get(earlier) ?? 0)) return earlier;
      if (!ledger.hasAny(earlier, Mark.confirmed)) continue;
      return ledger.place(earlier) === ledger.place(id) && ledger.offset(earlier) >= ledger.offset(id) ? earlier : NONE;
    }
    return NONE;
  }
}
