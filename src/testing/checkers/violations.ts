export interface ViolationCounts {
  /** Written to another partition than the key's own. */
  readonly misplaced: number;
  /** Written before an earlier send of its lane, or confirmed though one that it was queued behind failed. */
  readonly outOfSendOrder: number;
  /** Finished while an earlier record of its lane was not. */
  readonly outOfOrder: number;
  /** Started while another handler of its lane ran. */
  readonly overlapping: number;
  /** Confirmed, and neither finished nor excused. */
  readonly lost: number;
  /** Unfinished when a commit passed it. */
  readonly committedUnfinished: number;
  /** Handled again with no change of member, or after a commit had passed it. */
  readonly needlessRepeats: number;
}

export type ViolationKind = keyof ViolationCounts;

const EXAMPLES_PER_KIND = 3;

export class Violations {
  readonly counts: Record<ViolationKind, number> = {
    misplaced: 0,
    outOfSendOrder: 0,
    outOfOrder: 0,
    overlapping: 0,
    lost: 0,
    committedUnfinished: 0,
    needlessRepeats: 0,
  };
  readonly examples: string[] = [];

  add(kind: ViolationKind, describe: () => string): void {
    if (++this.counts[kind] <= EXAMPLES_PER_KIND) this.examples.push(`${kind}: ${describe()}`);
  }
}
