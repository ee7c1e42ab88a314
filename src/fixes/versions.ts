import { PermanentError } from '../consumer/handling/permanent-error.js';
import type { RecordVersion } from '../consumer/types.js';
import { formatCoordinate } from '../errors.js';
import { invalidOption } from '../option-checks.js';

/** A record's `version`, or a business sequence number. */
export type Version = RecordVersion | number | bigint;

export function checkVersion(version: Version): Version {
  if (typeof version === 'bigint' || Number.isSafeInteger(version)) return version;
  const { epoch, topic, partition, offset } = (version ?? {}) as RecordVersion;
  if (typeof topic === 'string' && [epoch, partition, offset].every(Number.isSafeInteger)) {
    return { epoch, topic, partition, offset };
  }
  throw invalidOption('version', "a record's version, a bigint or a whole number below 2^53", version);
}

/**
 * -1 when `a` is older than `b`, 0 when they are the same, 1 when it is newer. Throws a PermanentError where neither is
 * known to be newer, since calling that "stale" would drop a real write.
 */
export function compareVersions(a: Version, b: Version): -1 | 0 | 1 {
  checkVersion(a);
  checkVersion(b);
  if (typeof a !== 'object' && typeof b !== 'object') return compareNumbers(a, b);
  if (typeof a !== 'object' || typeof b !== 'object') {
    throw new PermanentError(
      "A business sequence cannot be compared with a record's version. Use one kind for each id; " +
        "to change the kind, raise the guard's replay number.",
    );
  }
  if (a.epoch !== b.epoch) return compareNumbers(a.epoch, b.epoch);
  if (a.topic === b.topic && a.partition === b.partition) return compareNumbers(a.offset, b.offset);
  throw new PermanentError(
    `Neither of ${formatCoordinate(a)} and ${formatCoordinate(b)} is known to be newer, as they lie in different ` +
      'partitions. That follows a plain resize, salting, or an id that several keys write. Guard by a business sequence.',
  );
}

const compareNumbers = (a: number | bigint, b: number | bigint): -1 | 0 | 1 => (a < b ? -1 : a > b ? 1 : 0);
