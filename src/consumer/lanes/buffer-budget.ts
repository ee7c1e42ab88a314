/** Any partition may fill the buffer this far. */
const COMMON_CEILING = 0.7;
/** A partition below its fair share may go on to here, so that a backlog elsewhere does not keep it unread. */
const FAIR_CEILING = 0.85;
/** The rest is the reserve for re-reads. A pass stops after the record that crosses its ceiling, hence not 1. */
const REREAD_CEILING = 0.95;
/** What the fair shares of all partitions add up to. */
const FAIR_SHARES = 0.5;
/** What parking leaves to all lanes together. */
const KEPT_BY_PARKING = 0.35;
/** What it leaves beside that to the first records of retries that wait for a slot. */
const KEPT_FOR_RETRIES = 0.2;
/** What re-reads bring back for all parked lanes together. */
const REREAD_SHARES = 0.25;

/** Divides one member's buffer among partitions, lanes and re-reads. */
export class BufferBudget {
  readonly limit: number;
  bytes = 0;
  records = 0;
  partitions = 0;
  /** Parked lanes and restored cursors. */
  cursors = 0;

  constructor(limit: number) {
    this.limit = limit;
  }

  get #fairShare(): number {
    return (this.limit * FAIR_SHARES) / this.partitions;
  }

  readRoom(partitionBytes: number): number {
    const fairRoom = Math.min(this.#fairShare - partitionBytes, this.limit * FAIR_CEILING - this.bytes);
    return Math.max(this.limit * COMMON_CEILING - this.bytes, fairRoom);
  }

  get rereadRoom(): number {
    return this.limit * REREAD_CEILING - this.bytes;
  }

  /** Less room than this is not worth a request. */
  get worthFetching(): number {
    return Math.min(this.limit / 32, this.#fairShare / 2);
  }

  get parkedLaneShare(): number {
    return (this.limit * REREAD_SHARES) / Math.max(1, this.cursors);
  }

  get retryShare(): number {
    return this.limit * KEPT_FOR_RETRIES;
  }

  shareAfterParking(openLanes: number): number {
    return (this.limit * KEPT_BY_PARKING) / openLanes;
  }
}
