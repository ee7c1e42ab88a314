import { headerValue } from '../cluster/headers.js';
import type { Header } from '../cluster/port.js';
import { PermanentError } from '../consumer/handling/permanent-error.js';
import type { ConsumedRecord, RecordVersion } from '../consumer/types.js';
import type { RecordCoordinate } from '../errors.js';
import { checkVersion } from './versions.js';

/** JSON: the format, the source's coordinate and version, and the business id if there is one. */
const SOURCE_HEADER = 'keylane-source';
/** The source's key, byte for byte. */
const SOURCE_KEY_HEADER = 'keylane-source-key';
const FORMAT = 1;

/** Where a re-keyed record came from. */
export interface RecordSource extends RecordCoordinate {
  readonly key: Buffer | null;
  /** The same on every repeat, so a version guard can drop those. */
  readonly version: RecordVersion;
  readonly businessId?: string;
}

export function sourceHeaders(record: ConsumedRecord, businessId: string | undefined): Header[] {
  const { topic, partition, offset, version } = record;
  const note = JSON.stringify({ format: FORMAT, topic, partition, offset, version, businessId });
  return [
    [SOURCE_HEADER, Buffer.from(note)],
    [SOURCE_KEY_HEADER, record.key],
  ];
}

/** Throws a PermanentError for a record that no rekeyer wrote. */
export function sourceOf({ headerList }: Pick<ConsumedRecord, 'headerList'>): RecordSource {
  try {
    const { format, ...note } = JSON.parse(String(headerValue(headerList, SOURCE_HEADER)));
    if (format === FORMAT && typeof checkVersion(note.version) === 'object') {
      return { ...note, key: headerValue(headerList, SOURCE_KEY_HEADER) ?? null };
    }
  } catch {
    // An absent header and a damaged one get the same answer.
  }
  throw new PermanentError(`The record has no ${SOURCE_HEADER} header of format ${FORMAT}, so no rekeyer wrote it.`);
}
