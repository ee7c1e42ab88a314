const FORMAT = 1;

/** What a keylane leader tells each member, in the assignment's user data. Other clients ignore it. */
export interface LeaderNote {
  /** Another round must follow, to hand out partitions that their owners are giving up. */
  readonly withheld: boolean;
  /** By `partitionId`: partitions made after the group began, which start at their first record whatever `from` says. */
  readonly added: readonly string[];
}

export function encodeLeaderNote(note: LeaderNote): Buffer {
  return Buffer.from(JSON.stringify({ keylane: FORMAT, ...note }));
}

export function readLeaderNote(userData: Buffer | null): LeaderNote {
  try {
    const { keylane, withheld, added } = JSON.parse(String(userData));
    if (keylane === FORMAT && Array.isArray(added)) return { withheld: withheld === true, added };
  } catch {
    // Another client leads the group.
  }
  return { withheld: false, added: [] };
}
