import { formatCoordinate, type RecordCoordinate } from '../../errors.js';
import { type Ledger, Mark } from './ledger.js';
import type { Violations } from './violations.js';

interface PartitionProgress {
  /** Confirmed records by offset. Commits have passed those before `passed`. */
  readonly ids: number[];
  passed: number;
  highestCommit: RecordCoordinate | undefined;
}

/** No commit passes a record that is neither finished nor excused. */
export class CommitSafety {
  readonly #ledger: Ledger;
  readonly #violations: Violations;
  readonly #partitions: PartitionProgress[] = [];

  constructor(ledger: Ledger, violations: Violations) {
    this.#ledger = ledger;
    this.#violations = violations;
  }

  confirmed(id: number): void {
    const ledger = this.#ledger;
    const progress = this.#progress(ledger.place(id));
    const { ids, highestCommit } = progress;
    // A confirmation can reach its producer after the group has committed the record.
    if (highestCommit && ledger.offset(id) < highestCommit.offset) {
      this.#pass(id, highestCommit);
      progress.passed++;
    }
    let index = ids.length;
    while (index > 0 && ledger.offset(ids[index - 1]) > ledger.offset(id)) index--;
    if (index === ids.length) ids.push(id);
    else ids.splice(index, 0, id);
  }

  committed(commit: RecordCoordinate): void {
    const progress = this.#progress(this.#ledger.placeNumber(commit));
    if (commit.offset > (progress.highestCommit?.offset ?? 0)) progress.highestCommit = commit;
    const { ids } = progress;
    while (progress.passed < ids.length && this.#ledger.offset(ids[progress.passed]) < commit.offset) {
      this.#pass(ids[progress.passed++], commit);
    }
  }

  /** Moves the commit back, and returns the records from there on. */
  reset(commit: RecordCoordinate): number[] {
    const progress = this.#progress(this.#ledger.placeNumber(commit));
    const ahead = progress.ids.filter((id) => this.#ledger.offset(id) >= commit.offset);
    progress.highestCommit = commit;
    progress.passed = Math.min(progress.passed, progress.ids.length - ahead.length);
    return ahead;
  }

  #pass(id: number, commit: RecordCoordinate): void {
    const ledger = this.#ledger;
    ledger.mark(id, Mark.committed);
    if (ledger.hasAny(id, Mark.finished | Mark.excused)) return;
    this.#violations.add(
      'committedUnfinished',
      () => `the commit of ${formatCoordinate(commit)} passed ${ledger.describe(id)}`,
    );
  }

  #progress(place: number): PartitionProgress {
    this.#partitions[place] ??= { ids: [], passed: 0, highestCommit: undefined };
    return this.#partitions[place];
  }
}
