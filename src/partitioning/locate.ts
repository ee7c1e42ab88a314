import { encodeKey, type KeyEncoding } from './key-encodings.js';
import { toHex } from './key-text.js';
import { partitionFor } from './partition-for.js';
import { DEFAULT_SCHEME, SCHEMES, type Scheme, type SchemeName } from './schemes.js';

export interface LocateOptions {
  readonly partitions: number;
  readonly resizeTo?: number;
  readonly partitioner?: SchemeName;
  readonly keyEncoding: KeyEncoding;
}

export interface KeyLocation {
  readonly key: string;
  readonly keyHex: string;
  readonly partition: number;
  readonly resized?: { readonly partition: number; readonly moves: boolean };
  /** Null where that scheme's clients place the key at random, or refuse it. */
  readonly byPartitioner: Readonly<Record<string, number | null>>;
}

export interface Locations extends LocateOptions {
  readonly partitioner: SchemeName;
  readonly keys: readonly KeyLocation[];
}

function partitionOrNull(scheme: Scheme, key: Uint8Array, partitions: number): number | null {
  const partition = scheme.places(key) ? scheme.reduce(scheme.hash(key), partitions) : -1;
  return partition < 0 ? null : partition;
}

export function locateKeys(keys: readonly string[], options: LocateOptions): Locations {
  const { partitions, resizeTo, partitioner = DEFAULT_SCHEME, keyEncoding } = options;
  const locate = (key: string): KeyLocation => {
    const bytes = encodeKey(key, keyEncoding);
    const partition = partitionFor(bytes, partitions, partitioner);
    const after = resizeTo === undefined ? undefined : partitionFor(bytes, resizeTo, partitioner);
    return {
      key,
      keyHex: toHex(bytes),
      partition,
      resized: after === undefined ? undefined : { partition: after, moves: after !== partition },
      byPartitioner: Object.fromEntries(SCHEMES.map((each) => [each.name, partitionOrNull(each, bytes, partitions)])),
    };
  };
  return { partitions, resizeTo, partitioner, keyEncoding, keys: keys.map(locate) };
}
