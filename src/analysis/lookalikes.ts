import { isUtf8, utf8Text } from '../partitioning/utf8.js';
import type { Setting, Study } from './candidate.js';
import { plural } from './wording.js';

/** Keys that people type are few. Among more, generated ids would differ only in case by chance. */
const MAX_COMPARED_KEYS = 30_000;

/** What database exports, and producers that turn a null into text, write for no value. */
const LIKE_NULL = /^(?:null|\\N|n\/a|nan|none|nil|undefined|<NA>)$/i;
const HEAVIEST_CHECKED = 10;

const isBinary = (key: Uint8Array): boolean => !isUtf8(key) || key.some((byte) => byte < 0x09);

/** Key bytes are never normalised, so two spellings of one id are two keys. The report says when it sees that. */
export function lookalikeNote({ spread, report }: Study, { names }: Setting): string | undefined {
  const { count } = spread.counts.keys;
  if (count > MAX_COMPARED_KEYS) return undefined;
  const firstOf = new Map<string, number>();
  const pairs: (readonly [number, number])[] = [];
  for (let id = 0; id < count; id++) {
    const key = spread.key(id);
    if (isBinary(key)) continue;
    const look = utf8Text(key).normalize('NFKC').trim().toLowerCase();
    const first = firstOf.get(look);
    if (first === undefined) firstOf.set(look, id);
    else pairs.push([first, id]);
  }
  if (pairs.length === 0) return undefined;
  const example = pairs[0].map((id) => names.label(spread.key(id))).join(' and ');
  return (
    `${report.key} has ${plural(pairs.length, 'pair')} of keys that differ only in letter case, outer spaces or Unicode form, ` +
    `such as ${example}. To Kafka they are different keys, with no order between them.`
  );
}

/** Such a key is counted as it would be placed, which is wrong if the export alone made it. */
export function nullLikeNote({ spread, report }: Study, { names }: Setting): string | undefined {
  const id = spread.heaviest(HEAVIEST_CHECKED).find((heavy) => LIKE_NULL.test(utf8Text(spread.key(heavy))));
  if (id === undefined) return undefined;
  return (
    `${report.key} is the text ${names.label(spread.key(id))} in ${plural(spread.counts.keys.records[id], 'record')}, and they are counted as one key. ` +
    'If it stands for no value, export it as an empty cell or a JSON null, and have producers send a null key.'
  );
}
