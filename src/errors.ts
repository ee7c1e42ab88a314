/** Where a record lives. */
export interface RecordCoordinate {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
}

export interface KeylaneErrorDetails {
  /** Stable, in UPPER_SNAKE_CASE. Errors that come from a broker keep Kafka's name for them. */
  readonly code: string;
  readonly at?: RecordCoordinate;
  readonly cause?: unknown;
}

/** Every error that keylane raises. The message names the cause, the place and the next step, and holds no payload. */
export class KeylaneError extends Error {
  override readonly name: string = 'KeylaneError';
  readonly code: string;
  readonly at?: RecordCoordinate;

  constructor(message: string, { code, at, cause }: KeylaneErrorDetails) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    if (at) this.at = { topic: at.topic, partition: at.partition, offset: at.offset };
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof KeylaneError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** `orders[3]` */
export function formatPartition(at: { readonly topic: string; readonly partition: number }): string {
  return `${at.topic}[${at.partition}]`;
}

/** `orders[3] offset 41` */
export function formatCoordinate(at: RecordCoordinate): string {
  return `${formatPartition(at)} offset ${at.offset}`;
}
