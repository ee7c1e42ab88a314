import { jsonLikeText } from '../values.js';

export interface Load {
  readonly records: number;
  readonly valueBytes: number;
  readonly partitions: number;
  readonly compression?: 'gzip' | 'lz4';
}

/** How the program calls its client. Every style keeps a key's calls in order. */
export type Style =
  /** One call per record, with at most `outstanding` unanswered. */
  | { readonly outstanding: number }
  /** Each lane has partitions of its own and awaits one batch at a time. */
  | { readonly batch: number; readonly lanes: number }
  /** As fast as the client's own buffer allows, then one flush. */
  | 'bulk';

export interface Contender {
  readonly client: 'keylane' | 'kafkajs' | 'confluent' | 'confluentNative' | 'platformatic';
  readonly style: Style;
  /** Laid over the client's defaults. */
  readonly settings?: Readonly<Record<string, unknown>>;
}

export interface Job extends Load, Contender {
  readonly brokers: string[];
  readonly topic: string;
}

export interface Message {
  readonly key: string;
  readonly value: Buffer;
}

const KEYS = 10_000;

export const keyOf = (id: number): string => `customer-${(id * 7919) % KEYS}`;

/** These go first and are not timed, so that connecting and compiling are left out. */
export const warmUpRecords = ({ records }: Load): number => Math.ceil(records / 5);

/** Each value is its record's number, then text. */
export function makeMessages(load: Load): Message[] {
  const { valueBytes } = load;
  const count = load.records + warmUpRecords(load);
  const bytes = Buffer.alloc(count * valueBytes, jsonLikeText());
  return Array.from({ length: count }, (_, id) => {
    bytes.writeUInt32BE(id, id * valueBytes);
    return { key: keyOf(id), value: bytes.subarray(id * valueBytes, (id + 1) * valueBytes) };
  });
}
