import { type Ledger, Mark, NONE } from './ledger.js';
import type { Violations } from './violations.js';

/** Records that a lane may pass without finishing them now. */
const PASSABLE = Mark.ahead | Mark.excused | Mark.sendFailed;

/**
 * A lane finishes its records in the order of sending. A new member may rewind it, and must then go through every
 * later record again: a jump forward would leave an old value as the last one written.
 */
export class HandlingOrder {
  readonly #ledger: Ledger;
  readonly #violations: Violations;
  readonly #conflating: boolean;
  /** By lane: the last record that finished in its turn, and who finished it. */
  readonly #positions: { id: number; member: string }[] = [];

  constructor(ledger: Ledger, violations: Violations, conflating: boolean) {
    this.#ledger = ledger;
    this.#violations = violations;
    this.#conflating = conflating;
  }

  /** Call it before the record is marked as finished. */
  finished(id: number, member: string): void {
    const ledger = this.#ledger;
    const lane = ledger.lane(id);
    // A send that failed may still land, at any later time.
    if (lane === NONE || ledger.hasAny(id, Mark.sendFailed)) return;
    while (this.#positions.length <= lane) this.#positions.push({ id: NONE, member });
    const position = this.#positions[lane];

    if (id > position.id) {
      const due = this.#conflating ? id : this.#firstDue(position.id, id);
      if (due !== id) {
        ledger.mark(id, Mark.ahead);
        this.#violations.add('outOfOrder', () => `${ledger.describe(id)} finished before ${ledger.describe(due)}`);
        return;
      }
    } else if (member === position.member) {
      const kind = ledger.hasAny(id, Mark.finished) ? 'needlessRepeats' : 'outOfOrder';
      this.#violations.add(kind, () => `${ledger.describe(id)} followed ${ledger.describe(position.id)}`);
      if (kind === 'outOfOrder') return;
    }
    position.id = id;
    position.member = member;
  }

  /** The first record after `last`, and `id` at the latest, that the lane must finish. */
  #firstDue(last: number, id: number): number {
    const ledger = this.#ledger;
    let due = last === NONE ? ledger.firstOf(ledger.lane(id)) : ledger.next(last);
    while (due !== id && ledger.hasAny(due, PASSABLE)) due = ledger.next(due);
    return due;
  }
}
