import type { SchemeName } from '../partitioning/schemes.js';

/** One record of the input. Null where the dump does not say. */
export interface Sighting {
  readonly partition: number;
  readonly offset: number | null;
  /** The record's timestamp, which is context and no proof of order. */
  readonly time: string | null;
  /** What sets it apart from the other record: its key's encoding or its sequence number. */
  readonly detail?: string;
}

export interface Example {
  readonly key: string;
  readonly records: readonly [Sighting, Sighting];
}

export interface Resize {
  readonly from: number;
  readonly to: number;
  /** The last record that only the old count explains, and the first that only the new one does. */
  readonly oldUntil: string | null;
  readonly newSince: string | null;
}

export interface Finding {
  readonly kind:
    | 'resize'
    | 'mixed-partitioners'
    | 'key-encoding'
    | 'unexplained-split'
    | 'split-entity'
    | 'sequence-backwards';
  /** Keys; for `split-entity`, entities; for `sequence-backwards`, steps back. */
  readonly count: number;
  readonly summary: string;
  readonly fix: string;
  readonly examples: readonly Example[];
  readonly resizes?: readonly Resize[];
}

export interface SequenceCounts {
  readonly checked: number;
  readonly backwards: number;
  /** Records with the same number as the one before. */
  readonly repeats: number;
  /** Entities whose records lie in several partitions, between which no order exists. */
  readonly splitEntities: number;
}

export interface TopicAudit {
  /** Empty when the dump names none. */
  readonly topic: string;
  readonly keys: number;
  /** Keys whose very bytes were found in more than one partition. */
  readonly splitKeys: number;
  readonly writers: readonly { readonly partitioner: SchemeName; readonly partitions: number }[];
  readonly sequence?: SequenceCounts;
  readonly findings: readonly Finding[];
}

export interface AuditReport {
  readonly input: string;
  readonly records: number;
  /** Records without a key, which have no order. */
  readonly keyless: number;
  /** No topic has a finding. */
  readonly clean: boolean;
  readonly topics: readonly TopicAudit[];
  readonly notes: readonly string[];
}

/** How findings show their examples. */
export interface Showing {
  readonly examples: number;
  name(key: Uint8Array): string;
}

export const isoTime = (ms: number): string | null => (Math.abs(ms) <= 8.64e15 ? new Date(ms).toISOString() : null);

export function sighting(partition: number, offset: number, timeMs: number, detail?: string): Sighting {
  return { partition, offset: Number.isNaN(offset) ? null : offset, time: isoTime(timeMs), detail };
}
